/* The samples of perf's --off-cpu, each of which is a whole wait or a sum of waits. Any thread. */
#pragma once

#include "capture/source.h"

bool event_is_perf_off_cpu(const struct source_event *event);

/* Gives the sample its span, in `details`, and in the newer layout the thread, period and stack
 * that its payload holds. False if that is damaged. */
bool off_cpu_mend(struct record *record, struct sample_details *details);
