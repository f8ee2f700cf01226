/* One search for where and what to probe in an object. Private to src/probe. */
#pragma once

#include "base/buf.h"
#include "code/reader.h"
#include "code/source/source_file.h"

struct finder {
    struct object *object;
    struct code_reader code;
    struct source_options source_options;
    bool is_watch;                 /* its values are not for lasting events */
    size_t parts_made;             /* of values so far */
    size_t parts_each;             /* if not 0, what one value may have, however many there are */
    string_vec warnings;           /* interned */
    struct source_file *source;    /* see finder_source() */
    struct pointer_map neighbours; /* by the address of a place; see availability.c */
    struct buf running_symbols;    /* see kernel_name_is_ours() */
};

/* Fails, and leaves nothing to close, if the object cannot be probed. `source` may be NULL. */
MUST_CHECK struct error *finder_open(struct finder *finder, struct object *object,
                                     const struct source_options *source);
void finder_close(struct finder *finder);
void finder_warn(struct finder *finder, const char *format, ...) PRINTF_LIKE(2, 3);

/* Borrowed until another file is asked for. `file` is interned. */
const struct source_file *finder_source(struct finder *finder, const char *file);
