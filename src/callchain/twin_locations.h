/* Code that several functions share has one location, until a caller says which of them ran. It
 * then has one more for that function. Threads are as in locations.h. */
#pragma once

#include "base/map.h"
#include "symbols/twins.h"

struct locations;
struct stacks;

MAP_DEFINE(twins_map, uint32_t, struct twins);

/* Zero is empty. */
struct twin_locations {
    struct twins_map untold;  /* by location */
    struct index_map by_call; /* from a location and its caller's to what that stands for */
};

/* Gives each call of shared code among the stacks its location, as far as the names so far allow.
 */
void twin_locations_update(struct locations *locations, const struct stacks *stacks);
void twin_locations_free(struct twin_locations *twins);

/* What `location` stands for under `caller`, which is mostly itself. */
static inline uint32_t twin_location_under(const struct twin_locations *twins, uint32_t location,
                                           uint32_t caller)
{
    const uint32_t *told = index_map_find(&twins->by_call, (uint64_t)location << 32 | caller);
    return told ? *told : location;
}
