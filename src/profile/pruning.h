/* Keeps the store of a live run bounded. Private to src/profile.
 *
 * Old buckets merge first. Then rare cells of one bucket and context are merged in pairs: one of
 * the two, drawn in proportion to its period, takes the weight of both. That is sampling at a lower
 * rate. Every stack that stays is whole and real, each bucket and context keeps its sum, and every
 * other figure keeps its expected value. Cells with the same leaf go first, which leaves self time
 * as it was. */
#pragma once

#include "profile/profile.h"

/* The recent ticks have a budget of their own, so that neither they nor a long past can starve the
 * other. */
enum bucket_age { AGE_OLD, AGE_RECENT, AGES };

struct pruning {
    size_t limit;                  /* on old cells, and on their stack nodes; 0 for none */
    size_t most_cells, most_nodes; /* of all ages, before the next round begins */
    uint32_t grains[AGES];         /* the most samples that a merged cell may have */
    bool is_under_way;
    bool has_few_buckets; /* in this round; more keep growing old meanwhile */
    bool has_tried[AGES]; /* that grain, in this round */
    uint64_t draws;
};

struct pruning pruning_make(size_t limit);
/* If the store is full, takes one short step, so that keys are answered between two. Every stack id
 * may change. */
void profile_prune(struct profile *profile);
