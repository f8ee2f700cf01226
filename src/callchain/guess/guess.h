/* Frames in code that has no unwind tables, read from the instructions themselves. Any thread. */
#pragma once

#include "base/arena.h"
#include "symbols/cfi/cfi.h"

/* The rule that the code between `address` and its return implies, in `arena`. Failing that, the
 * rule is CFI_UNKNOWN if the function has set up a frame pointer, and else CFI_DEAD_END. */
const struct cfi_rule *guess_rule(struct arena *arena, struct object *object,
                                  const struct cfi_arch *arch, elf_addr address, bool is_return);

/* Whether the function may leave for an address that its code does not state, as a tail call. */
bool guess_may_jump_away(struct object *object, const struct cfi_arch *arch, elf_addr function);
