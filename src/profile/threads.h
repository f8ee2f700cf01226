/* Every thread of a part of the run: who it is, how its time divides, and where it was. A table is
 * a snapshot, as a selection is. Main thread. */
#pragma once

#include "profile/lives.h"
#include "profile/waits.h"

struct thread_query {
    uint32_t work;    /* an event of running threads, or NO_EVENT */
    uint32_t elapsed; /* wall-clock, off-cpu or NO_EVENT */
    struct time_range range;
    bool is_whole_run;
    bool wants_latest; /* the place where each thread is, not those where it has been */
};

/* Times are nanoseconds. */
struct thread_sums {
    struct weight work; /* without such an event, the running time */
    double states[STATE_COUNT];
    double lived;
};

/* A state and a frame: the innermost own one, or failing that the leaf's. */
struct whereabouts {
    enum thread_state state;
    const struct frame *frame; /* NULL until it has a name */
    location_id location;
    double weight;
    pid_t holder; /* of the mutex, in the latest place; or 0 */
};

struct listed_thread {
    pid_t tid;
    struct life life;
    bool has_life;    /* else only its samples tell of it */
    bool has_ended;   /* by the end of the range */
    label_value pool; /* for the owner to set */
    struct thread_sums sums;
    VEC(struct whereabouts) places;
};

struct thread_table {
    const struct profile *profile;
    struct thread_query query;
    uint64_t states_since;             /* when the first state in the range is known, or 0 */
    VEC(struct listed_thread) threads; /* the owner may reorder or shorten this */
};

/* Replaces what the table held. Zero is the empty table. */
void thread_table_fill(struct thread_table *table, const struct profile *profile,
                       struct thread_query query);
void thread_table_free(struct thread_table *table);

void thread_sums_add(struct thread_sums *sums, const struct thread_sums *more);
double thread_sums_elapsed(const struct thread_sums *sums);
/* STATE_RUNNING if there is none. */
enum thread_state thread_sums_heaviest(const struct thread_sums *sums);
/* It has neither run nor waited for a CPU or a lock. */
bool thread_sums_are_idle(const struct thread_sums *sums);

/* Fractions of the threads' time; negative where that is not known. */
struct thread_shares {
    double running, ready, waiting;
    double whole; /* that time */
};

struct thread_shares thread_table_shares(const struct thread_table *table,
                                         const struct thread_sums *sums);

/* Some neighbours in the table. */
struct thread_set {
    size_t first, count;
    bool without_idle;
};

static inline bool thread_set_has(struct thread_set set, const struct listed_thread *thread)
{
    return !set.without_idle || !thread_sums_are_idle(&thread->sums);
}

/* The heaviest of their places in their heaviest state, which is STATE_UNKNOWN if they have none.
 */
struct whereabouts thread_table_place(const struct thread_table *table, struct thread_set set);

enum { LANES_PER_THREAD = 4 };

/* Shares each set's time among `columns` equal parts of `axis`: `cells` gets that many sums for
 * each set in turn. A thread is in at most LANES_PER_THREAD of the sets. */
void thread_table_lanes(const struct thread_table *table, const struct thread_set *sets,
                        size_t set_count, struct time_range axis, struct thread_sums *cells,
                        size_t columns);
