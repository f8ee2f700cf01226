/* The events of elapsed time are not sampled by any source, but worked out from what it gives. A
 * plan says which of them a feed gives, and under what numbers it gives the source's own. */
#pragma once

#include "capture/source.h"

enum elapsed_event { ELAPSED_WALL_CLOCK, ELAPSED_OFF_CPU, ELAPSED_EVENTS };

#define NO_EVENT UINT32_MAX

/* A set of one, or 0 for any other name. */
unsigned elapsed_events_named(const char *name);

/* What a source's event contributes. */
enum event_role {
    ROLE_NONE,
    ROLE_TIME,    /* the stacks of running threads */
    ROLE_SWITCH,  /* the stack of a thread that is leaving its CPU */
    ROLE_WAKING,  /* sched:sched_waking */
    ROLE_WAIT,    /* whole waits, from perf's --off-cpu */
    ROLE_ELAPSED, /* hotline's own wall-clock or off-cpu */
};

struct planned_event {
    uint32_t number; /* in the feed; NO_EVENT if it only serves the others */
    enum event_role role;
};

/* Zero asks for nothing. */
struct elapsed_request {
    unsigned events;
    /* The rest is for a live source. */
    bool come_first;
    bool hides_last;     /* the source's last event was not asked for */
    bool may_come_later; /* wall-clock gets a number in any case */
};

struct event_plan {
    struct source_info info; /* the feed's */
    VEC(struct planned_event) of_source;
    uint32_t derived[ELAPSED_EVENTS]; /* their numbers, or NO_EVENT */
    bool has_time, has_wakings;       /* some event has that role */
    bool follows_switches;            /* a recording's switch records give its times */
    unsigned derivable;               /* the events that a recording lacks, but could give */
};

/* Leaves out an event that a recording has already, or cannot give. */
void event_plan_make(struct event_plan *plan, const struct source_info *info,
                     const struct elapsed_request *request);
void event_plan_free(struct event_plan *plan);

static inline bool event_plan_derives(const struct event_plan *plan)
{
    return plan->derived[ELAPSED_WALL_CLOCK] != NO_EVENT ||
           plan->derived[ELAPSED_OFF_CPU] != NO_EVENT;
}

/* Takes the events of elapsed time out of lists as -e has them. `others` gets the rest, interned,
 * with an event for the stacks of running threads if they lack one. */
struct elapsed_request elapsed_request_split(const string_vec *lists, bool adds_off_cpu,
                                             string_vec *others);
