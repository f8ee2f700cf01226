/* Weight over time. Main thread. */
#pragma once

#include "profile/rows.h"

/* Spreads what `filter` chooses, undecayed and whatever its own range, over `columns` equal parts
 * of `range`. `periods` gets one sum for each. */
void timeline_of_filter(struct profile *profile, const struct filter *filter,
                        struct time_range range, double *periods, size_t columns);

/* The same for the self or total weight of some rows, grouped by `keys`, in one pass: `periods`
 * gets `columns` sums for each row in turn. It gives up, and returns false, once `interrupt_fd` is
 * readable; that may be -1. */
bool timeline_of_rows(struct profile *profile, const struct filter *filter, unsigned keys,
                      enum row_order weight, const struct row_key *rows, size_t row_count,
                      struct time_range range, double *periods, size_t columns, int interrupt_fd);
