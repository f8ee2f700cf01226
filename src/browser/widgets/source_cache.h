/* The text of source lines, for a view that shows a few of them from many files. */
#pragma once

#include "base/map.h"
#include "browser/view.h"

MAP_DEFINE(source_cache_files, uint64_t, struct source_request *);

/* Zero is empty. */
struct source_cache {
    struct source_cache_files files;
    size_t folder_count; /* when the user adds one, the files are looked for again */
};

/* A line without its indentation. NULL if there is none, if the file has changed since the build,
 * or until a job of `view` has loaded it. */
const char *source_cache_line(struct source_cache *cache, struct view *view,
                              const struct frame *frame);
/* Leaves it empty. */
void source_cache_free(struct source_cache *cache);
