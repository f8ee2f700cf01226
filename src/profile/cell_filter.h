/* A filter made quick to apply to cells. Private to src/profile. */
#pragma once

#include "profile/selection.h"
#include "profile/store.h"

struct chooser {
    const struct profile *profile;
    const struct filter *filter;
    bool *contexts;  /* by context */
    bool *leaves;    /* by location; NULL when the filter does not look at leaves */
    bool allows_all; /* of the cells of any bucket */
};

struct chooser chooser_make(const struct profile *profile, const struct filter *filter);
void chooser_free(struct chooser *chooser);

/* What a sample of the bucket weighs: 0 outside the range, and less than 1 once decayed. */
double chooser_bucket_factor(const struct chooser *chooser, const struct bucket *bucket);

/* The weight of the bucket's cells that are allowed, before that factor. */
struct weight chooser_sum(const struct chooser *chooser, const struct bucket *bucket);

static inline location_id cell_leaf(const struct profile *profile, const struct cell *cell)
{
    return profile->store->cells.stacks.nodes.items[cell->stack].location;
}

static inline bool chooser_allows(const struct chooser *chooser, const struct cell *cell)
{
    return chooser->contexts[cell->context] &&
           (!chooser->leaves || chooser->leaves[cell_leaf(chooser->profile, cell)]);
}

static inline struct weight cell_weight(const struct cell *cell, double factor)
{
    return (struct weight){cell->count * factor, (double)cell->period * factor};
}
