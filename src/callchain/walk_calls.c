/* Checking a stack's frames against the calls that their code makes. */
#include "callchain/walk.h"

struct named_frame walk_name_frame(struct walk *walk, uint32_t location, run_addr address)
{
    const struct cached_location *place = &walk->cache->all.items[location];
    struct named_frame frame = {.location = location, .address = address, .object = place->object};
    if (location >= walk->functions.count)
        vec_resize(&walk->functions, walk->cache->all.count);
    const struct function **known = &walk->functions.items[location];
    if (!*known)
        *known = frames_host(object_frames_at(
            place->object, (file_off){place->offset.v - place->is_return}, DEPTH_SYMBOLS));
    frame.function = (*known)->name[0] == '[' ? NULL : *known;
    frame.is_readable = location_cache_code(walk->cache, location, &frame.code);
    frame.code.v -= place->is_return;
    frame.address.v -= place->is_return;
    return frame;
}

struct named_frame walk_frame_at(struct walk *walk, size_t index)
{
    return walk_name_frame(walk, walk->stack.locations[index],
                           (run_addr){walk->stack.addresses[index]});
}

const struct departure *walk_call_before(struct walk *walk, const struct named_frame *frame)
{
    departure_vec all = departures_at(&walk->calls, frame->object, frame->code);
    size_t count = vec_bisect(each, &all, each->end.v <= frame->code.v + 1);
    while (count && !all.items[count - 1].is_call)
        count--;
    return count ? &all.items[count - 1] : NULL;
}

bool walk_call_may_fit(struct walk *walk, size_t index)
{
    const uint32_t *locations = &walk->stack.locations[index - 1];
    bool is_new;
    uint32_t *fits =
        index_map_insert(&walk->fitting, (uint64_t)locations[0] << 32 | locations[1], &is_new);
    if (is_new) {
        struct named_frame callee = walk_frame_at(walk, index - 1),
                           caller = walk_frame_at(walk, index);
        bool can_tell = callee.function && caller.is_readable &&
                        walk->cache->all.items[caller.location].is_return;
        const struct departure *call = can_tell ? walk_call_before(walk, &caller) : NULL;
        *fits = !call || departures_reach(&walk->calls, caller.object, call, callee.function);
    }
    return *fits;
}

/* The one jump by which the function that `caller` called can have left for `callee`, or NULL. */
static const struct departure *find_tail_call(struct walk *walk, const struct named_frame *caller,
                                              const struct named_frame *callee)
{
    const struct departure *call = callee->function && caller->is_readable
                                       ? walk_call_before(walk, caller)
                                       : NULL,
                           *found = NULL;
    if (!call || call->end.v != caller->code.v + 1 || !call->destination ||
        call->destination == callee->function)
        return NULL;
    departure_vec onward = departures_at(&walk->calls, caller->object, call->target);
    vec_each (jump, &onward) {
        if (jump->is_call ||
            departures_reach(&walk->calls, caller->object, jump, callee->function) == REACH_NEVER)
            continue;
        if (found || !jump->destination)
            return NULL;
        found = jump;
    }
    return found;
}

void walk_restore_tail_calls(struct walk *walk)
{
    enum { FRAMES_CHECKED = 8 };
    struct stack *stack = &walk->stack;
    for (size_t i = stack->user_start + 1;
         i < MIN(stack->depth, stack->user_start + FRAMES_CHECKED) &&
         stack->depth < STACK_DEPTH_MAX;
         i++) {
        struct named_frame callee = walk_frame_at(walk, i - 1), caller = walk_frame_at(walk, i);
        const struct departure *jump = find_tail_call(walk, &caller, &callee);
        run_addr address = {jump ? caller.address.v - caller.code.v + jump->end.v : 0};
        uint32_t location = jump ? walk_find_user_location(walk, &address, true) : NO_LOCATION;
        if (location == NO_LOCATION)
            continue;
        size_t outer = stack->depth++ - i;
        memmove(&stack->locations[i + 1], &stack->locations[i], outer * sizeof *stack->locations);
        memmove(&stack->addresses[i + 1], &stack->addresses[i], outer * sizeof *stack->addresses);
        stack->locations[i] = location;
        stack->addresses[i++] = address.v;
    }
}
