/* How much of its target's CPU time a live source has sampled, and what to say if that is too
 * little. */
#pragma once

#include <stdint.h>

#include "base/clock.h"
#include "base/note.h"

/* What the end of a small process can cost, after the kernel has closed its events. */
#define TEARDOWN_MAX NS_PER_MS

/* A record has what has been added since the one before, which may be negative. Recordings hold
 * these fields, in this order. */
struct coverage {
    int64_t used;     /* CPU time, in the modes that are sampled */
    int64_t sampled;  /* what the samples stand for, lost ones included */
    int64_t at_exits; /* the most of the difference that lies in tasks' last, unfinished periods */
    int64_t outside;  /* the part of it in which the event was not counting at all */
    int64_t exits, thread_exits; /* of all tasks, and of those that were not a process's first */
    int64_t period;              /* the usual one, which is not summed; 0 for the ptrace sampler */
};

void coverage_add(struct coverage *sum, const struct coverage *more);
/* Adds a note if too much is missing, and returns that share of the time. Any thread. */
double coverage_judge(const struct coverage *coverage, bool was_throttled, note_vec *notes);
