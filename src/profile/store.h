/* The inside of a profile. Private to src/profile. */
#pragma once

#include "profile/pruning.h"
#include "profile/spans.h"

MAP_DEFINE(context_ids, struct context, uint32_t);

struct repeated {
    stack_id stack;
    uint32_t cut; /* enum stack_cut */
};

struct profile_store {
    struct profile_options options;
    struct cells cells;
    struct pruning pruning;
    struct spans spans;
    struct context_ids context_ids;
    /* From the current input's numbers to the profile's. */
    u32_vec input_events, input_contexts, input_locations;
    struct repeated *repeated; /* by a batch's `repeats`; NULL until one has them */
    bool has_dormant_event;    /* right after those that are listed */
    u32_vec frames;            /* scratch */
};
