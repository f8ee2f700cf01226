/* Temporary files, under $TMPDIR, else /var/tmp or /tmp. Any thread. */
#pragma once

#include "base/error.h"

const char *scratch_directory(void);

/* Opens one for reading and writing. It has no name, and so ends with its last descriptor. */
MUST_CHECK struct error *scratch_open(int *fd);

/* A path, in a new private folder, for a file that needs one. */
MUST_CHECK struct error *scratch_name(char **path);
/* Removes the file and the folder, and frees `path`. */
void scratch_remove(char *path);
