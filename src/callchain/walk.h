/* The walk from a sample's leaf towards its root, for the unwinder's files only. walk.c chooses
 * among the ways to walk, and unwinder.c judges the result; each way adds its frames with
 * walk_push(). */
#pragma once

#include "callchain/cfi_step.h"
#include "callchain/guess/departures.h"
#include "callchain/guess/guess.h"
#include "callchain/unwinder.h"

/* Whose code an address is. */
enum side { SIDE_USER, SIDE_KERNEL, SIDE_OTHER };

/* CPUs with LBR call stacks keep one of these numbers of entries. */
enum { LBR_ENTRIES_FEW = 16, LBR_ENTRIES_MANY = 32 };

MAP_DEFINE(frame_shapes, uint32_t, struct frame_shape);

struct walk {
    const struct processes *processes;
    struct location_cache *cache;
    const struct cfi_arch *arch; /* NULL if stack copies cannot be unwound */
    const struct cfi_rule *python_trampoline;
    uint64_t lowest_address, kernel_max_stack;
    uint64_t branch_depth; /* as stated, or else the least that fits the samples so far */
    struct frame_shapes frame_shapes; /* by location */
    /* For walk_calls.c. */
    struct departures calls;
    function_vec functions;   /* by location; NULL until it is asked for */
    struct index_map fitting; /* by two locations */
    /* Of the sample at hand. */
    const struct sample_record *sample;
    const struct perf_event_attr *attr;
    const struct process *process;
    uint64_t time;
    uint32_t user_serial;
    struct stack stack;
    struct stepper stepper;
};

/* walk.c */

/* Makes the stack anew, by the best means that the sample has; true if that is frame pointers. */
bool walk_sample(struct walk *walk, const struct sample_record *sample, enum side side);
bool walk_reaches_root(struct walk *walk);

/* These two take any signature off `address`. */

/* NO_LOCATION outside every mapping. */
uint32_t walk_find_user_location(struct walk *walk, run_addr *address, bool is_return);
/* The slow way to a location; NO_LOCATION for garbage. The sample's own address is never that. */
uint32_t walk_find_location(struct walk *walk, enum side side, run_addr *address, bool is_return);

/* walk_chain.c. A `user_part` is the sample's chain from its first user address on; maybe empty. */

/* For a user's sample, the chain from its user part on; else all of it. */
struct words chain_from_side(struct words chain, enum side side);
/* 0 unless the chain starts on that side. */
run_addr chain_first_address(struct words chain, enum side side);
/* Adds the chain's frames, which follow the leaf. With `user_part`, it stops there and sets it. */
void walk_chain(struct walk *walk, enum side leaf_side, struct words *user_part);
/* Adds the return addresses from index `first`, and checks them. */
void walk_rest_of_chain(struct walk *walk, struct words user_part, size_t first);
/* The frames from index `first` are a chain's return addresses. Drops those beyond a function
 * without a frame pointer, since they are not its callers. A chain that `may_be_exact`, as one that
 * the kernel has made from SFrame tables, loses only what its calls rule out. */
void walk_check_chain(struct walk *walk, size_t first, bool may_be_exact);
/* Adds the calls of an LBR call stack. */
void walk_branches(struct walk *walk, struct words user_part);

/* walk_frame_search.c */

/* Sets the frame pointer of the stepper's frame, which is the last of the stack. */
void walk_find_frame_pointer(struct walk *walk);

/* walk_copy.c */

/* Adds the frames that the registers and the stack copy lead to. With `is_mending`, only until the
 * chain can take over. */
void walk_copy(struct walk *walk, struct words user_part, bool is_mending);

/* walk_calls.c. These may wait for symbol tables. */

/* One frame, with what the symbol tables say of it. */
struct named_frame {
    uint32_t location;
    run_addr address;
    struct object *object;
    elf_addr code;                   /* within its instruction */
    const struct function *function; /* NULL if it has no name */
    bool is_readable;
};

struct named_frame walk_name_frame(struct walk *walk, uint32_t location, run_addr address);
struct named_frame walk_frame_at(struct walk *walk, size_t index);
/* The last call in its function that ends there or before; NULL if there is none. */
const struct departure *walk_call_before(struct walk *walk, const struct named_frame *frame);
/* False if the call in frame `index` cannot have led to the function of the frame before. */
bool walk_call_may_fit(struct walk *walk, size_t index);

/* walk_precise.c. As walk_sample(), for an event whose address is older than its stack. */
bool walk_precise(struct walk *walk, const struct sample_record *sample, enum side side);

static inline bool walk_can_step(const struct walk *walk, const struct sample_record *sample)
{
    return walk->arch && sample->regs_abi == PERF_SAMPLE_REGS_ABI_64 && sample->regs.count &&
           walk->attr->sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER);
}

/* Returns false, with the stack marked as cut, if the frame cannot be added. */
static inline __attribute__((always_inline)) bool walk_push(struct walk *walk, enum side side,
                                                            run_addr address, bool is_return)
{
    struct stack *stack = &walk->stack;
    if (stack->depth == STACK_DEPTH_MAX) {
        stack->cut = CUT_OWN_LIMIT;
        return false;
    }
    uint32_t serial = side == SIDE_USER     ? walk->user_serial
                      : side == SIDE_KERNEL ? processes_kernel_serial(walk->processes)
                                            : 0;
    uint32_t location =
        serial ? location_cache_recall(walk->cache, serial, address, is_return) : NO_LOCATION;
    if (location == NO_LOCATION) {
        run_addr found = address;
        location = walk_find_location(walk, side, &found, is_return);
        address = found;
        if (location == NO_LOCATION) {
            stack->cut = CUT_GARBAGE;
            return false;
        }
    }
    stack->locations[stack->depth] = location;
    stack->addresses[stack->depth++] = address.v;
    if (side != SIDE_USER)
        stack->user_start = stack->depth;
    return true;
}

static inline uint32_t walk_last_location(const struct walk *walk)
{
    return walk->stack.locations[walk->stack.depth - 1];
}

static inline struct object *walk_object(const struct walk *walk, size_t frame)
{
    return walk->cache->all.items[walk->stack.locations[frame]].object;
}

static inline bool walk_frame_has(struct walk *walk, size_t frame, enum trait trait)
{
    return location_cache_has(walk->cache, walk->stack.locations[frame], trait);
}

static inline const struct cfi_rule *walk_last_rule(struct walk *walk)
{
    return location_cache_rule(walk->cache, walk_last_location(walk));
}

static inline bool walk_has_user_frames(const struct walk *walk)
{
    return walk->stack.user_start < walk->stack.depth;
}

/* Whether hotline made the event's chains, in which case they lack nothing that can be mended. */
static inline bool is_unwound(const struct perf_event_attr *attr)
{
    return attr->sample_max_stack == UNWOUND_BY_COPY ||
           attr->sample_max_stack == UNWOUND_BY_FRAME_POINTERS;
}

/* Adds the frames of functions that have left by a tail call, where the code leaves no doubt. */
void walk_restore_tail_calls(struct walk *walk);
