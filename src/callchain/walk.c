/* Which location an address stands for, which addresses are garbage, and which way to walk. */
#include "callchain/walk.h"

#include "symbols/jit/generated.h"

/* A signature fills the bits above the address, whose width a recording does not state. */
static const struct mapping *find_signed(const struct address_space *space, run_addr *address)
{
    static const unsigned widths[] = {52, 48, 47, 42, 39};
    for (size_t i = 0; i < COUNT_OF(widths); i++) {
        run_addr plain = {address->v & ((UINT64_C(1) << widths[i]) - 1)};
        const struct mapping *mapping = address_space_find(space, plain);
        if (mapping) {
            *address = plain;
            return mapping;
        }
    }
    return NULL;
}

uint32_t walk_find_user_location(struct walk *walk, run_addr *address, bool is_return)
{
    const struct address_space *space = walk->process->space;
    const struct mapping *mapping = address_space_find(space, *address);
    if (!mapping && is_return && walk->arch && walk->arch->signs_returns)
        mapping = find_signed(space, address);
    if (!mapping && walk->stack.depth == walk->stack.user_start) {
        space = walk->process->before_exec;
        mapping = address_space_find(space, *address);
    }
    if (mapping && object_jit_dump(mapping->object))
        return location_cache_add_at(walk->cache, mapping, *address, is_return, walk->time);
    return mapping ? location_cache_add(walk->cache, space->serial, mapping, *address, is_return)
                   : NO_LOCATION;
}

uint32_t walk_find_location(struct walk *walk, enum side side, run_addr *address, bool is_return)
{
    uint32_t location = NO_LOCATION;
    if (side == SIDE_USER) {
        location = walk_find_user_location(walk, address, is_return);
    } else if (side == SIDE_KERNEL && address->v >= walk->lowest_address) {
        const struct mapping *mapping = processes_find_kernel(walk->processes, *address);
        if (mapping)
            location = location_cache_add(walk->cache, processes_kernel_serial(walk->processes),
                                          mapping, *address, is_return);
    }
    if (location != NO_LOCATION)
        return location;
    bool is_garbage =
        address->v < walk->lowest_address || (side == SIDE_USER && walk->process->space);
    return is_garbage && walk->stack.depth ? NO_LOCATION
                                           : location_cache_add_unmapped(walk->cache, *address);
}

bool walk_reaches_root(struct walk *walk)
{
    const struct stack *stack = &walk->stack;
    for (size_t i = stack->depth; i-- > stack->user_start;)
        if (location_cache_has(walk->cache, stack->locations[i], TRAIT_IS_ROOT))
            return true;
    return false;
}

/* A chain that goes on past a leaf without a frame pointer has skipped that leaf's caller. */
static void check_leaf_frame(struct walk *walk)
{
    const struct stack *stack = &walk->stack;
    if (stack->user_start + 1 < stack->depth &&
        location_cache_has(walk->cache, stack->locations[stack->user_start],
                           TRAIT_LACKS_FRAME_POINTER))
        walk->stack.verdict.frameless_leaves++;
}

bool walk_sample(struct walk *walk, const struct sample_record *sample, enum side side)
{
    walk->stack.depth = walk->stack.user_start = 0;
    walk->stack.cut = CUT_NONE;
    walk->sample = sample;
    walk_push(walk, side, sample->ip, false);
    const struct perf_event_attr *attr = walk->attr;
    if (!walk_can_step(walk, sample) && !has_call_stack_branches(attr)) {
        walk_chain(walk, side, NULL);
        if (!is_unwound(attr)) {
            walk_check_chain(walk, walk->stack.user_start + 1, true);
            check_leaf_frame(walk);
        }
        walk->stack.verdict.is_foreign |= sample->stack.size && attr->exclude_callchain_user;
        return sample->chain.count && !attr->exclude_callchain_user &&
               attr->sample_max_stack != UNWOUND_BY_COPY;
    }
    struct words user_part = {0};
    walk_chain(walk, side, &user_part);
    if (walk->stack.cut == CUT_GARBAGE)
        return false;
    if (has_call_stack_branches(attr)) {
        if (user_part.count || (side == SIDE_USER && !sample->chain.count))
            walk_branches(walk, user_part);
        return false;
    }
    if (!user_part.count && !(attr->sample_type & PERF_SAMPLE_STACK_USER))
        return false;
    bool is_mending = user_part.count && !unwinds_by_copy(attr);
    walk_copy(walk, user_part, is_mending);
    return is_mending;
}
