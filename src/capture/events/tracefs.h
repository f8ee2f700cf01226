/* Finding the kernel's tracing file system, and the tracepoints in it. Any thread. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/vec.h"

/* The folder that holds `events` and `uprobe_events`; interned. It is mounted if need be. The
 * error's code is EACCES or EPERM when privileges are what is missing. */
MUST_CHECK struct error *tracefs_locate(const char **root);

/* Appends the interned "GROUP:NAME" of each tracepoint that matches the two globs. */
void tracefs_list_events(const char *root, const char *group_glob, const char *name_glob,
                         string_vec *out);

/* The `config` that opens a tracepoint as a perf event. */
MUST_CHECK struct error *tracefs_event_id(const char *root, const char *group, const char *name,
                                          uint64_t *id);
