/* A collector opens perf events on a scope, gives them one ring for each CPU, and merges the rings
 * into decoded records in time order, without copying them. One thread at a time. */
#pragma once

#include "base/error.h"
#include "base/thread.h"
#include "capture/events/hybrid.h"
#include "capture/record.h"
#include "capture/target/scope.h"

struct collector;
/* One event, open on every thread and CPU of the scope. The collector owns it. */
struct counter;

/* Rings are `ring_bytes` each, or as near as locked memory allows, but `least_bytes` or more. The
 * scope must outlive the collector.
 *
 * Here and in collector_add(), the error's code is the kernel's, and a refusal (see
 * perf_was_refused) comes with its cure. */
MUST_CHECK struct error *collector_open(const struct scope *scope, size_t ring_bytes,
                                        size_t least_bytes, struct collector **out);
void collector_close(struct collector *collector);
/* The most that a ring gets, however much memory may be locked. */
size_t collector_ring_limit(void);
size_t collector_ring_bytes(const struct collector *collector);
/* False if every record until this round is sure to have fitted. */
bool collector_may_have_overflowed(const struct collector *collector);

/* Opens `attr` on the threads that are in scope now; those that they start inherit it. The
 * collector adds the clock, and the sample's address, time, thread and CPU, to the caller's `attr`.
 * With `mmap` set, it also reports mappings, names, forks and exits, even those on threads and CPUs
 * that are not sampled. Its records have `tag` as their event. */
MUST_CHECK struct error *collector_add(struct collector *collector, struct perf_event_attr *attr,
                                       uint32_t tag, struct counter **out);
/* The same for an event that differs between kinds of core, or that only some of them count. */
MUST_CHECK struct error *collector_add_variants(struct collector *collector,
                                                struct perf_event_attr *attr,
                                                const struct event_variants *variants, uint32_t tag,
                                                struct counter **out);
/* The same on one thread of the scope, and those that it starts. */
MUST_CHECK struct error *collector_add_to_thread(struct collector *collector,
                                                 struct perf_event_attr *attr,
                                                 const struct event_variants *variants,
                                                 uint32_t tag, pid_t tid, struct counter **out);
/* The same on another scope, such as the collector's with the processes that have joined it. */
MUST_CHECK struct error *collector_add_within(struct collector *collector,
                                              const struct scope *scope,
                                              struct perf_event_attr *attr, uint32_t tag,
                                              struct counter **out);
/* Closes its descriptors. Records of it that still wait in the rings are dropped. */
void collector_remove(struct collector *collector, struct counter *counter);

/* From now on collector_sleep() also ends soon after code is mapped, if the means for that can be
 * had. It costs a descriptor for each thread and CPU. At most once. */
void collector_wake_on_mappings(struct collector *collector);

/* Its tracepoints are no uprobes, so the kernel may go on swapping related tasks' events at a
 * switch, which is much cheaper. Before any is added. */
void collector_allow_swaps(struct collector *collector);

/* Acts on the inherited copies too. */
void counter_set_enabled(struct counter *counter, bool enabled);
size_t counter_descriptors(const struct counter *counter);
/* The events counted so far, sampled or not. */
uint64_t counter_total(const struct counter *counter);
/* The records that the kernel has dropped for lack of room; 0 before Linux 6.0. RECORD_LOST tells
 * of them too, but only once a later record fits. */
uint64_t counter_lost(const struct counter *counter);

/* Sleeps until a ring is a quarter full, `wake_fd` (unless -1) is readable, or the time is over.
 */
void collector_sleep(struct collector *collector, int wake_fd, int timeout_ms);
/* For a caller that polls by itself: appends the rings' descriptors. */
void collector_list_rings(const struct collector *collector, pollfd_vec *out);
/* Makes all that has happened until now available. */
void collector_start_round(struct collector *collector);
uint64_t collector_round_end(const struct collector *collector);
/* The round's next record, valid until the next call on the collector; false at the round's end. */
bool collector_next(struct collector *collector, struct record *out);
