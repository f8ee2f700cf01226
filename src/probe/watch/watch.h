/* A watch is a group of probes that are armed and rested together, under one budget. Their hits are
 * one event of the profile. Its session owns it, and the fields are for the main thread to read. */
#pragma once

#include "probe/backends/choice.h"
#include "probe/calls/tally.h"
#include "probe/hits/condition.h"

/* A margin of error is worth showing above this. */
#define MARGIN_SHOWN 0.05

enum watch_state { WATCH_ARMING, WATCH_ARMED, WATCH_OFF };

struct watch_status {
    const struct backend *backend; /* in use; NULL before the first arming */
    uint64_t hits;                 /* that were taken */
    uint64_t passed;               /* those of them that passed the condition */
    uint64_t lost;                 /* on their way, other than under a budget */
    uint64_t bursts;               /* 0 if no hit was ever left out */
    uint64_t burst_end;            /* of the last one */
    bool is_sampled;               /* now, in bursts */
    bool takes_turns;              /* now, since there are more sites than debug registers */
    double margin;                 /* of error, at 95%, of a share of the recent bursts */
    double rate;                   /* hits a second of late; negative where that was not measured */
    double cost;                   /* the most that they cost the target, as a share of its time */
    /* The hits that use up the savings all come from one moment. If the line stays hot, those of
     * them after `run_start` and up to `run_end` are to be left out. That is known by `run_judged`.
     */
    uint64_t run_start, run_end, run_judged;
};

struct watch {
    probe_vec probes;            /* resolved with `return_instructions` */
    struct condition *condition; /* or NULL */
    struct backend_list backends;
    bool all_hits; /* it has no budget */
    struct call_tally
        *tally;         /* for TIMING_CALLS; its hits are the calls that were among the slowest */
    bool marks_samples; /* with the calls that they were taken in */
    uint32_t event;
    enum watch_state state;
    bool is_unwanted;    /* it is to be disarmed, even if it is still being armed */
    struct error *error; /* why it could not be armed in the background */
    uint64_t armed_at;   /* once it has left WATCH_ARMING */
    struct watch_status status;
    uint64_t left_out;        /* of status.hits, by the session */
    struct trap_group *group; /* the prober's */
};

typedef VEC(struct watch *) watch_vec;
