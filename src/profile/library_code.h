/* The guesses, from paths and names alone, of what the user did not write. Any thread. */
#pragma once

#include "symbols/function.h"

/* The kernel, the vDSO, or a shared library under the system's folders. */
bool object_is_library(const struct object *object);
/* Its source lies in the system's headers, a standard library or a package manager's cache. Without
 * a source, its name says so. */
bool frame_has_library_source(const struct frame *frame);

enum start_up {
    NO_START_UP,
    START_UP_FIRST, /* it can be the outermost frame of a process or a thread */
    START_UP_NEXT,  /* it is start-up code too, if its caller is */
};

enum start_up start_up_of_name(const char *name);
