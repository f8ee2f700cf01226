/* What reading variables must know about each architecture. Registers go by their DWARF numbers. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/address.h"

struct machine_register {
    const char *name;    /* as tracefs spells it, without the % */
    unsigned perf_index; /* its bit in perf_event_attr.sample_regs_user */
};

struct register_set {
    const struct machine_register *registers; /* by DWARF number; a NULL name is a gap */
    size_t register_count;
    unsigned stack_pointer, frame_pointer, program_counter;
    unsigned result;                    /* where a function leaves an integer result */
    unsigned first_vector, last_vector; /* the first holds a floating-point result */
    uint32_t preserved;                 /* a bit for each register that a call leaves as it was */
    unsigned entry_frame_size;          /* bytes that a call leaves on the stack */
};

/* NULL unless it is x86-64 or aarch64. */
const struct register_set *register_set_of(enum arch arch);
/* Takes tracefs's names and, on x86-64, the assembler's: "di", "rdi". */
bool register_find(const struct register_set *arch, const char *name, unsigned *number);
