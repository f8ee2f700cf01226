/* One perf event, opened on every thread and CPU of a scope. Private to the collector, except for
 * the counter_* functions that collector.h declares. */
#pragma once

#include "base/map.h"
#include "capture/perf/collector.h"
#include "capture/perf/decode.h"
#include "capture/perf/ring.h"

typedef VEC(struct ring) ring_vec;

struct descriptor {
    int fd;
    uint64_t id;
};

struct seat {
    pid_t tid;
    uint32_t cpu;
};

MAP_DEFINE(seat_map, struct seat, uint64_t);

struct counter {
    struct perf_event_attr attr;
    struct event_variants variants;
    uint32_t tag;
    pid_t only_thread; /* or 0 for all of the scope */
    struct decoder *decoder;
    VEC(struct descriptor) descriptors;
    bool needs_anchors;
    VEC(int) anchors; /* see open_anchor() */
    /* A thread that started while we attached may have the event twice, inherited and opened. Then
     * only the id that sampled it first on a CPU is believed. */
    bool may_repeat;
    struct seat_map believed;
};

/* Returns 0 or an errno. The counter needs counter_close() either way. */
int counter_open(struct counter *counter, const struct scope *scope, const ring_vec *rings);
void counter_close(struct counter *counter);
