/* Evaluating a DWARF expression, as libdw decodes it, against a machine state that the caller
 * supplies. Integer operations only, on 64-bit values. Keeps no state; any thread. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

enum { EXPRESSION_STACK_MAX = 64, EXPRESSION_STEPS_MAX = 1000 };

/* A callback returns false when it does not have the value. Either may be NULL. */
struct expression_machine {
    bool (*read_register)(void *argument, unsigned dwarf_number, uint64_t *out);
    /* `size` is 1 to 8 bytes, and the value is zero-extended. */
    bool (*read_memory)(void *argument, uint64_t address, unsigned size, uint64_t *out);
    void *argument;
    const uint64_t *cfa; /* NULL if not known */
};

enum expression_outcome {
    EXPRESSION_ADDRESS, /* the result is where in memory the object is */
    EXPRESSION_VALUE,   /* the result is the object: DW_OP_stack_value, or a register's content */
    EXPRESSION_NO_REGISTER, /* it needs a register, CFA or frame base that the machine lacks */
    EXPRESSION_NO_MEMORY,
    EXPRESSION_UNSUPPORTED, /* pieces, entry values, typed values, thread-local storage */
    EXPRESSION_MALFORMED,   /* or past the limits above */
};

/* Sets `result` for the first two outcomes. */
enum expression_outcome expression_evaluate(const Dwarf_Op *ops, size_t count,
                                            const struct expression_machine *machine,
                                            uint64_t *result);
