/* Which back end each watch is on. A watch takes the first of its list that works, and moves when
 * its line turns out to be hot or the debug registers run short. Private to the prober, under whose
 * lock all of this happens. */
#pragma once

#include "probe/watch/trap_group.h"

struct placement {
    struct trap_host host;
    trap_group_vec groups; /* those that are armed or resting; each has a set */
    uint32_t trap_count;
};

/* Arms a new group, and adds it. */
MUST_CHECK struct error *placement_add(struct placement *placement, struct trap_group *group);
/* Disarms it for good. */
void placement_remove(struct placement *placement, struct trap_group *group);
/* Moves the groups that would be better off elsewhere. Not while a record is being dealt with. */
void placement_review(struct placement *placement);
/* For a record of new code. */
void placement_follow(struct placement *placement, const struct record *record,
                      const struct mapping *mapping);
