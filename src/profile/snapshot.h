/* A profile as it is at one moment, for another thread to select from and export while the original
 * goes on. It takes no samples, gets no better names, and knows no lives. */
#pragma once

#include "profile/selection.h"

/* For queries with `filter`. If the original `is_final`, so that its cells will never change again,
 * those are shared: only a live run's are bounded. Free it before the original. Main thread. */
struct profile *profile_snapshot(struct profile *original, const struct filter *filter,
                                 bool is_final);
/* Any thread. */
void profile_snapshot_free(struct profile *profile);
