/* Tells when some tasks have all ended, whether or not they are our children. Main thread. */
#pragma once

#include "capture/target/procfs.h"

struct exit_monitor;

struct exit_monitor *exit_monitor_start(const pid_vec *processes, const pid_vec *threads);
void exit_monitor_free(struct exit_monitor *monitor);

/* Readable once exit_monitor_has_fired(), and from then on. */
int exit_monitor_fd(const struct exit_monitor *monitor);
bool exit_monitor_has_fired(const struct exit_monitor *monitor);
