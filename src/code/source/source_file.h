/* Finding and reading the source files that debug data names. Any thread. */
#pragma once

#include "base/arena.h"
#include "symbols/object.h"

/* Zero gives the defaults. The strings are borrowed. */
struct source_options {
    const char *prefix;     /* put before each absolute path */
    uint64_t prefix_strip;  /* leading folders to take off such a path first */
    string_vec directories; /* searched for each tail of the path, longest first */
};

enum {
    SOURCE_FILE_MAX = 64 << 20, /* bytes; a larger file counts as missing */
    SOURCE_LINE_MAX = 4096,     /* bytes; a longer line is cut, and ends in "..." */
};

enum source_state {
    SOURCE_FOUND,
    SOURCE_STALE,   /* it is not, or may not be, the text that was compiled */
    SOURCE_MISSING, /* it has no lines */
};

struct source_file {
    const char *name; /* as the debug data has it; interned */
    const char *path; /* where it was found, or NULL; interned */
    enum source_state state;
    const char *problem, *cure; /* for people; NULL when SOURCE_FOUND; interned */
    string_vec lines;           /* [0] is line 1 */
    struct arena arena;
};

/* `name` is a frame's or a function's file in `object`. Never NULL. Blocks. */
struct source_file *source_file_load(struct object *object, const char *name,
                                     const struct source_options *options);
void source_file_free(struct source_file *file);
/* For a file that lacks a line which the debug data names: a found one is stale after all. */
void source_file_mark_short(struct source_file *file);

/* Line `number`, from 1, without its ending: valid UTF-8 with tabs expanded and nothing that could
 * act on a terminal. NULL if the file has no such line. */
static inline const char *source_file_line(const struct source_file *file, uint32_t number)
{
    return number >= 1 && number <= file->lines.count ? file->lines.items[number - 1] : NULL;
}
