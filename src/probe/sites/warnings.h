/* The signs that a place will not be hit once for each run of its source. Private to src/probe. */
#pragma once

#include "code/scopes/place.h"
#include "probe/grammar/definition.h"

struct finder;

/* Adds to the finder's warnings. The places of one line and instance must be next to each other. */
void places_warn(struct finder *finder, const place_vec *places, enum point_kind kind);
