/* A watch is a group of probes that are armed and rested together, under one budget. Their hits are
 * one event of the profile. Its session owns it, and the fields are for the main thread to read. */
#pragma once

#include "probe/backends/backend.h"
#include "probe/hits/condition.h"

enum watch_state { WATCH_ARMING, WATCH_ARMED, WATCH_OFF };

struct watch_status {
    uint64_t hits;      /* that were taken */
    uint64_t passed;    /* those of them that passed the condition */
    uint64_t bursts;    /* 0 if no hit was ever left out */
    uint64_t burst_end; /* of the last one */
    bool is_sampled;    /* now */
    double rate;        /* hits a second of late; negative where that was not measured */
};

struct watch {
    probe_vec probes;            /* resolved with `return_instructions` */
    struct condition *condition; /* or NULL */
    const struct backend *backend;
    uint32_t event;
    enum watch_state state;
    bool is_unwanted;    /* it is to be disarmed, even if it is still being armed */
    struct error *error; /* why it could not be armed in the background */
    uint64_t armed_at;   /* once it has left WATCH_ARMING */
    struct watch_status status;
    struct trap_group *group; /* the prober's */
};

typedef VEC(struct watch *) watch_vec;
