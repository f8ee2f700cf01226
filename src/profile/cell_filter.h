/* A filter made quick to apply to cells. Private to src/profile. */
#pragma once

#include "profile/selection.h"
#include "profile/store.h"

struct cell_filter {
    const struct profile *profile;
    const struct filter *filter;
    bool *contexts;      /* by context */
    bool *stacks;        /* by stack; NULL when the filter does not look at leaves */
    bool allows_all;     /* of the cells of any bucket */
    size_t idle_threads; /* that it would otherwise allow */
};

struct cell_filter cell_filter_make(const struct profile *profile, const struct filter *filter);
void cell_filter_free(struct cell_filter *cell_filter);

/* By stack: its innermost location with own code, or if it has none, LOCATION_TRUNCATED. The caller
 * frees it. */
location_id *stacks_find_own_leaves(const struct profile *profile, bool no_inline);

/* What a sample of the bucket weighs: 0 outside the range, and less than 1 once decayed. */
double cell_filter_bucket_factor(const struct cell_filter *cell_filter,
                                 const struct bucket *bucket);

/* The weight of the bucket's cells that are allowed, before that factor. */
struct weight cell_filter_sum(const struct cell_filter *cell_filter, const struct bucket *bucket);

static inline bool cell_filter_allows(const struct cell_filter *cell_filter,
                                      const struct cell *cell)
{
    return cell_filter->contexts[cell->context] &&
           (!cell_filter->stacks || cell_filter->stacks[cell->stack]);
}

static inline struct weight cell_weight(const struct cell *cell, double factor)
{
    return (struct weight){cell->count * factor, (double)cell->period * factor};
}
