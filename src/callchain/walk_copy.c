/* Walking a copy of the user stack by the unwind tables, and going on along the chain.
 *
 * The chain is spliced on only if it passes through the frame at which the copy ends. Only the
 * stack in use is copied, so that is also how a handler on an alternate stack is left. A caller is
 * looked up one byte before its return address, but an address that a signal interrupted as it is.
 */
#include "callchain/walk.h"
#include "symbols/jit/runtime.h"

/* About the most that fits in a record. */
enum { LARGEST_COPY = 65000 };

static bool is_guess(const struct cfi_rule *rule)
{
    return rule->kind == CFI_UNKNOWN || rule->is_guess;
}

/* Takes back the frames from `caller` on, unless its code supports a guess that led to it. */
static bool check_guess(struct walk *walk, size_t caller)
{
    struct stack *stack = &walk->stack;
    if (caller >= stack->depth || !(walk_frame_has(walk, caller, TRAIT_IS_NO_RETURN) ||
                                    (walk_object(walk, caller) != walk_object(walk, caller - 1) &&
                                     walk_frame_has(walk, caller, TRAIT_CALLS_OWN_OBJECT))))
        return true;
    stack->depth = caller;
    stack->cut = CUT_GARBAGE;
    return false;
}

/* Goes on along the kernel's chain, if that passes through the current frame. */
static bool splice_chain(struct walk *walk, struct words user_part)
{
    size_t links, caller = walk->stack.depth;
    const struct cfi_rule *rule = walk_last_rule(walk);
    if (!stepper_find_in_chain(&walk->stepper, rule, user_part.count, &links))
        return false;
    walk_rest_of_chain(walk, user_part, links + 1);
    if (rule->kind == CFI_UNKNOWN)
        check_guess(walk, caller);
    return true;
}

/* A small copy runs out among functions without frame pointers. With registers alone, the chain is
 * the best that is left. */
static void stop_mending(struct walk *walk, struct words user_part)
{
    struct stack *stack = &walk->stack;
    if (stack->depth > stack->user_start + 1 || walk->sample->stack.size) {
        stack->cut = CUT_GARBAGE;
        return;
    }
    stack->verdict.frameless_leaves += user_part.count > 1;
    walk_rest_of_chain(walk, user_part, 1);
}

/* Why the next frame is not in the copy. */
static enum stack_cut explain_end_of_copy(struct walk *walk)
{
    const struct sample_record *sample = walk->sample;
    const struct cfi_rule *rule = walk_last_rule(walk);
    if (!sample->stack.size && walk->stack.user_start)
        return CUT_NO_STACK;
    if (sample->stack_is_full && !rule->switches_stack)
        return walk->attr->sample_stack_user < LARGEST_COPY ? CUT_STACK_COPY : CUT_LARGEST_COPY;
    /* A guess that leads past the top of the stack was wrong. */
    return is_guess(rule) && !rule->switches_stack && sample->stack.size ? CUT_GARBAGE
                                                                         : CUT_UNREADABLE;
}

/* The cut is lifted later if the chain has reached a root. */
static void stop_stepping(struct walk *walk, enum step_result result, struct words user_part)
{
    struct stack *stack = &walk->stack;
    if (result == STEP_LOST) {
        stack->cut = CUT_GARBAGE;
        return;
    }
    enum stack_cut cut = explain_end_of_copy(walk);
    splice_chain(walk, user_part);
    stack->cut =
        cut == CUT_LARGEST_COPY && stack->cut == CUT_DEPTH ? CUT_LARGEST_COPY_AND_DEPTH : cut;
}

/* It is told from its parent by the call's result, and from a fork by having been given a stack. */
static bool is_new_thread(struct walk *walk)
{
    uint64_t result, stack;
    return stepper_sampled_register(&walk->stepper, walk->arch->result, &result) && !result &&
           stepper_sampled_register(&walk->stepper, walk->arch->second_argument, &stack) && stack &&
           walk_frame_has(walk, walk->stack.depth - 1, TRAIT_FOLLOWS_CLONE);
}

/* The trampolines by which Python names its functions push one word, which in some versions is a
 * frame pointer. */
static inline const struct cfi_rule *next_rule(struct walk *walk)
{
    const struct cfi_rule *rule = walk_last_rule(walk);
    const struct step_frame *frame = stepper_frame(&walk->stepper);
    if (rule->kind != CFI_UNKNOWN || frame->fp == frame->sp || walk->arch->id != ARCH_X86_64 ||
        object_runtime(walk_object(walk, walk->stack.depth - 1)) != RUNTIME_PYTHON)
        return rule;
    return walk->python_trampoline;
}

static bool needs_frame_pointer(const struct walk *walk, const struct cfi_rule *rule)
{
    return rule->kind == CFI_UNKNOWN ||
           (rule->kind == CFI_STEP && !rule->is_signal_return &&
            (rule->cfa.kind == CFI_EXPRESSION || rule->cfa.base == walk->arch->fp));
}

void walk_copy(struct walk *walk, struct words user_part, bool is_mending)
{
    struct stepper *stepper = &walk->stepper;
    struct stack *stack = &walk->stack;
    run_addr pc = {user_part.count ? word_at(user_part.data, 0) : walk->sample->ip.v};
    stepper_start(stepper, walk->arch, walk->sample, walk->attr->sample_regs_user, pc);
    pc.v = stepper_frame(stepper)->pc;
    if (!walk_has_user_frames(walk) && !walk_push(walk, SIDE_USER, pc, false))
        return;
    if (is_new_thread(walk))
        return;
    const struct cfi_rule *rule = next_rule(walk);
    if (pc.v != stack->addresses[stack->depth - 1]) {
        /* The registers are what the copy goes by, even where the sample gives another address. */
        uint32_t location = walk_find_user_location(walk, &pc, false);
        rule = location == NO_LOCATION ? rule : location_cache_rule(walk->cache, location);
    }
    bool lacks_frame_pointer =
        !stepper_sampled_register(stepper, walk->arch->fp, &(uint64_t){0}) && stepper->stack.size;
    for (; rule->kind != CFI_OUTERMOST; rule = next_rule(walk)) {
        if (is_mending && rule != walk->python_trampoline && splice_chain(walk, user_part))
            return;
        if (lacks_frame_pointer && !stepper_frame(stepper)->fp && needs_frame_pointer(walk, rule))
            walk_find_frame_pointer(walk);
        enum step_result result = stepper_step(stepper, rule);
        if (result != STEP_DONE) {
            if (is_mending)
                stop_mending(walk, user_part);
            else
                stop_stepping(walk, result, user_part);
            return;
        }
        pc.v = stepper_frame(stepper)->pc;
        if (!walk_push(walk, SIDE_USER, pc, !rule->is_signal_return))
            return;
        if (is_guess(rule) && !check_guess(walk, stack->depth - 1))
            return;
    }
}
