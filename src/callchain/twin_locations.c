#include "callchain/twin_locations.h"

#include "callchain/stacks.h"

static void tell_apart(struct locations *locations, location_id shared, location_id caller,
                       const struct twins *twins)
{
    uint64_t call = (uint64_t)shared << 32 | caller;
    struct location place = locations->places.items[shared], from = locations->places.items[caller];
    const struct frames *frames = locations->frames.items[shared];
    if (index_map_find(&locations->twins.by_call, call) || !frames ||
        frames_host(frames) != twins->shown || !locations_is_final(locations, caller))
        return;
    const struct frames *told =
        from.is_return ? twins_frames_under(twins, frames, from.object, from.offset) : NULL;
    place.is_twin = true;
    *index_map_insert(&locations->twins.by_call, call, NULL) =
        told ? locations_add_with_frames(locations, &place, told) : shared;
}

void twin_locations_update(struct locations *locations, const struct stacks *stacks)
{
    if (!locations->symboliser) /* as in a snapshot, whose names stay as they are */
        return;
    const struct stack_node *nodes = stacks->nodes.items;
    for (size_t i = 1; locations->twins.untold.count && i < stacks->nodes.count; i++) {
        const struct twins *twins = twins_map_find(&locations->twins.untold, nodes[i].location);
        if (twins && nodes[i].parent != STACK_ROOT)
            tell_apart(locations, nodes[i].location, nodes[nodes[i].parent].location, twins);
    }
}

void twin_locations_free(struct twin_locations *twins)
{
    twins_map_free(&twins->untold);
    index_map_free(&twins->by_call);
}
