/* The inside of the ledger, for its own files. */
#pragma once

#include <stdatomic.h>

#include "base/clock.h"
#include "callchain/waits/account.h"
#include "callchain/waits/ledger.h"
#include "callchain/waits/stack_meaning.h"

/* An account is settled about this often. */
#define SETTLEMENT_INTERVAL (100 * NS_PER_MS)

enum { ENDINGS_REMEMBERED = 8 };

struct thread_book {
    struct account account;
    uint64_t seen; /* the time up to which it is known what the thread did */

    /* Of a live thread. */
    bool has_been_read;
    struct thread_totals totals; /* as last read */
    uint64_t sampled;            /* what its samples since then stand for */
    uint64_t futex;              /* of its wait */
    uint64_t waits_since;        /* when that was first seen */
    uint64_t wakings;            /* since then */
    bool is_ending_sure;         /* its waker named that futex */
    struct {
        uint64_t stack_hash;
        struct wait_end ending;
    } endings[ENDINGS_REMEMBERED];
    unsigned next_ending;

    /* Of a recording's. */
    struct sighting leaving; /* where it is about to leave its CPU, if that has a stack */
    bool has_run;
};

MAP_DEFINE(thread_books, pid_t, struct thread_book *);

struct ledger {
    struct ledger_options options;
    struct payee payee;
    struct thread_books books;
    struct stack_meanings meanings;
    atomic_bool is_awake;
    uint64_t latest; /* of all records */
    uint64_t waits, waits_without_stacks;
    u64_vec chain;
};

/* ledger.c */

struct thread_book *ledger_find(const struct ledger *ledger, pid_t tid);
struct thread_book *ledger_open(struct ledger *ledger, const struct record *record);
/* Settles all of its time, and frees it. */
void ledger_end(struct ledger *ledger, struct thread_book *book, uint64_t time,
                enum settlement kind);
/* The result has no user yet. `stack` gets the unwinder's. */
struct kept_stack *ledger_unwind(struct ledger *ledger, const struct record *record,
                                 const struct perf_event_attr *attr, const struct stack **stack);
/* A sample of CPU time, or one with `was_queued`. */
void ledger_add_run(struct ledger *ledger, const struct record *record,
                    const struct perf_event_attr *attr);
/* Replaces the ending of the thread's wait. */
void ledger_take_waking(struct ledger *ledger, struct thread_book *book,
                        const struct record *record, const struct perf_event_attr *attr,
                        const struct waking *waking);

/* switches.c, for a recording */

void switches_add(struct ledger *ledger, const struct record *record, enum event_role role,
                  const struct perf_event_attr *attr);
/* Brings its account up to `time`. */
void switches_advance(struct thread_book *book, uint64_t time);

/* readings.c, for a live source */

/* Likewise, by what it was last seen doing. */
void readings_advance(struct thread_book *book, uint64_t time);
