/* The latest hits of a probe, and what their values have been. Zero is the empty log. */
#pragma once

#include "probe/hits/hit.h"

enum { HITS_KEPT = 4096, HIT_BYTES_KEPT = 16 << 20, COMMON_VALUES = 8, HISTOGRAM_BINS = 8 };

struct hit_log {
    hit_vec hits;     /* oldest first */
    uint64_t dropped; /* how many came before those */
    size_t weight;    /* of the hits, in bytes */
};

/* Takes the hits, and leaves `hits` empty. */
void hit_log_add(struct hit_log *log, hit_vec *hits);
void hit_log_clear(struct hit_log *log);

/* Each hit weighs 7/8 for each tick of its age. The values are borrowed until the log changes. */
struct value_summary {
    const struct value *last; /* NULL if there is no hit */
    struct common_value {
        const struct value *value;
        double share;
    } common[COMMON_VALUES]; /* the most frequent first */
    size_t common_count, distinct;
    bool is_sampled; /* enough of the weight is that of sampled hits to move a share by a point */
    /* Of the finite numbers; pointers, enums and bools have none, and neither has a constant. */
    bool has_histogram;
    bool is_logarithmic; /* each bin is a factor wider than the one before */
    const struct value *least, *median, *p99, *greatest;
    double bins[HISTOGRAM_BINS];
    size_t bin_count; /* fewer for a short range of integers, so that each has its own */
};

struct value_summary hit_log_summarise(const struct hit_log *log, size_t value);
