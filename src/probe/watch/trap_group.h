/* The traps of one watch: armed and rested together as their budget says, with their hits and
 * bursts pushed to the reader. Private to the prober, under whose lock all but the first two
 * happen. */
#pragma once

#include <stdatomic.h>

#include "capture/record_queue.h"
#include "probe/watch/budget.h"
#include "probe/watch/timed_group.h"
#include "probe/watch/watch.h"

/* A watch's probes in the hands of one of its back ends. */
struct trap_set {
    const struct backend *backend;
    VEC(struct trap) traps;
    struct trap_costs costs; /* of timing calls */
    bool has_failed;         /* so it is not tried again */
};

struct trap_group {
    const struct watch *watch; /* only what never changes in it */
    struct record_queue *queue;
    struct trap_host *host;
    struct trap_set sets[BACKEND_COUNT]; /* as the watch lists them */
    struct trap_set *set;                /* the one in use, or NULL */
    atomic_bool should_stop;

    struct call_timer timer; /* if it times calls */
    struct budget budget;
    enum trap_mode mode;
    bool is_hot;          /* hits have used up its budget */
    uint64_t rests_until; /* while it rests */
    uint64_t armed_at;    /* when the last arming began; 0 before the first */
    uint64_t arming_took; /* of our CPU time */
    uint64_t open_burst;  /* its start; 0 once that arming has ended or proved calm */
    uint64_t hits_since_armed, last_hit;
    uint64_t first_wait; /* of a short burst, if its first hit was late and so left out */
    uint64_t unpaid;     /* what hits have cost the target since the last rest */
    uint64_t lost_seen;  /* of its traps' counts */
    uint64_t run_hits;   /* since its savings were last full */
    uint64_t run_start, run_end, run_bursts;

    struct watch_status status;
    struct watch_status published; /* under the prober's second lock */
    /* These decay as the profile does. */
    double recent_hits, recent_seconds; /* while it stayed armed */
    double burst_weights, burst_squares;
    double recent_delay; /* the most that hits have held the target up for */
};

typedef VEC(struct trap_group *) trap_group_vec;

/* These two block. The second follows even a failure of the first. */
MUST_CHECK struct error *trap_group_prepare(struct trap_group *group, struct trap_set *set,
                                            const struct scope *scope);
void trap_group_release(struct trap_group *group);

/* Arms its set, unless it rests. */
MUST_CHECK struct error *trap_group_arm(struct trap_group *group);
/* Ends a burst, unless it is resting already. */
void trap_group_rest(struct trap_group *group);
/* Lets no more hits come, though earlier ones can still be taken. */
void trap_group_halt(struct trap_group *group);
/* It then has no set. */
void trap_group_disarm(struct trap_group *group);
/* Returns whether the mapping holds more sites for it. */
bool trap_group_follow(struct trap_group *group, const struct mapping *mapping);
/* Every hit before `time` has been taken. Wakes it if its rest is over, and returns when it next
 * wants this call. */
uint64_t trap_group_tend(struct trap_group *group, uint64_t time);

/* Takes a sample of one of its traps. */
void trap_group_take(struct trap_group *group, struct trap *trap, struct record *record);
/* The same for a record that is no sample. */
void trap_group_hear(struct trap_group *group, const struct record *record);
/* Takes a hit, and pushes it with its sample if it passes the condition. */
void trap_group_give(struct trap_group *group, struct hit *hit, struct record *record);
/* Looks whether hits were lost. Under a budget that only means that it is sampled. */
void trap_group_count_lost(struct trap_group *group);
/* Works out the rate, `elapsed` after the last call, and copies the status to `published`. */
void trap_group_publish(struct trap_group *group, uint64_t elapsed);
