/* Where results go: stdout, or a file that replaces an existing one only once it is whole. */
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "base/progress.h"

/* Writers append to `text` and call output_flush() now and then. */
struct output {
    struct buf text;
    int fd;
    int failure;      /* the errno of the first failed write, after which text is dropped */
    char *path;       /* NULL for stdout */
    char *draft_path; /* renamed to `path` on success; NULL when writing in place */
    struct progress *progress; /* may be set once it is open; cancelling fails it with ECANCELED */
};

/* NULL or "-" is stdout. */
MUST_CHECK struct error *output_open(struct output *output, const char *path);
/* Writes the text out if enough has gathered. */
void output_flush(struct output *output);
/* The same, and tells the progress that `done` of `all` parts have been written. */
void output_reach(struct output *output, double done, double all);
/* Writes the text out now. */
void output_sync(struct output *output);
/* Writes the rest and frees everything. A closed pipe is an error with the code EPIPE, which
 * main() does not print. */
MUST_CHECK struct error *output_close(struct output *output);
/* Frees everything, and leaves an existing file as it was. */
void output_discard(struct output *output);
