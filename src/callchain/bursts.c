#include "callchain/bursts.h"

#include "base/vec.h"

void bursts_add(struct bursts *bursts, struct burst burst)
{
    struct burst *known = bursts->recent, *end = known + BURSTS_REMEMBERED;
    while (known < end && known->start != burst.start)
        known++;
    if (known < end)
        known->end = MIN(known->end, burst.end);
    else
        bursts->recent[bursts->count++ % BURSTS_REMEMBERED] = burst;
    bursts->latest_end = 0;
    for (known = bursts->recent; known < end; known++)
        bursts->latest_end = MAX(bursts->latest_end, known->end);
}

bool bursts_cover(const struct bursts *bursts, uint64_t time)
{
    for (size_t i = 0; time < bursts->latest_end && i < BURSTS_REMEMBERED; i++)
        if (time >= bursts->recent[i].start && time < bursts->recent[i].end)
            return true;
    return false;
}
