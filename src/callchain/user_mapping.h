/* Whose code a process's executable mapping holds. One thread at a time. */
#pragma once

#include "callchain/address_space.h"

/* `key.kind` is not read. */
struct mapping user_mapping_of(struct object_store *objects, struct object_key key,
                               file_off offset);

/* Huge-page loaders move a file's code onto anonymous memory at the same addresses. If `anonymous`
 * looks like that, this gives the part of it that is still the file's. `program` is the first
 * mapping of the process's executable, and `space` is from before `anonymous`. */
bool user_mapping_find_moved(const struct address_space *space, const struct mapping *program,
                             const struct mapping *anonymous, struct mapping *out);
