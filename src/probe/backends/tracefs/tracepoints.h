/* A probe as uprobe or kprobe events in tracefs, to be opened as perf tracepoints. That is the one
 * form that a target's new threads and children inherit safely. One thread at a time. */
#pragma once

#include "capture/target/scope.h"
#include "probe/backends/tracefs/event_files.h"
#include "probe/backends/tracefs/payload.h"

/* One event, for all the sites whose arguments have the same types. */
struct tracepoint {
    const char *name;  /* "GROUP/EVENT" */
    uint64_t id;       /* perf_event_attr.config */
    size_t first_site; /* whose plan stands for them all */
    payload_layout layout;
    int registration_fd; /* see keep_registered(); or -1 */
};

struct tracepoints {
    const struct probe *probe;
    VEC(struct payload_plan) plans; /* by site */
    VEC(struct tracepoint) events;
};

static inline enum probe_space probe_space_of(const struct probe *probe)
{
    return probe->is_kernel ? SPACE_KERNEL : SPACE_USER;
}

/* Needs event_file_open(), and tracepoints_remove() either way. Nothing traps until an event is
 * opened. Blocks. */
MUST_CHECK struct error *tracepoints_define(struct tracepoints *out, const struct probe *probe,
                                            const struct scope *scope);
/* The events must have been closed. Blocks, for tens of milliseconds an event. */
void tracepoints_remove(struct tracepoints *tracepoints);

/* A new hit from a sample's payload; NULL if it is not one of this event. */
struct hit *tracepoints_decode(const struct tracepoints *tracepoints, size_t event,
                               struct bytes raw);
