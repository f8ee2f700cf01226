/* The summary of a function's timed calls, as text or JSON. Main thread. */
#pragma once

#include "callchain/locations.h"
#include "probe/calls/tally.h"

struct call_report {
    const struct probe *probe;
    const struct call_summary *summary;
    const hit_vec *slowest;
    const struct locations *locations; /* of their stacks */
    uint64_t armed_at;
};

void calls_write_text(struct buf *out, const struct call_report *report);
void calls_write_json(struct buf *out, const struct call_report *report);

/* Appends the functions of a call's stack, outermost first, as far as they have names yet. */
void call_list_stack(const struct hit *call, const struct locations *locations, string_vec *out);
/* Appends "from serve < main", made safe and without start-up code; or nothing. */
void call_add_callers(struct buf *out, const struct hit *call, const struct locations *locations);
/* Appends a sentence for each thing that limits the figures; interned. `all_hits` is how to ask for
 * every call. */
void calls_list_limits(const struct call_summary *summary, uint64_t lost_hits, const char *all_hits,
                       string_vec *out);
