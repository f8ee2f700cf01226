/* Where one thread waits for a CPU. The scheduler's trace times each preemption, and the rest of
 * the kernel's sum of ready time followed wakings. Looks cannot tell this, since a wait for a CPU
 * is often over before a look is. Times are in nanoseconds. The observer's thread. */
#pragma once

#include "capture/record_copy.h"

enum queue_cause { QUEUED_BY_PREEMPTION, QUEUED_BY_WAKING, QUEUE_CAUSES };

struct queueing {
    struct kept_sample *leaving; /* where it left its CPU, until it comes back; or NULL */
    bool is_preempted;
    /* Since the last look. Of each cause's leavings, one is drawn by weight. */
    struct kept_sample *drawn[QUEUE_CAUSES];
    uint64_t weights[QUEUE_CAUSES]; /* a time for preemptions, and a count for wakings */
    bool has_gap;                   /* it came back from a leaving that was not traced */
    uint64_t ahead;                 /* preempted time that the kernel's sum did not have yet */
};

/* Takes a sample or a RECORD_SWITCH of the thread. The trace is whole from `whole_since` on. */
void queueing_follow(struct queueing *queueing, const struct record *record, uint64_t whole_since,
                     unsigned short random[3]);

/* At a look, at which the kernel's sum has risen by `ready`. Writes about one sample with
 * `was_queued` for each millisecond of that, but at most one for each cause, and returns how many.
 * They are valid until the next call here. */
size_t queueing_draw(struct queueing *queueing, uint64_t ready, bool is_whole,
                     unsigned short random[3], struct record out[QUEUE_CAUSES]);

void queueing_free(struct queueing *queueing);
