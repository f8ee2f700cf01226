/* Language runtimes that hide a program's own functions, and how to make each show them. Any
 * thread. Advice is interned. */
#pragma once

#include "symbols/object.h"

enum runtime { RUNTIME_NONE, RUNTIME_JAVA, RUNTIME_NODE, RUNTIME_PYTHON, RUNTIME_DOTNET };

/* The runtime that an executable or a library is, by its name. */
enum runtime runtime_of_file(const struct object *object);
/* Says that one process has both. */
void runtime_link(struct object *file, struct object *generated);
/* What made this generated code; RUNTIME_NONE if that is not known, and for any other object. */
enum runtime object_runtime(struct object *object);

/* For generated code: how to get names for it, whole stacks through it, and its lines and
 * instructions. */
const char *runtime_advice_on_names(struct object *generated);
const char *runtime_advice_on_frames(struct object *generated);
const char *runtime_advice_on_code(struct object *generated);
/* Notes that an interpreter shows none of the functions that it runs, if that is so. */
void runtime_add_notes(struct object *file, note_vec *notes);
