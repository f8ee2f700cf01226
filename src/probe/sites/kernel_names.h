/* The running kernel is relocated, so its probes name addresses by symbol. It takes the first
 * symbol of a name, so that must be the right one. Private to src/probe. */
#pragma once

#include "base/buf.h"
#include "symbols/function.h"

/* A symbol that is unique in the object, and the address's offset from it; NULL if there is none.
 * The address's own symbol is preferred for data. */
const char *kernel_anchor(struct object *object, uint64_t address, bool is_data, uint64_t *offset);
/* As probe_site.place, interned; or NULL. */
const char *kernel_place(struct object *object, uint64_t address);
/* An argument's @NAME cannot name a module. False if the running kernel would take another's.
 * `list` keeps its symbols from call to call; it is empty at first. */
bool kernel_name_is_ours(struct object *object, struct buf *list, const char *name);
