/* The events whose names mean the same on every machine. Any thread. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>

#include "base/clock.h"
#include "base/vec.h"

/* Sets the type and config for a name such as "cycles", "LLC-loads" or "r1a8", if it is one. */
bool generic_event_encode(const char *name, struct perf_event_attr *attr);
/* Valid until the process ends; NULL for a raw event, and for those that have no such name. */
const char *generic_event_name(uint32_t type, uint64_t config);
/* Appends the interned names, without their aliases. */
void generic_events_list(string_vec *out);

/* The kernel translates these for the CPU. The upper half of their config may name its PMU. */
static inline bool event_is_generic_hardware(uint32_t type)
{
    return type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE;
}

/* Its periods are nanoseconds on a CPU. */
static inline bool event_is_clock(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE &&
           (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

/* It runs for as long as a task does. */
static inline bool event_follows_time(const struct perf_event_attr *attr)
{
    return event_is_clock(attr) ||
           (attr->type == PERF_TYPE_HARDWARE && attr->config == PERF_COUNT_HW_CPU_CYCLES);
}

/* Of one that follows time, taking a cycle for a nanosecond. */
static inline uint64_t event_nominal_period(const struct perf_event_attr *attr)
{
    return attr->freq ? NS_PER_SECOND / attr->sample_freq : attr->sample_period;
}
