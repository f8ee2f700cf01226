/* How far some long work has come, for another thread to show and to call off. Zero is its start.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

struct progress {
    _Atomic double part; /* from 0 to 1; 0 while that is not known */
    atomic_bool is_cancelled;
};

/* Returns whether to go on. `progress` is NULL if nobody watches. */
static inline bool progress_reach(struct progress *progress, double part)
{
    if (progress)
        atomic_store_explicit(&progress->part, part, memory_order_relaxed);
    return !progress || !progress->is_cancelled;
}
