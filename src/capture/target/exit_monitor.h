/* Tells when some tasks have all ended, whether or not they are our children. Main thread. */
#pragma once

#include "capture/target/procfs.h"

struct watcher;

struct watcher *watcher_start(const pid_vec *processes, const pid_vec *threads);
void watcher_free(struct watcher *watcher);

/* Readable once watcher_has_fired(), and from then on. */
int watcher_fd(const struct watcher *watcher);
bool watcher_has_fired(const struct watcher *watcher);
