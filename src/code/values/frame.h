/* The addresses that a place's variables are counted from. Private to src/code. */
#pragma once

#include "code/scopes/place.h"
#include "code/values/term.h"

/* The canonical frame address. */
const struct term *frame_address(const struct code_place *place);
/* What DW_OP_fbreg means by `offset`, in a function whose frame base is the register `number`. */
const struct term *frame_slot(const struct code_place *place, unsigned number, int64_t offset);
/* Whether that is in the caller's frame, as an argument on the stack is. */
bool frame_slot_is_argument(const struct code_place *place, unsigned number, int64_t offset);
/* The address of what is `offset` bytes into the object's thread-local storage. */
const struct term *thread_local_address(const struct code_place *place, const struct term *offset);
