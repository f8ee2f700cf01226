/* Twins are functions whose code is the same, and of which the linker or compiler kept one copy.
 * Only the call tells which of them runs. Ownership and threads are as in object.h.
 *
 * A twin that the compiler merges, and whose private symbol it drops, leaves no trace. */
#pragma once

#include "symbols/function.h"

struct twins {
    const struct function *shown; /* the one that the debug data or the symbols give for the code */
    const struct function *other; /* one more */
    const struct symbol_entry *symbols; /* private */
    size_t symbol_count;
};

/* False unless several functions have the code at `address`. Blocks. */
bool object_twins_at(struct object *object, elf_addr address, struct twins *out);
/* Whether the function has only the code, and so the lines, of another. Blocks. */
bool function_is_hidden_twin(const struct function *function);

/* `frames` of the twins' code, as they are when it was called from just before `return_offset`.
 * NULL if the caller's debug data does not say. It reads only what naming the caller has loaded. */
const struct frames *twins_frames_under(const struct twins *twins, const struct frames *frames,
                                        struct object *caller, file_off return_offset);

/* How to build so that they stay apart. */
const char *twins_advice(const struct twins *twins);
void twins_add_note(const struct twins *twins, note_vec *notes);
