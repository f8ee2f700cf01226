/* $arg1 and its kin in user space: the arguments of a USDT marker, or of a function at its entry.
 * A clone such as f.isra.0 has none, since it keeps to no convention. Private to src/probe. */
#pragma once

#include "code/scopes/place.h"
#include "probe/values/operand.h"

/* A marker's own, or at an entry those that registers can hold; else 0. */
size_t numbered_count(const struct code_place *place);
/* `number` counts from 1. An error's code is ENOENT. */
MUST_CHECK struct error *numbered_argument(const struct code_place *place, uint64_t number,
                                           struct raw_operand *out);

/* A marker's operand, in the assembler's syntax; missing if that is not understood. A value in
 * memory takes `size` bytes. */
const struct term *assembly_operand(const struct code_place *place, const char *text,
                                    unsigned size);
