/* What the observer finds out. Each is the attachment of a sample, which has the stack if there is
 * one, and whose event is an enum observation. */
#pragma once

#include "capture/record.h"
#include "capture/waits/states.h"

enum observation {
    OBSERVED_THREAD,
    OBSERVED_WAKING,
    OBSERVED_SWITCH, /* has `was_queued`, and no attachment */
    OBSERVATIONS,
};

enum reading_kind {
    READING_RUNNABLE,
    READING_WOKEN, /* runnable, and it has not run since its wait */
    READING_NEW_WAIT,
    READING_SAME_WAIT, /* with a stack only to better the first */
    READING_GONE,
};

enum trace_coverage { TRACED_NONE, TRACED_PART, TRACED_ALL };

/* Since the thread began. It is ready after it has been either woken or preempted. */
struct thread_totals {
    uint64_t running, woken, preempted;
    uint64_t sleeps;
};

/* The value of the waits from `since` on that have had none. */
struct late_value {
    label_value value; /* or 0 */
    uint64_t since;
};

struct thread_reading {
    struct attachment attachment;
    enum reading_kind kind;
    uint64_t previous; /* the look before, which found no news unless it was a reading; or 0 */
    struct thread_totals totals;
    enum trace_coverage wakings; /* since `previous` */
    struct late_value late;
    /* Of a wait. */
    label_value value;       /* of the subject; 0 if there is no news of that */
    enum thread_state state; /* as far as its system call says */
    uint64_t futex;          /* its address, or 0 */
    pid_t holder;            /* of a pthread mutex, or 0 */
};

/* The sample is of the thread that did the waking, or that the interrupt landed on. */
struct waking {
    struct attachment attachment;
    pid_t woken;
    bool in_interrupt;
    uint64_t argument; /* the first of the waker's system call, or 0 */
};

/* From a sample of sched:sched_waking that was taken with `attr` on a machine of `arch`. */
bool waking_decode(const struct sample_record *sample, const struct perf_event_attr *attr,
                   enum arch arch, struct waking *out);
