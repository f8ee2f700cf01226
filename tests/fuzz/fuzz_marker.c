/* The arguments of a USDT marker, as x86-64 and aarch64 spell them. */
#include "harness.h"
#include "probe/values/numbered.h"
#include "symbols/elf/markers.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = input_as_text(data, size);
    struct marker marker = {.name = "sdt_a:b", .arguments = text};
    for (int is_x86 = 0; is_x86 < 2; is_x86++) {
        struct code_reader reader;
        reader_open(&reader, example_probe()->object);
        reader.arch = is_x86 ? ARCH_X86_64 : ARCH_AARCH64;
        reader.registers = register_set_of(reader.arch);
        struct code_place place = {.reader = &reader, .marker = &marker};
        struct raw_operand operand;
        size_t count = numbered_count(&place);
        for (size_t number = 1; number <= count; number++) {
            require_success(numbered_argument(&place, number, &operand));
            require(operand.term && operand.type.size <= 8, "an argument is a word at most");
        }
        require(!succeeded(numbered_argument(&place, count + 1, &operand)), "there are no more");
        reader_close(&reader);
    }
    return 0;
}
