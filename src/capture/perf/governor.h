/* Lowers the sampling rate while many busy CPUs would flood the reader, and raises it again.
 *
 * The kernel cannot change the rate of events that threads have inherited, but it can enable and
 * disable them. So each event is opened once for each gear, and one gear is enabled at a time.
 * Where that would take over half of the descriptors, the rate stays fixed, with a note. */
#pragma once

#include <stdint.h>

enum { GEARS_MAX = 4 };

struct governor {
    uint64_t max_rate; /* samples a second; 0 for no limit */
    unsigned gears, gear;
    uint64_t window_start, window_samples;
};

/* `peak_rate` is the samples a second that would come with every CPU busy. */
struct governor governor_make(uint64_t max_rate, uint64_t peak_rate, uint64_t now);
/* Each gear samples a quarter as often as the one before. */
uint64_t governor_frequency(uint64_t full_frequency, unsigned gear);
/* Takes note of more samples, lost ones included, and updates `gear`. */
void governor_update(struct governor *governor, uint64_t samples, uint64_t now);
