/* The signs that a spot will not be hit once for each run of its source. Private to src/probe. */
#pragma once

#include "code/scopes/unit.h"

/* Adds to the finder's warnings. The spots of one line and instance must be next to each other.
 * `source` may be NULL. */
void doubts_warn(struct finder *finder, const spot_vec *spots, enum point_kind kind,
                 const struct source_options *source);
