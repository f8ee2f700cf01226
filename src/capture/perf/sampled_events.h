/* Turns the sampling options into open events, settling for less, with a note, where the machine
 * or the user's rights demand it. Private to the perf source. */
#pragma once

#include "capture/live.h"
#include "capture/perf/collector.h"
#include "capture/perf/governor.h"
#include "capture/perf/young_tasks.h"

struct sampled_event {
    struct counter *gears[GEARS_MAX]; /* only the first, unless it is sampled by frequency */
};

struct sampled_events {
    struct collector *collector;
    VEC(struct sampled_event) events; /* as in the source's info */
    struct counter *added;            /* or NULL */
    struct governor governor;
    struct young_tasks *young; /* NULL if the user chose the rate, or no task inherits events */
    uint64_t frequency;        /* in the first gear; 0 if by period */
    bool sees_kernel;
};

/* Fills in the source's events and adds to its notes. Needs sampled_events_close() either way. */
MUST_CHECK struct error *sampled_events_open(struct sampled_events *sampled, struct target *target,
                                             const struct sampling_options *options,
                                             struct source *source);
/* Samples `event` too, with the stacks that `model` asks for. */
MUST_CHECK struct error *sampled_events_add(struct sampled_events *sampled,
                                            struct perf_event_attr model,
                                            const struct added_event *event);
void sampled_events_close(struct sampled_events *sampled);

/* Leaves only that gear enabled. */
void sampled_events_shift(struct sampled_events *sampled, unsigned from, unsigned to);
void sampled_events_disable(struct sampled_events *sampled);
/* See counter_total() and counter_lost(). */
uint64_t sampled_events_total(const struct sampled_events *sampled, uint32_t event);
uint64_t sampled_events_lost(const struct sampled_events *sampled);
