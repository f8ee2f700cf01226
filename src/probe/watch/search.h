/* Resolving a definition in whichever of a target's files has it. Blocks; any thread. */
#pragma once

#include "capture/target/scope.h"
#include "probe/probe.h"

typedef VEC(struct object *) object_vec;

/* Appends the files that the scope's processes have mapped, once each. A process's executable
 * comes before its libraries. */
void search_list_objects(const struct scope *scope, struct object_store *store, object_vec *out);

/* Resolves for watching, in the first object that has the function or file. If none has, the error
 * is the first object's, and its code is ENOENT. There must be an object. */
MUST_CHECK struct error *search_resolve(const object_vec *objects, const char *definition,
                                        const struct probe_options *options, struct probe **out);
