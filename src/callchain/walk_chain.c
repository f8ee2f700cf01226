/* Walking the callers that a sample lists: a frame-pointer chain or an LBR call stack.
 *
 * A chain is cut at a function that keeps no frame pointer; one of perf's only if the next call
 * cannot have led to that function. Between two generated functions nothing can be checked. From
 * Go's system stack a chain leads back to the goroutine, but skips the direct caller of a frameless
 * runtime.systemstack. Where a recording does not say how many LBR entries its CPU has, the fewer
 * are assumed until a deeper stack is seen. */
#include "callchain/walk.h"

static bool is_marker(uint64_t entry)
{
    return entry >= (uint64_t)PERF_CONTEXT_MAX;
}

static enum side side_of_marker(uint64_t marker)
{
    return marker == (uint64_t)PERF_CONTEXT_USER     ? SIDE_USER
           : marker == (uint64_t)PERF_CONTEXT_KERNEL ? SIDE_KERNEL
                                                     : SIDE_OTHER;
}

static struct words words_from(struct words words, size_t first)
{
    return first < words.count ? (struct words){words.data + 8 * first, words.count - first}
                               : (struct words){0};
}

struct words chain_from_side(struct words chain, enum side side)
{
    size_t at = 0;
    if (side == SIDE_USER && chain.count && word_at(chain.data, 0) == (uint64_t)PERF_CONTEXT_KERNEL)
        while (at < chain.count && word_at(chain.data, at) != (uint64_t)PERF_CONTEXT_USER)
            at++;
    return words_from(chain, at);
}

run_addr chain_first_address(struct words chain, enum side side)
{
    enum side current = side;
    for (size_t i = 0; i < chain.count; i++) {
        uint64_t entry = word_at(chain.data, i);
        if (!is_marker(entry))
            return (run_addr){current == side ? entry : 0};
        current = side_of_marker(entry);
    }
    return (run_addr){0};
}

/* Adds the user return addresses from index `at` for as long as the cache knows them, and returns
 * the index of the first that it does not. Most frames of most samples take only this path. */
static size_t push_known_callers(struct walk *walk, struct words chain, size_t at)
{
    struct stack *stack = &walk->stack;
    struct location_cache *cache = walk->cache;
    uint32_t serial = walk->user_serial;
    size_t depth = stack->depth, end = MIN(chain.count, at + STACK_DEPTH_MAX - depth);
    for (; at < end; at++, depth++) {
        run_addr address = {word_at(chain.data, at)};
        uint32_t location = location_cache_recall(cache, serial, address, true);
        if (location == NO_LOCATION)
            break;
        stack->locations[depth] = location;
        stack->addresses[depth] = address.v;
    }
    stack->depth = depth;
    return at;
}

/* Marks the stack as cut if the chain says so, or was stopped by the kernel's limit. */
static void judge_chain_end(struct walk *walk)
{
    struct words chain = walk->sample->chain;
    size_t marks = 0;
    while (marks < chain.count &&
           word_at(chain.data, chain.count - 1 - marks) == (uint64_t)PERF_CONTEXT_HV)
        marks++;
    uint64_t limit = walk->attr->sample_max_stack ?: walk->kernel_max_stack;
    if (is_unwound(walk->attr)) {
        walk->stack.cut = marks < CUT_KINDS ? (enum stack_cut)marks : CUT_RECORDED;
    } else if (chain.count >= limit) {
        size_t addresses = 0;
        for (size_t i = 0; i < chain.count; i++)
            addresses += !is_marker(word_at(chain.data, i));
        if (addresses == limit)
            walk->stack.cut = CUT_DEPTH;
    }
}

void walk_chain(struct walk *walk, enum side leaf_side, struct words *user_part)
{
    struct words chain = walk->sample->chain;
    enum side side = leaf_side;
    bool is_return = false, is_first = true;
    for (size_t i = 0; i < chain.count; i++) {
        if (is_return && side == SIDE_USER &&
            (i = push_known_callers(walk, chain, i)) == chain.count)
            break;
        run_addr address = {word_at(chain.data, i)};
        if (is_marker(address.v)) {
            side = side_of_marker(address.v);
            is_return = false;
            continue;
        }
        if (side == SIDE_USER && user_part) {
            *user_part = words_from(chain, i);
            return;
        }
        if (is_first) {
            /* It repeats the leaf, or under LBR gives where a precise event's interrupt came. */
            is_first = false;
            is_return = side == leaf_side;
            if (address.v == walk->sample->ip.v || (is_return && walk->attr->precise_ip)) {
                is_return = true;
                continue;
            }
        }
        if (!walk_push(walk, side, address, is_return))
            return;
        is_return = true;
    }
    judge_chain_end(walk);
}

void walk_check_chain(struct walk *walk, size_t first, bool may_be_exact)
{
    struct stack *stack = &walk->stack;
    for (size_t i = first; i + 1 < stack->depth; i++) {
        if (walk_frame_has(walk, i, TRAIT_LACKS_FRAME_POINTER) &&
            (!may_be_exact ||
             location_cache_rule(walk->cache, stack->locations[i])->kind == CFI_OUTERMOST ||
             !walk_call_may_fit(walk, i + 1))) {
            stack->depth = i + 1;
            stack->cut = CUT_GARBAGE;
        }
    }
}

void walk_rest_of_chain(struct walk *walk, struct words user_part, size_t first)
{
    size_t depth = walk->stack.depth, i = first;
    for (; i < user_part.count; i++) {
        run_addr address = {word_at(user_part.data, i)};
        if (is_marker(address.v) || !walk_push(walk, SIDE_USER, address, true))
            break;
    }
    if (i >= user_part.count)
        judge_chain_end(walk);
    walk_check_chain(walk, depth, false);
}

void walk_branches(struct walk *walk, struct words user_part)
{
    struct words branches = walk->sample->branches;
    if (!walk_has_user_frames(walk) && user_part.count &&
        !walk_push(walk, SIDE_USER, (run_addr){word_at(user_part.data, 0)}, false))
        return;
    for (size_t i = 0; i + 3 <= branches.count; i += 3)
        if (!walk_push(walk, SIDE_USER, (run_addr){word_at(branches.data, i)}, false))
            return;
    if (branches.count / 3 > walk->branch_depth)
        walk->branch_depth = LBR_ENTRIES_MANY;
    if (branches.count / 3 >= walk->branch_depth)
        walk->stack.cut = CUT_DEPTH;
}
