/* What a function was called with, where only its caller still knows: DW_OP_entry_value. Each
 * direct call of the function describes its arguments, and the return address tells which call it
 * was. That works within one object, through four callers and one tail call, and not where tail
 * calls could lead back to the function. */
#pragma once

#include "code/scopes/place.h"
#include "code/values/term.h"

enum { CALLER_REGISTERS = 32 };

struct passed_value {
    uint64_t return_address;  /* an ELF address */
    const struct term *value; /* over the caller's registers */
    /* If the function that it called then jumped to this one, the value is over that one's
     * registers at the jump. They are the caller's, but for a stack pointer that is lower by so
     * much. */
    unsigned stack_offset;
};

typedef VEC(struct passed_value) passed_vec;

/* It lives in the reader's arena. */
struct entry_value {
    const passed_vec *calls; /* by return address */
    /* The caller's registers, over those at the place; NULL for one that the call may change. */
    const struct term *registers[CALLER_REGISTERS];
};

/* What was passed in a register, or else for a parameter that the compiler has removed. */
const struct term *entry_value_term(const struct code_place *place, unsigned number,
                                    Dwarf_Die *parameter);

void callers_free(struct callers *callers);
