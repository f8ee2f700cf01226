/* DWARF expressions as the unwinder evaluates them. Each operation is a code and two operands. */
#include "code/values/expression.h"
#include "harness.h"

static bool read_register(void *argument, unsigned number, uint64_t *out)
{
    (void)argument;
    *out = UINT64_C(1) << number % 64;
    return number < 64;
}

static bool read_memory(void *argument, uint64_t address, unsigned size, uint64_t *out)
{
    (void)argument;
    require(size >= 1 && size <= 8, "a load is of 1 to 8 bytes");
    *out = ~address >> (64 - 8 * size);
    return address % 5;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    enum { OPERATION_SIZE = 1 + 8 + 8 };
    struct cursor input = cursor_over(data, size, false);
    size_t count = size / OPERATION_SIZE;
    Dwarf_Op *ops = xcalloc(count, sizeof *ops);
    for (size_t i = 0; i < count; i++) {
        ops[i].atom = cursor_u8(&input);
        ops[i].number = cursor_u64(&input);
        ops[i].number2 = cursor_u64(&input);
        ops[i].offset = 3 * i; /* the size of a jump, so that jumps can land */
    }
    const uint64_t base = 0x7000;
    struct expression_machine machine = {
        .read_register = read_register, .read_memory = read_memory, .cfa = &base};
    uint64_t result;
    expression_evaluate(ops, count, &machine, &result);
    expression_evaluate(ops, count, &(struct expression_machine){0}, &result);
    free(ops);
    return 0;
}
