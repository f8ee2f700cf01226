/* The store of samples: cells of (time bucket, context, stack) with a count and a period.
 * Everything here, and every query on it, belongs to the main thread. */
#pragma once

#include "callchain/locations.h"
#include "capture/waits/event_plan.h"
#include "profile/authorship.h"
#include "profile/units.h"

/* Fractional once decayed; exact up to 2^53 otherwise. Shares are always taken of `period`. */
struct weight {
    double samples, period;
};

static inline void weight_add(struct weight *sum, struct weight more)
{
    sum->samples += more.samples;
    sum->period += more.period;
}

#define FOLDED_EVENT "samples" /* the name of the event of folded stacks */

struct profile_event {
    const char *name;      /* interned */
    enum unit unit;        /* of its period */
    bool has_stacks;       /* some sample has a caller */
    bool is_user_only;     /* time in the kernel was not sampled */
    bool is_elapsed;       /* its samples have states */
    bool has_idle_threads; /* and show whether a thread ran */
    bool is_exact;         /* a sample is at the very instruction that caused it */
    /* Some input gave bare counts. They are taken as samples, which they are at most. */
    bool samples_are_assumed;
    /* A hybrid CPU's recording has an event for each kind of core, and the profile adds one for
     * them together. `sum` is that one's number plus one, and else 0. */
    uint32_t sum;
    bool is_sum;    /* no input lists it */
    uint32_t grain; /* the most samples that pruning may have merged into one cell */
    uint64_t samples, lost;
    uint64_t lost_by[LOSS_KINDS];
    struct coverage coverage;
    uint64_t cut[CUT_KINDS]; /* samples, by why their stack was cut */
};

/* Half-open, on the samples' clock. */
struct time_range {
    uint64_t start, end;
};

typedef VEC(struct time_range) time_range_vec;

static inline bool time_range_holds(struct time_range range, uint64_t time)
{
    return time >= range.start && time < range.end;
}

/* An empty list allows any time. */
bool time_ranges_allow(const time_range_vec *ranges, uint64_t time);

struct profile_options {
    bool keeps_time; /* without it there is one bucket, which is all that a text report needs */
    unsigned unused_keys; /* labels to forget, since each could multiply the cells */
    string_vec own;       /* see authorship_new() */
    bool is_bounded;      /* merge rare stacks past a cap, as a live run must */
    size_t stack_limit;   /* that cap, in stack nodes and in cells; 0 for the default */
};

/* The fields are for reading. What a query reads through a pointer, snapshot.c must copy. */
struct profile {
    struct object_store *objects;
    struct locations *locations;
    struct authorship *authorship;
    VEC(struct profile_event) events; /* of all inputs, joined by name, and then of the watches */
    uint32_t listed_events;           /* how many come before the watches', which lists leave out */
    VEC(struct context) contexts;
    struct time_range span;               /* of the samples so far; {0, 0} before the first */
    const char *machine, *kernel_release; /* of the last input; NULL if not known */
    const char *subject;                  /* what LABEL_VALUE is the value of; interned, or NULL */
    uint32_t subject_changes;
    const char *calls;     /* "calls of serve that took 5 ms or more", if it has no other samples */
    bool lacks_some_calls; /* of those, as they were timed in windows */
    uint64_t throttles;
    note_vec notes;
    struct waits *waits; /* see profile/waits.h */
    struct lives *lives; /* see profile/lives.h */
    uint64_t version;    /* rises with every change of the samples */
    struct profile_store *store;
};

/* Borrows `objects` and `locations`. */
struct profile *profile_new(struct object_store *objects, struct locations *locations,
                            const struct profile_options *options);
void profile_free(struct profile *profile);

/* Batches that follow come from a new feed, whose source has these events. */
void profile_begin_input(struct profile *profile, const struct source_info *info);
void profile_add_batch(struct profile *profile, const struct batch *batch);
/* A new event, as for a watch's hits, which has the same number in a live feed's batches. */
uint32_t profile_add_unlisted_event(struct profile *profile, const char *name);
/* What the numbers in the batches so far stand for. */
uint32_t profile_input_event(const struct profile *profile, uint32_t event);
const struct context *profile_input_context(const struct profile *profile, uint32_t context);
location_id profile_input_location(const struct profile *profile, uint32_t frame);

/* For input that is not a feed. */

struct named_stack {
    struct context context;    /* its event is the profile's */
    const location_id *frames; /* leaf first */
    size_t depth;
    uint32_t samples;
    uint64_t period;
    uint64_t time; /* 0 if not known */
};

uint32_t profile_add_event(struct profile *profile, const char *name, bool samples_are_assumed);
void profile_add_stack(struct profile *profile, const struct named_stack *stack);

/* Forgets every sample and loss so far of the events in [first, end). */
void profile_zero(struct profile *profile, uint32_t first, uint32_t end);

/* Lists the dormant event of a live input, if it has one. */
void profile_wake_dormant(struct profile *profile);
/* wall-clock if that is listed, else off-cpu, else NO_EVENT. */
uint32_t profile_elapsed_event(const struct profile *profile);
/* The first listed event with samples, or the sum that it is part of; else 0. */
uint32_t profile_default_event(const struct profile *profile);
/* What to compare an event of `other` with: the same one if it has samples, else the default. */
uint32_t profile_counterpart(const struct profile *profile, const struct profile *other,
                             uint32_t event);
/* Widens `range` to the edges of the buckets that it touches: the samples that a filter with that
 * range selects are exactly those of the result. */
struct time_range profile_align_range(const struct profile *profile, struct time_range range);

/* Takes note that the samples are only of those calls, if `choice` has a function. */
void profile_choose_calls(struct profile *profile, const struct call_choice *choice);

/* It says why the values of the profile's subject cannot be trusted. */
static inline bool note_is_of_values(const struct note *note)
{
    return !strncmp(note->problem, "value", strlen("value"));
}
