/* Marks each sample with the timed call that it was taken in. How long a call takes is known only
 * at its end, so its samples wait here until then. The reader thread. */
#pragma once

#include "callchain/batcher.h"

struct call_gate_options {
    uint64_t slower_than; /* marks tell exactly whether a call took this long */
    bool drops_others;    /* the samples of no call, or of a faster one */
};

typedef void call_gate_giver(void *context, const struct record *record,
                             const struct perf_event_attr *attr);

struct call_gate;

/* It borrows the batcher, for its unwinder. */
struct call_gate *call_gate_new(struct call_gate_options options, struct batcher *batcher,
                                call_gate_giver *give, void *context);
/* Gives the samples that still wait. */
void call_gate_close(struct call_gate *gate);

/* A RECORD_CALL. They must be no later than the samples that they concern. */
void call_gate_hear(struct call_gate *gate, const struct record *record);
/* Any other record. It is given at once, unless it is a sample that must wait or be dropped. */
void call_gate_take(struct call_gate *gate, const struct record *record,
                    const struct perf_event_attr *attr);
