#include "probe/watch/budget.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/map.h"

#define SLOT_NS (6 * NS_PER_MS)

#define SAVING_NS (BUDGET_SAVINGS * NS_PER_SECOND / BUDGET_HITS_PER_SECOND)

enum { COSTS_AVERAGED = 16, TRIAL_SAVINGS = 12 };

struct budget budget_make(uint64_t now)
{
    return (struct budget){.allowance = BUDGET_SAVINGS, .refilled = now, .random = now};
}

void budget_refill(struct budget *budget, uint64_t time)
{
    uint64_t since = MAX(budget->refilled, budget->is_sampling ? budget->next_trial : 0);
    if (time <= since)
        return;
    double earned = (double)(time - since) * BUDGET_HITS_PER_SECOND / NS_PER_SECOND;
    budget->refilled = time;
    if (!budget->is_sampling) {
        budget->allowance = MIN(budget->allowance + earned, BUDGET_SAVINGS);
    } else if (time - budget->burst_start < SAVING_NS) {
        /* A long run of hits from one moment would spoil the shares. */
        budget->allowance = MAX(budget->allowance, MIN(budget->allowance + earned, TRIAL_SAVINGS));
    } else {
        budget->allowance = BUDGET_SAVINGS;
        budget->is_sampling = false;
    }
}

bool budget_spend(struct budget *budget, uint64_t time, uint64_t delay)
{
    if (budget_earns(budget, time))
        budget->allowance -= (double)delay * BUDGET_HITS_PER_SECOND / NS_PER_SECOND;
    budget_refill(budget, time);
    return --budget->allowance >= 1;
}

/* Returns a random number, so that bursts do not fall in step with a cycle of the program's. */
static uint64_t end_burst(struct budget *budget, uint64_t now)
{
    budget->is_sampling = true;
    if (now >= budget->next_trial)
        budget->next_trial = now + TICK_NS;
    return budget->random = hash_mix(budget->random, ++budget->bursts);
}

uint64_t budget_rest(struct budget *budget, uint64_t now, uint64_t cost)
{
    return now + MAX(TICK_NS / 2, cost * BUDGET_REST_FACTOR) + end_burst(budget, now) % TICK_NS;
}

/* The cost is averaged, since a slot that depended on the last burst would bias the next. */
uint64_t budget_rest_briefly(struct budget *budget, uint64_t now, uint64_t cost)
{
    if (budget->is_sampling)
        budget->mean_cost = (budget->mean_cost * (COSTS_AVERAGED - 1) + cost) / COSTS_AVERAGED;
    uint64_t slot = MAX(SLOT_NS, budget->mean_cost * BUDGET_SLOT_FACTOR);
    uint64_t start = budget->slot_end + slot < now ? now : budget->slot_end;
    budget->slot_end = start + slot;
    return start + end_burst(budget, now) % slot;
}

void budget_begin_burst(struct budget *budget, uint64_t now, unsigned hits)
{
    budget->allowance = hits;
    budget->refilled = budget->burst_start = now;
}
