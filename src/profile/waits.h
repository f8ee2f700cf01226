/* What a profile knows of waits besides their cells: who ended them, and where each thread was
 * last. Main thread. */
#pragma once

#include "base/map.h"
#include "capture/target/procfs.h"
#include "capture/waits/states.h"
#include "profile/selection.h"

/* A stack at which waits were ended. A context names it by its number plus one. */
struct waking_stack {
    u32_vec frames;    /* locations, leaf first */
    label_value comm;  /* of its threads */
    pid_vec tids;      /* up to WAKER_THREADS_MAX of them */
    label_value waker; /* its innermost own function */
};

enum { WAKER_THREADS_MAX = 100 };

/* A thread's latest sample of elapsed time. */
struct thread_now {
    struct labels labels;
    u32_vec frames;
    struct time_range time; /* since when it has been just there */
    pid_t holder;           /* of the mutex that it waits for, or 0 */
    float fill;             /* the part of its latest span that it spent there */
    bool has_ended;
};

MAP_DEFINE(thread_nows, pid_t, struct thread_now);

struct waits {
    VEC(struct waking_stack) wakings;
    struct thread_nows threads;
};

/* Brings the contexts' waker labels up to date with the names of the locations. */
void profile_name_wakers(struct profile *profile);
/* The innermost own frame of one location, or NULL. */
const struct frame *innermost_own_frame(const struct profile *profile, const struct frames *frames);
/* The waker that such a frame is. */
label_value label_of_waker_frame(const struct frame *own);
/* The innermost own frame of a stack, leaf first. */
const struct frame *profile_own_leaf(const struct profile *profile, const u32_vec *stack);

/* Threads each of which has waited for a while for a mutex that the next one holds. */
typedef VEC(pid_vec) deadlock_vec;

void profile_find_deadlocks(const struct profile *profile, deadlock_vec *out);
void deadlocks_free(deadlock_vec *deadlocks);
/* Appends "4122 waits for 4123, which waits for 4122". */
void deadlock_describe(struct buf *out, const pid_vec *cycle);

/* Adds the tid labels of the threads that neither ran nor waited for a lock in the filter's time.
 */
void profile_find_idle(const struct profile *profile, const struct filter *filter,
                       struct index_map *idle);

/* Shortens a span to the part that lies in the ranges, and its period with it. Returns whether
 * there is such a part. */
bool span_clip(struct span *span, uint64_t *period, const time_range_vec *ranges);
