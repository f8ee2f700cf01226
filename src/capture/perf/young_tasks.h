/* A new task begins a whole period anew, so one that ends within a period is never sampled. Its
 * parent loses time too, since the kernel swaps their events as it switches between them. So while
 * many tasks end, a quicker copy of the event is opened on the threads that start them, and samples
 * those and their new tasks in its place: up to 16 times as often, with periods to match and 8 KiB
 * of stack, for up to 32 parents. One thread at a time; all but the first accept NULL. */
#pragma once

#include "capture/perf/collector.h"

struct young_tasks;

/* `attr` is that of `event`, which is sampled by frequency. The collector is borrowed. */
struct young_tasks *young_tasks_new(struct collector *collector, const struct perf_event_attr *attr,
                                    const struct event_variants *variants, uint32_t event);
void young_tasks_free(struct young_tasks *young);
void young_tasks_disable(struct young_tasks *young);

/* Whether the collector's record is one of the quick copy's. */
bool young_tasks_own(const struct record *record);
/* The most that a thread takes with it if it ends now, given the usual `period`. */
uint64_t young_tasks_unsampled(const struct young_tasks *young, pid_t tid, uint64_t period);
/* Sees each of the collector's records, and makes its own the event's. False for one to drop. */
bool young_tasks_take(struct young_tasks *young, struct record *record);
/* Between rounds: opens and closes the quick copies. */
void young_tasks_tend(struct young_tasks *young, bool is_allowed);
