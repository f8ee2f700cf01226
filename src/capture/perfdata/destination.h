/* Where a recording is written: a new private file, or something that can only be streamed to. */
#pragma once

#include "base/error.h"

struct destination {
    int fd;
    bool is_stream, was_created;
    char *name;       /* the path, or "stdout" */
    char *old_path;   /* where the file that was there has gone; NULL if there was none */
    char *older_path; /* where the file at `old_path` waits to be deleted; NULL if none does */
    bool is_settled;
};

/* See writer_open(). Free the destination even if this fails. */
MUST_CHECK struct error *destination_open(struct destination *destination, const char *path);
/* One of these two must follow. The first deletes what was PATH.old. The second, unless it comes
 * too late, removes the new file and puts both earlier ones back. */
void destination_settle(struct destination *destination);
void destination_undo(struct destination *destination);
/* Returns 0, or the errno of a write whose failure shows only now. */
int destination_close(struct destination *destination);
void destination_free(struct destination *destination);
