/* disassemble ARCH SYNTAX ADDRESS FILE: decodes a file of bare code, one instruction a line, as
 * ADDRESS, FLOW, TARGET, DATA and TEXT between tabs. */
#include <inttypes.h>
#include <stdio.h>

#include "base/file.h"
#include "code/disassembly/disassembler.h"

static void print_address(bool is_there, elf_addr address)
{
    if (is_there)
        printf("%" PRIx64, address.v);
    putchar('\t');
}

int main(int argc, char **argv)
{
    static const char *const flows[] = {"next",   "call", "jump",   "branch",
                                        "return", "trap", "invalid"};
    if (argc != 5)
        return 2;
    enum arch arch = !strcmp(argv[1], "aarch64") ? ARCH_AARCH64
                     : !strcmp(argv[1], "i386")  ? ARCH_I386
                                                 : ARCH_X86_64;
    elf_addr address = {strtoull(argv[3], NULL, 16)};
    struct buf file = {0};
    struct disassembler *disassembler;
    struct error *error = file_read(argv[4], 1 << 30, &file);
    if (!error)
        error = disassembler_new(arch, strcmp(argv[2], "intel") ? SYNTAX_ATT : SYNTAX_INTEL,
                                 &disassembler);
    if (error) {
        fprintf(stderr, "%s\n", error->message);
        return 1;
    }
    struct bytes code = {(const uint8_t *)file.data, file.length};
    for (struct instruction each; disassembler_next(disassembler, &code, &address, &each);) {
        printf("%" PRIx64 "\t%s\t", each.address.v, flows[each.flow]);
        print_address(each.has_target, each.target);
        print_address(each.has_data, each.data);
        puts(each.text);
    }
    disassembler_free(disassembler);
    buf_free(&file);
    return 0;
}
