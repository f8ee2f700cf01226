/* The traps of one watch: armed and rested together as their budget says, with their hits and
 * bursts pushed to the reader. Private to the prober, under whose lock all but the first two
 * happen. */
#pragma once

#include <stdatomic.h>

#include "capture/record_queue.h"
#include "probe/watch/budget.h"
#include "probe/watch/watch.h"

struct trap_group {
    const struct watch *watch; /* only what never changes in it */
    struct record_queue *queue;
    VEC(struct trap) traps;
    atomic_bool should_stop;

    bool has_budget;
    struct budget budget;
    uint64_t rests_until; /* 0 while it is armed */
    uint64_t armed_at;    /* when the last arming began; 0 before the first */
    uint64_t arming_took;
    uint64_t open_burst; /* its start; 0 once that arming has ended or proved calm */
    uint64_t hits_since_armed;

    struct watch_status status;
    struct watch_status published; /* under the prober's second lock */
    /* Hits and time while it stayed armed, both decaying as the profile does. */
    double recent_hits, recent_seconds;
};

/* These two block. The second follows even a failure of the first. */
MUST_CHECK struct error *trap_group_prepare(struct trap_group *group, const struct scope *scope);
void trap_group_release(struct trap_group *group);

MUST_CHECK struct error *trap_group_arm(struct trap_group *group, bool on_exec);
/* Ends a burst, unless it is resting already. */
void trap_group_rest(struct trap_group *group);
/* For good. */
void trap_group_disarm(struct trap_group *group);
void trap_group_follow(struct trap_group *group, const struct mapping *mapping);
/* Every hit before `time` has been taken. Wakes it if its rest is over, and returns when it next
 * wants this call. */
uint64_t trap_group_tend(struct trap_group *group, uint64_t time);

/* Takes a sample of one of its traps. Returns false if the reader had no room for the hit. */
bool trap_group_take(struct trap_group *group, struct trap *trap, struct record *record);
uint64_t trap_group_count_lost(const struct trap_group *group);
/* Works out the rate, `elapsed` after the last call, and copies the status to `published`. */
void trap_group_publish(struct trap_group *group, uint64_t elapsed);
