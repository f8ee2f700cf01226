/* Whether a whole profile became slower or faster, and by how much. Main thread. */
#pragma once

#include "profile/diff.h"

struct overall {
    bool is_known; /* both sides have samples, of comparable events; else the rest is zero */
    struct change change;
    double percent, noise_percent; /* of the old side's period */
    const char *doubt;             /* why a side's period may be too small, or NULL */
};

/* It is absolute, whatever `measure` says. */
struct overall overall_of(const struct selection *before, const struct selection *after,
                          struct measure measure);
/* Appends "1.00 s → 2.19 s, 119% slower", or "" if it is not known. */
void overall_describe(struct buf *out, const struct overall *overall,
                      const struct profile_event *event, bool is_per_second);
