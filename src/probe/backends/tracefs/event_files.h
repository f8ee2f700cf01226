/* tracefs's uprobe_events and kprobe_events, which every program on the machine shares. Any thread.
 *
 * Watch probes go in a group of this process's own, "hotline_PID_TOKEN". It holds a lock on byte
 * TOKEN of the file, which the kernel drops however the process ends. So a dead hotline's group is
 * known by its free lock, even from another pid namespace. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

enum probe_space { SPACE_USER, SPACE_KERNEL, SPACES };

static inline enum probe_space probe_space_of(bool in_kernel)
{
    return in_kernel ? SPACE_KERNEL : SPACE_USER;
}

/* Makes sure that the file can be written, and the first time, removes what dead hotlines left.
 * The calls below need this one to have succeeded. */
MUST_CHECK struct error *event_file_open(enum probe_space space);
/* Where tracefs is mounted. */
const char *event_file_root(void);

/* Fills an empty buffer with the definitions, one line for each site. */
MUST_CHECK struct error *event_file_read(enum probe_space space, struct buf *out);
/* Adds one definition. The error has the kernel's own explanation where there is one. */
MUST_CHECK struct error *event_file_define(enum probe_space space, const char *line);
/* Removes an event, given as "GROUP/EVENT", with all of its sites. Returns 0 or an errno. */
int event_file_remove(enum probe_space space, const char *event);

/* The interned "GROUP/EVENT" of a line of event_file_read(), or NULL if it has none. */
const char *event_file_name_in(const char *line);
/* A new interned "GROUP/EVENT" in our own group. It is removed even if hotline crashes. */
const char *event_file_new_name(void);
/* Whether "GROUP/EVENT" is a watch probe, of any hotline. */
bool event_file_is_watch(const char *event);
