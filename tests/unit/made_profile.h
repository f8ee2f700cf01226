/* A profile of random stacks, kept beside a plain list of them from which tests work out the right
 * answers the slow way. */
#pragma once

#include "profile/calltree.h"

enum {
    MADE_FUNCTIONS = 9,
    MADE_NEVER_INLINED = 5, /* the first so many */
    MADE_LOCATIONS = 24,
    MADE_DEPTH = 7,
    MADE_FRAMES = 3 * MADE_DEPTH,
    MADE_THREADS = 3,
};

struct made_sample {
    uint64_t time, period;
    int32_t tid;
    size_t count;
    const struct function *frames[MADE_FRAMES]; /* innermost first, inlined ones too */
};

struct made_profile {
    struct jobs *jobs;
    struct profile *profile;
    const struct function *functions[MADE_FUNCTIONS];
    location_id locations[MADE_LOCATIONS];
    VEC(struct made_sample) samples;
    uint64_t seed;
    uint64_t period; /* of each sample to come; 0 for random ones */
};

/* The profile behaves as a live one. */
void made_profile_init(struct made_profile *made, uint64_t seed, size_t stack_limit);
void made_profile_add(struct made_profile *made, size_t count, uint64_t time);
void made_profile_free(struct made_profile *made);
