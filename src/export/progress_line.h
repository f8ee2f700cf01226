/* A line on stderr that shows how far long work has come. It appears after half a second, and only
 * for the foreground job of a terminal. There is one at a time. Main thread. */
#pragma once

#include "base/progress.h"

/* Shows "VERB NAME" and `progress`, which is borrowed until the end. */
void progress_line_begin(const char *verb, const char *name, const struct progress *progress);
/* Erases it, if there is one. */
void progress_line_end(void);
