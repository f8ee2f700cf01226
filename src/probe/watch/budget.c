#include "probe/watch/budget.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/map.h"

struct budget budget_make(uint64_t now)
{
    return (struct budget){.allowance = BUDGET_SAVINGS, .refilled = now, .random = now};
}

void budget_refill(struct budget *budget, uint64_t time)
{
    if (time <= budget->refilled)
        return;
    budget->allowance += (double)(time - budget->refilled) * BUDGET_HITS_PER_SECOND / NS_PER_SECOND;
    budget->refilled = time;
    if (budget->allowance >= BUDGET_SAVINGS) {
        budget->allowance = BUDGET_SAVINGS;
        budget->is_sampling = false;
    }
}

bool budget_spend(struct budget *budget, uint64_t time)
{
    budget_refill(budget, time);
    return --budget->allowance >= 1;
}

uint64_t budget_rest(struct budget *budget, uint64_t now, uint64_t cost)
{
    budget->is_sampling = true;
    budget->bursts++;
    /* The phase varies, so that bursts do not fall in step with a cycle of the program's. */
    budget->random = hash_mix(budget->random, budget->bursts);
    return now + MAX(TICK_NS / 2, cost * BUDGET_REST_FACTOR) + budget->random % TICK_NS;
}

void budget_begin_burst(struct budget *budget, uint64_t now)
{
    budget->allowance = BUDGET_BURST;
    budget->refilled = now;
}
