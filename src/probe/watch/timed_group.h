/* The part of a trap group whose probe times calls. In place of a budget of hits it has windows: a
 * call that begins in one is seen to its end, and the traps then rest until they are paid for.
 * Private to the prober, under whose lock all of this happens. */
#pragma once

#include "probe/calls/pairing.h"

struct trap_group;
struct trap;

struct call_timer {
    struct pairing pairing;
    double allowance; /* of the target's time that the traps may yet take */
    uint64_t refilled;
    uint64_t first_opened, opened, closed; /* of windows; the last two are 0 for none */
    uint64_t timed;                        /* the length of those that have closed */
    uint64_t stop_cost;                    /* of a hit, where the back end measures each */
    struct index_map owners;               /* that have been seen in the first window */
};

/* The group's traps have just been armed. */
void timed_group_open(struct trap_group *group);
/* They are being disarmed, which costs `cost`, for `unread` hits too. Returns when they may be
 * armed again. */
uint64_t timed_group_close(struct trap_group *group, uint64_t unread, uint64_t cost);
/* Returns whether the traps may stay armed. */
bool timed_group_take(struct trap_group *group, struct trap *trap, const struct record *record);
/* The same for a record that is no hit. */
bool timed_group_follow(struct trap_group *group, const struct record *record);
void timed_group_publish(struct trap_group *group);
