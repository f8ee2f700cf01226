/* An OBJECT_JIT's functions, from its process's jitdump file or else its perf map. Ownership and
 * threads are as in object.h. */
#pragma once

#include "symbols/function.h"

/* Says that the process has mapped a jitdump file. Only the first counts. */
void generated_use_dump(struct object *object, const char *path, bool shares_clock);
/* NULL until then, and for any other kind of object. */
struct jit_dump *object_jit_dump(struct object *object);

/* Its function is NULL if nothing names the address. */
struct frame generated_frame_at(struct object *object, elf_addr address);
struct object_origins generated_health(struct object *object, note_vec *notes);

/* Finds the file and line at the end of a name, as in "JS:*walk /src/tree.js:12:9". */
bool generated_name_has_place(const char *name, struct frame *out);
