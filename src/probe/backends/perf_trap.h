/* The probes of a watch as perf events on its target: opened and closed as their budgets say, and
 * with their samples turned into hits. Private to the watch; one thread at a time. */
#pragma once

#include "callchain/batcher.h"
#include "capture/perf/collector.h"
#include "probe/backends/tracefs/tracepoints.h"
#include "probe/watch/budget.h"
#include "probe/watch/watch.h"

/* One perf event: a tracepoint of a probe, or a breakpoint on one of its sites. */
struct trigger {
    size_t probe;
    size_t part;             /* the tracepoint or the site */
    run_addr address;        /* of a breakpoint */
    struct counter *counter; /* NULL while it is disarmed */
};

struct armed_probe {
    const struct probe *probe;
    struct tracepoints tracepoints;
    struct budget budget;
    uint64_t rests_until; /* 0 while it is armed */
    uint64_t armed_at;    /* when the last arming began */
    uint64_t arming_took;
    uint64_t open_burst; /* see bursts.h; 0 once that arming has ended or proved calm */
    uint64_t hits_since_armed;
};

struct armoury {
    const struct watch_options *options;
    struct scope scope; /* ours, so that it can follow forks */
    bool uses_breakpoints;
    struct collector *collector;
    struct source source; /* only its info and notes, for the batcher */
    struct batcher batcher;
    VEC(struct armed_probe) probes;
    VEC(struct trigger) triggers; /* a trigger's index is its records' event */
    string_vec warnings;
};

/* Needs armoury_close() either way. */
MUST_CHECK struct error *armoury_open(struct armoury *armoury, const struct watch_options *options);
void armoury_close(struct armoury *armoury);

/* Follows a record that is no sample. */
void armoury_track(struct armoury *armoury, const struct record *record);
/* The hit that a sample stands for, with no time yet; or NULL. */
struct hit *armoury_decode(struct armoury *armoury, const struct record *record);

/* Ends a burst. */
void armoury_rest(struct armoury *armoury, size_t probe);
/* Every hit before `time` has been taken, and the probe is still armed. Returns when it next wants
 * to be told so. */
uint64_t armoury_saw_calm(struct armoury *armoury, size_t probe, uint64_t time);
/* Begins the next. */
void armoury_wake(struct armoury *armoury, size_t probe);
/* The hits of an armed probe that the kernel has dropped. */
uint64_t armoury_lost(const struct armoury *armoury, size_t probe);
/* Lets no more hits into the rings. */
void armoury_silence(struct armoury *armoury);
