/* What the dynamic linker's tables say beyond the names of symbols. Threads are as in object.h. */
#pragma once

#include "symbols/object.h"

/* The address of the function NAME@VERSION, or of any version if that is NULL. */
bool dynamic_find_version(struct object *object, const char *name, const char *version,
                          uint64_t *address);

/* The GOT slot through which the object reaches the variable `name`. The variable itself may then
 * be in another object, which leaves this one's copy stale. */
bool dynamic_find_slot(struct object *object, const char *name, uint64_t *address);

/* Whether its code can have its own addresses in it as constants. */
bool dynamic_is_fixed(struct object *object);
