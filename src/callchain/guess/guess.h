/* Frames in code that has no unwind tables, read from the instructions themselves. Any thread. */
#pragma once

#include "base/arena.h"
#include "symbols/cfi/cfi.h"

/* The rule that the code between `address` and its return implies, in `arena`. Failing that, the
 * rule is CFI_UNKNOWN if the function has set up a frame pointer, and else CFI_DEAD_END. */
const struct cfi_rule *guess_rule(struct arena *arena, struct object *object,
                                  const struct cfi_arch *arch, elf_addr address, bool is_return);

struct frame_shape {
    elf_addr prologue;   /* 0 if none was found */
    uint64_t least_size; /* from the stack pointer up to the frame pointer */
};

/* Of the frame of a function that has set up a frame pointer by the time it comes to `address`. */
struct frame_shape guess_frame_shape(struct object *object, const struct cfi_arch *arch,
                                     elf_addr address);

/* Whether the function may leave for an address that its code does not state, as a tail call. */
bool guess_may_jump_away(struct object *object, const struct cfi_arch *arch, elf_addr function);
