#include "callchain/unwinder.h"

#include <unistd.h>

#include "base/file.h"
#include "callchain/walk.h"

enum { DEFAULT_MAX_STACK = 127 };

struct unwinder {
    struct walk walk;
};

static enum side side_of_cpumode(uint8_t cpumode)
{
    return cpumode == PERF_RECORD_MISC_USER     ? SIDE_USER
           : cpumode == PERF_RECORD_MISC_KERNEL ? SIDE_KERNEL
                                                : SIDE_OTHER;
}

static bool reaches_root(struct walk *walk)
{
    const struct stack *stack = &walk->stack;
    for (size_t i = stack->depth; i-- > stack->user_start;)
        if (location_cache_is_root(walk->cache, stack->locations[i]))
            return true;
    return false;
}

/* A chain that goes on past a leaf without a frame pointer has skipped that leaf's caller. */
static void check_leaf_frame(struct walk *walk)
{
    const struct stack *stack = &walk->stack;
    if (stack->user_start + 1 < stack->depth && !is_unwound(walk->attr) &&
        location_cache_lacks_frame_pointer(walk->cache, stack->locations[stack->user_start]))
        walk->faults.frameless_leaves++;
}

/* Lifts the cut from a stack that has its root, and else counts whose fault the lack is. */
static void judge_stack(struct walk *walk, bool by_frame_pointers)
{
    struct stack *stack = &walk->stack;
    if (!walk_has_user_frames(walk) || (stack->cut == CUT_NONE && !by_frame_pointers))
        return;
    if (reaches_root(walk)) {
        stack->cut = CUT_NONE;
        return;
    }
    struct object *last = walk->cache->all.items[walk_last_location(walk)].object;
    if (stack->cut == CUT_DEPTH)
        return;
    if (by_frame_pointers &&
        location_cache_lacks_frame_pointer(walk->cache, walk_last_location(walk)))
        stack_faults_blame(&walk->faults, last, FAULT_NO_FRAME_POINTERS);
    else if (!by_frame_pointers && stack->cut == CUT_GARBAGE &&
             walk_last_rule(walk)->kind == CFI_UNKNOWN)
        stack_faults_blame(&walk->faults, last,
                           cfi_has_file(location_cache_table(walk->cache, last)) ? FAULT_NO_CFI
                                                                                 : FAULT_NO_FILE);
}

/* Adds the callers by the best means that the sample has; true if that is frame pointers. */
static bool follow_callers(struct walk *walk, enum side side)
{
    const struct sample_record *sample = walk->sample;
    const struct perf_event_attr *attr = walk->attr;
    bool has_chain = attr->sample_type & PERF_SAMPLE_CALLCHAIN;
    bool has_copy = attr->sample_type & PERF_SAMPLE_STACK_USER;
    bool can_step = walk->arch && sample->regs_abi == PERF_SAMPLE_REGS_ABI_64 &&
                    sample->regs.count && (has_chain || has_copy);
    if (!can_step && !has_call_stack_branches(attr)) {
        walk_chain(walk, side, NULL);
        check_leaf_frame(walk);
        walk->faults.foreign_stacks += sample->stack.size && attr->exclude_callchain_user;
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
    if (!user_part.count && !has_copy)
        return false;
    bool is_mending = user_part.count && !unwinds_by_copy(attr);
    walk_copy(walk, user_part, is_mending);
    return is_mending;
}

const struct stack *unwinder_unwind(struct unwinder *unwinder, const struct record *record,
                                    const struct perf_event_attr *attr,
                                    const struct process *process)
{
    struct walk *walk = &unwinder->walk;
    walk->stack.depth = walk->stack.user_start = 0;
    walk->stack.cut = CUT_NONE;
    walk->sample = &record->sample;
    walk->attr = attr;
    walk->process = process;
    walk->user_serial = process->space ? process->space->serial : 0;
    walk->faults.samples++;

    enum side side = side_of_cpumode(record->cpumode);
    walk_push(walk, side, record->sample.ip, false);
    judge_stack(walk, follow_callers(walk, side));
    return &walk->stack;
}

void unwinder_encode(const struct unwinder *unwinder, const struct record *record, u64_vec *chain)
{
    const struct stack *stack = &unwinder->walk.stack;
    bool is_kernel = side_of_cpumode(record->cpumode) != SIDE_OTHER;
    uint64_t system = is_kernel ? (uint64_t)PERF_CONTEXT_KERNEL : (uint64_t)PERF_CONTEXT_HV;
    vec_reserve(chain, 2 * stack->depth + CUT_KINDS);
    uint64_t *out = chain->items;
    for (size_t i = 0; i < stack->depth; i++) {
        const struct cached_location *location =
            &unwinder->walk.cache->all.items[stack->locations[i]];
        bool is_exact = !location->is_return && location->object != unwinder->walk.cache->unknown;
        if (i == 0 || i == stack->user_start || is_exact)
            *out++ = i < stack->user_start ? system : (uint64_t)PERF_CONTEXT_USER;
        *out++ = stack->addresses[i];
    }
    for (size_t i = 0; i < stack->cut; i++)
        *out++ = (uint64_t)PERF_CONTEXT_HV;
    chain->count = (size_t)(out - chain->items);
}

void unwinder_add_notes(const struct unwinder *unwinder, bool is_final, note_vec *notes)
{
    stack_faults_add_notes(&unwinder->walk.faults, is_final, notes);
}

struct unwinder *unwinder_new(const struct source_info *info, const struct processes *processes,
                              struct location_cache *cache)
{
    struct unwinder *unwinder = xcalloc(1, sizeof *unwinder);
    struct walk *walk = &unwinder->walk;
    walk->processes = processes;
    walk->cache = cache;
    walk->arch = cfi_arch_of(info->arch);
    long lowest = file_read_number("/proc/sys/vm/mmap_min_addr", sysconf(_SC_PAGESIZE));
    walk->lowest_address = (uint64_t)MAX(lowest, 1);
    walk->branch_depth = info->branch_depth ?: LBR_ENTRIES_FEW;
    walk->kernel_max_stack = DEFAULT_MAX_STACK;
    if (info->is_live)
        walk->kernel_max_stack =
            (uint64_t)file_read_number("/proc/sys/kernel/perf_event_max_stack", DEFAULT_MAX_STACK);
    return unwinder;
}

void unwinder_free(struct unwinder *unwinder)
{
    stack_faults_free(&unwinder->walk.faults);
    free(unwinder);
}
