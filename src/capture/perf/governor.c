#include "capture/perf/governor.h"

#include <sys/param.h>

#include "base/clock.h"

enum { GEAR_RATIO = 4 };

struct governor governor_make(uint64_t max_rate, uint64_t peak_rate, uint64_t now)
{
    struct governor governor = {.max_rate = max_rate, .gears = 1, .window_start = now};
    for (; max_rate && peak_rate > max_rate && governor.gears < GEARS_MAX; peak_rate /= GEAR_RATIO)
        governor.gears++;
    return governor;
}

uint64_t governor_frequency(uint64_t full_frequency, unsigned gear)
{
    while (gear--)
        full_frequency = MAX(full_frequency / GEAR_RATIO, 1);
    return full_frequency;
}

void governor_update(struct governor *governor, uint64_t samples, uint64_t now)
{
    governor->window_samples += samples;
    uint64_t window = now - governor->window_start;
    if (window < TICK_NS)
        return;
    uint64_t rate = governor->window_samples * NS_PER_SECOND / window;
    governor->window_start = now;
    governor->window_samples = 0;
    /* The margin keeps a load that is near the limit from changing gear on every tick. */
    if (governor->gear && rate * GEAR_RATIO < governor->max_rate / 4 * 3)
        governor->gear--;
    for (; rate > governor->max_rate && governor->gear + 1 < governor->gears; rate /= GEAR_RATIO)
        governor->gear++;
}
