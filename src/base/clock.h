/* Time. Every time and duration in hotline is in nanoseconds unless its name says otherwise. */
#pragma once

#include <math.h>
#include <stdint.h>
#include <time.h>

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_SECOND UINT64_C(1000000000)
#define TICK_NS (250 * NS_PER_MS)

/* What something weighs in a view of recent events: 7/8 for each tick of its age. */
static inline double decay_after(uint64_t age)
{
    return pow(7.0 / 8, (double)age / TICK_NS);
}

static inline uint64_t clock_nanoseconds(struct timespec time)
{
    return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_nsec;
}

/* CLOCK_MONOTONIC, which live samples are stamped with too. */
static inline uint64_t clock_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return clock_nanoseconds(now);
}

/* A timeout for poll(): the milliseconds until `deadline`, rounded up, and at most a minute. */
static inline int clock_ms_until(uint64_t deadline)
{
    uint64_t now = clock_now();
    uint64_t left = deadline > now ? deadline - now : 0;
    return left > 60 * NS_PER_SECOND ? 60000 : (int)((left + NS_PER_MS - 1) / NS_PER_MS);
}
