/* Samples that only a privileged user may take: of a scope's threads as they leave their CPUs, and
 * as they wake others. Where those are many, it rests between bursts. One thread at a time. */
#pragma once

#include "base/error.h"
#include "capture/target/scope.h"
#include "capture/waits/reading.h"

struct scheduler_trace;

/* Takes over `scope`. */
struct scheduler_trace *scheduler_trace_new(struct scope scope);
void scheduler_trace_free(struct scheduler_trace *trace);

/* Adds OBSERVED_SWITCH or OBSERVED_WAKING. With `is_waiting`, it begins at the command's exec. */
MUST_CHECK struct error *scheduler_trace_add(struct scheduler_trace *trace, enum observation kind,
                                             bool is_waiting);
/* How much of that kind it has had since then. */
enum trace_coverage scheduler_trace_coverage(const struct scheduler_trace *trace,
                                             enum observation kind, uint64_t since);
/* UINT64_MAX while it rests. */
uint64_t scheduler_trace_whole_since(const struct scheduler_trace *trace);

/* How the samples are taken. It lasts as long as the process. */
const struct perf_event_attr *scheduler_trace_attr(void);

/* Makes those so far available. */
void scheduler_trace_refresh(struct scheduler_trace *trace);
/* The sample has its kind as its event, and is valid until the next call. One of OBSERVED_SWITCH is
 * followed by a RECORD_SWITCH as the thread leaves, and another as it comes back. */
bool scheduler_trace_next(struct scheduler_trace *trace, struct record *sample);
/* Rests or resumes it. Call it every few milliseconds. */
void scheduler_trace_pace(struct scheduler_trace *trace);
