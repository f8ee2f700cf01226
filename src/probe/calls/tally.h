/* What the timed calls of a function add up to. The prober's thread adds, and any thread reads. */
#pragma once

#include "base/arena.h"
#include "probe/hits/hit.h"

enum { SLOWEST_CALLS = 20, CALL_BARS = 64 };

struct call_figures {
    uint64_t calls, total, min, p50, p90, p99, max;
};

struct call_group {
    const char *value; /* not yet safe */
    struct call_figures figures;
};

/* How much of the time was watched. */
struct call_coverage {
    uint64_t timed, elapsed;
    bool is_sampled; /* it has been taken in windows */
};

struct call_summary {
    struct call_figures all;
    uint64_t unfinished;
    uint64_t tail_calls; /* of those, the ones that ended in a jump that could not be followed */
    uint64_t overhead;   /* the mean of what was subtracted */
    struct call_coverage coverage;
    uint64_t bars[CALL_BARS];      /* see call_bar_start() */
    VEC(struct call_group) groups; /* heaviest first */
    struct arena arena;
};

/* The least duration of a bar: 0, 1, 2, 4 and so on. */
static inline uint64_t call_bar_start(size_t bar)
{
    return bar ? UINT64_C(1) << (bar - 1) : 0;
}

static inline size_t call_bar_of(uint64_t duration)
{
    return duration ? (size_t)MIN(64 - __builtin_clzll(duration), CALL_BARS - 1) : 0;
}

static inline double call_summary_covered(const struct call_summary *summary)
{
    const struct call_coverage *coverage = &summary->coverage;
    return coverage->is_sampled ? (double)coverage->timed / (double)MAX(coverage->elapsed, 1) : 1;
}

/* Calls a second, while they were timed. */
static inline double call_summary_rate(const struct call_summary *summary)
{
    return (double)summary->all.calls * NS_PER_SECOND / (double)MAX(summary->coverage.timed, 1);
}

/* Appends that as "0.4", "41,200" or "≥ 41,200". */
void call_summary_add_rate(struct buf *out, const struct call_summary *summary);

/* A trap that finds the caches cold costs up to a few times what is subtracted. A long stop is
 * measured, and leaves no more doubt than a short one. */
static inline bool call_summary_is_too_short(const struct call_summary *summary)
{
    return summary->all.calls && summary->all.p50 < MIN(3 * summary->overhead, 100 * NS_PER_US);
}

struct call_tally;

struct call_tally *call_tally_new(void);
void call_tally_free(struct call_tally *tally);

/* `value` is what it is grouped by, or NULL. Returns whether it is among the slowest so far. */
bool call_tally_add(struct call_tally *tally, uint64_t duration, uint64_t overhead,
                    const struct value *value);
void call_tally_add_unfinished(struct call_tally *tally, bool was_tail_call);
void call_tally_cover(struct call_tally *tally, struct call_coverage coverage);

/* Of the calls that surely took `least` or more. */
uint64_t call_tally_total_from(struct call_tally *tally, uint64_t least);
/* Replaces `summary`, which starts as zero. */
void call_tally_read(struct call_tally *tally, struct call_summary *summary);
void call_summary_free(struct call_summary *summary);

/* Takes a hit into a list of the slowest, which it keeps in order and to its size. */
void slowest_calls_add(hit_vec *slowest, struct hit *hit);
