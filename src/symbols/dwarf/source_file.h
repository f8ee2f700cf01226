/* What an object's debug data says about its source files. Threads are as in object.h. */
#pragma once

#include "symbols/object.h"

struct source_origin {
    const char *compile_dir; /* interned, of a unit that names the file; NULL if not known */
    const char *as_written;  /* interned; differs in meaning if a ".." in it follows a link */
    const char *root;        /* of the object's container, or --symfs; NULL if it has none */
    bool has_md5;
    uint8_t md5[16]; /* of the file as it was compiled */
};

/* `path` is a frame's or a function's `file`: joined to its compile directory, which may itself be
 * relative, and then made normal. False if nothing handed out so far names it. Blocks. */
bool object_source_file(struct object *object, const char *path, struct source_origin *out);

/* Downloads the file if DEBUGINFOD_URLS is set, and returns the interned path of the copy; else
 * NULL. Blocks. */
const char *object_fetch_source(struct object *object, const char *path);

/* Interns `path` with its "." and "DIR/.." steps taken out, as every file name here has them. */
const char *path_normal(const char *path);
/* Whether `tail` is all of `path`, or its last whole steps. */
bool path_has_tail(const char *path, const char *tail);
/* Link-time optimization can leave a path relative in one unit and absolute in another. */
bool same_file(const char *a, const char *b);
