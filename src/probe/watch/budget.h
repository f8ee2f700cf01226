/* The hit budget: when a probe must be disarmed, and when it may be armed again.
 *
 * Hits spend from an allowance that time refills. A probe that never spends it all stays armed. One
 * that does is taken in bursts, with rests so long that its traps cost the target little. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    BUDGET_HITS_PER_SECOND = 1000,
    BUDGET_SAVINGS = 256,    /* the most that can be saved up */
    BUDGET_REST_FACTOR = 40, /* a rest is at least so many times as long as the burst's traps */
    BUDGET_SLOT_FACTOR = 28, /* the same for short bursts, whose cost is better known */
};

struct budget {
    bool is_sampling;
    double allowance;
    uint64_t refilled; /* when */
    uint64_t bursts;
    uint64_t random;
    uint64_t burst_start;
    uint64_t next_trial; /* from then on, a burst may grow into a calm arming */
    uint64_t slot_end;   /* of the span of time that the last short burst stood for */
    uint64_t mean_cost;  /* of short bursts */
};

/* Whether time earns hits then. Most bursts keep their size instead. */
static inline bool budget_earns(const struct budget *budget, uint64_t time)
{
    return !budget->is_sampling || time >= budget->next_trial;
}

struct budget budget_make(uint64_t now);
/* Takes one hit that happened at `time`. False if it ends the burst. `delay` is the part of the
 * time since the last one in which our traps held the target up, and that earns nothing. */
bool budget_spend(struct budget *budget, uint64_t time, uint64_t delay);
/* Time has passed while the probe was armed. Sampling ends once a burst has lasted as long
 * as it takes to fill the savings. */
void budget_refill(struct budget *budget, uint64_t time);
/* A burst that held the target up for `cost` has ended. Returns when the next may begin. */
uint64_t budget_rest(struct budget *budget, uint64_t now, uint64_t cost);
/* The same for a short burst. Each stands for an equal slot of time, so that shares settle soon. */
uint64_t budget_rest_briefly(struct budget *budget, uint64_t now, uint64_t cost);
void budget_begin_burst(struct budget *budget, uint64_t now, unsigned hits);
