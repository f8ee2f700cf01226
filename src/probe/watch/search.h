/* Resolving a definition in whichever of a target's files has it. Blocks; any thread. */
#pragma once

#include "capture/target/scope.h"
#include "probe/probe.h"

typedef VEC(struct object *) object_vec;

/* Appends the files that the scope's processes have mapped, once each. A process's executable
 * comes before its libraries. */
void search_list_objects(const struct scope *scope, struct object_store *store, object_vec *out);

/* Calls `resolve` on each object until one has what is looked for, which is when the code of its
 * error is not ENOENT. If none has, the error is the first object's. There must be an object. */
MUST_CHECK struct error *
search_objects(const object_vec *objects,
               struct error *(*resolve)(struct object *object, void *context), void *context);

/* Resolves for watching, in the first object that has the function or file. */
MUST_CHECK struct error *search_resolve(const object_vec *objects, const char *definition,
                                        const struct probe_options *options, struct probe **out);
