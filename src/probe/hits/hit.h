/* One hit of a probe, with its values. A hit points into its probe, which must outlive it. */
#pragma once

#include <sys/types.h>

#include "base/clock.h"
#include "capture/record.h"
#include "probe/hits/value.h"
#include "probe/probe.h"

struct hit {
    struct attachment attachment; /* it travels with its sample */
    /* The session fills these in from that sample. */
    uint64_t time;
    uint32_t event; /* of its watch */
    pid_t pid, tid;
    const char *comm; /* interned */
    u32_vec stack;    /* locations of the profile, leaf first */

    const struct probe *probe;
    const struct probe_site *site;
    uint64_t duration; /* of the call that it stands for, which for TIMING_CALLS began at `time` */
    bool is_sampled;   /* hits around this one were not taken */
    struct value values[]; /* one for each of the probe's */
};

typedef VEC(struct hit *) hit_vec;

/* The values start with their types, and missing where the site lacks them. */
struct hit *hit_new(const struct probe *probe, const struct probe_site *site);
void hit_free(struct hit *hit);
/* About how many bytes it takes. */
size_t hit_weight(const struct hit *hit);
/* Frees the hits, and empties the vector. */
void hits_free(hit_vec *hits);

static inline size_t hit_value_count(const struct hit *hit)
{
    return probe_value_count(hit->probe);
}

static inline double hit_seconds(const struct hit *hit, uint64_t armed_at)
{
    return (double)(hit->time - MIN(hit->time, armed_at)) / NS_PER_SECOND;
}

/* "a = 1  b = 2" */
void hit_format_values(struct buf *out, const struct hit *hit);
