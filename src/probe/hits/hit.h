/* One hit of a probe, with its values. A hit points into its probe, which must outlive it. */
#pragma once

#include <sys/types.h>

#include "base/clock.h"
#include "capture/record.h"
#include "probe/probe.h"

/* A longer string is cut, and marked. */
enum { STRING_BYTES_MAX = 256 };

struct value {
    const struct value_type *type;
    const char *missing; /* NULL if it was read; else why not, such as "null pointer" */
    uint64_t bits;       /* as fetch_evaluate() gives them */
    char *text;          /* of a string; owned */
    bool is_cut;         /* the string goes on */
};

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
    bool is_sampled;       /* hits around this one were not taken */
    struct value values[]; /* one for each of the probe's */
};

typedef VEC(struct hit *) hit_vec;

/* The values start with their types, and missing where the site lacks them. */
struct hit *hit_new(const struct probe *probe, const struct probe_site *site);
void hit_free(struct hit *hit);
/* Frees the hits, and empties the vector. */
void hits_free(hit_vec *hits);

static inline double hit_seconds(const struct hit *hit, uint64_t armed_at)
{
    return (double)(hit->time - MIN(hit->time, armed_at)) / NS_PER_SECOND;
}

/* Sets a string from the `size` bytes that were read of it. */
void value_set_string(struct value *value, const char *bytes, size_t size);
/* Sets a number from the results of its fetch's reads. */
void value_set_number(struct value *value, const struct fetch *fetch, const uint64_t *results);

/* Exact for every value that is neither missing nor a string. */
long double value_number(const struct value *value);
/* The name of an enum's value, or NULL. */
const char *value_enumerator(const struct value *value);
/* As C would spell it, or <WHY IT IS MISSING>. Strings are escaped, and so safe for a terminal. */
void value_format(struct buf *out, const struct value *value);
/* "a = 1  b = 2" */
void hit_format_values(struct buf *out, const struct hit *hit);
