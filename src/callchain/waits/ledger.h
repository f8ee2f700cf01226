/* The ledger keeps an account of each thread's time. Samples, a recording's switch records and the
 * observer's readings go in, and samples of the events of elapsed time come out, each with its
 * state and its span. The reader thread. */
#pragma once

#include "callchain/batcher.h"
#include "capture/waits/event_plan.h"
#include "capture/waits/observer.h"

struct ledger_options {
    const struct event_plan *plan;
    struct batcher *batcher;   /* whose processes and unwinder it uses */
    struct observer *observer; /* of a live source, else NULL */
    /* Gets samples under the plan's numbers, which are only to be batched and kept. */
    void (*give)(void *context, const struct record *record);
    void *context;
};

struct ledger;

/* Borrows what the options point to. */
struct ledger *ledger_new(const struct ledger_options *options);
void ledger_free(struct ledger *ledger);

/* Each of these may use the unwinder. */

/* A record of the source, under the source's number, before the batcher has it. */
void ledger_add(struct ledger *ledger, const struct record *record);
/* A sample from the observer, whose attachment it frees. */
void ledger_add_observation(struct ledger *ledger, const struct record *record,
                            const struct perf_event_attr *attr);
/* Pays out the time so far. */
void ledger_settle(struct ledger *ledger);
/* Pays out all that is left, and adds what was missing to `notes`. */
void ledger_close(struct ledger *ledger, note_vec *notes);

/* From now on it gives a dormant event too. Any thread. */
void ledger_wake_dormant(struct ledger *ledger);
