/* perf's cache of binaries by build id, where a recording finds them after a rebuild. */
#pragma once

#include "symbols/object.h"

/* Where the cache has a build's `name`, such as "/elf", for the caller to free. NULL without an id,
 * or without a home to hold the cache. */
char *perf_cache_path(const struct build_id *id, const char *name);

/* Puts the object's file there, unless it is there already, has no build id or is no file. Blocks;
 * any thread. */
MUST_CHECK struct error *perf_cache_keep(struct object *object);
