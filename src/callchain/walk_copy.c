/* Walking a copy of the user stack by the unwind tables, and going on along the chain. */
#include "callchain/walk.h"

/* Goes on along the kernel's chain, if that passes through the current frame. */
static bool splice_chain(struct walk *walk, struct words user_part, bool is_strict)
{
    size_t links;
    if (!stepper_find_in_chain(&walk->stepper, walk_last_rule(walk), user_part.count, &links))
        return false;
    walk_rest_of_chain(walk, user_part, links + 1, is_strict);
    return true;
}

/* The best that is left when a small copy runs out among functions without frame pointers. */
static void fall_back_on_chain(struct walk *walk, struct words user_part)
{
    struct stack *stack = &walk->stack;
    if (stack->depth > stack->user_start + 1) {
        stack->cut = CUT_STACK_COPY;
        return;
    }
    walk->faults.frameless_leaves += user_part.count > 1;
    walk_rest_of_chain(walk, user_part, 1, false);
}

static void stop_stepping(struct walk *walk, enum step_result result, struct words user_part)
{
    struct stack *stack = &walk->stack;
    const struct sample_record *sample = walk->sample;
    /* A frame pointer that leads past the top of the stack was none. */
    const struct cfi_rule *rule = walk_last_rule(walk);
    bool is_guess = rule->kind == CFI_UNKNOWN && sample->stack.size;
    enum stack_cut cut = rule->switches_stack    ? CUT_UNREADABLE
                         : sample->stack_is_full ? CUT_STACK_COPY
                         : is_guess              ? CUT_GARBAGE
                                                 : CUT_UNREADABLE;
    if (result == STEP_OFF_THE_COPY)
        splice_chain(walk, user_part, true);
    /* It is lifted later if the chain has reached a root. */
    stack->cut = result == STEP_OFF_THE_COPY ? cut : CUT_GARBAGE;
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
    const struct cfi_rule *rule = walk_last_rule(walk);
    if (pc.v != stack->addresses[stack->depth - 1]) {
        /* A precise event: the registers are those of a little later than the leaf. */
        uint32_t location = walk_find_user_location(walk, &pc, false);
        rule = location == NO_LOCATION ? rule : location_cache_rule(walk->cache, location);
    }
    for (; rule->kind != CFI_OUTERMOST; rule = walk_last_rule(walk)) {
        if (is_mending && splice_chain(walk, user_part, false))
            return;
        enum step_result result = stepper_step(stepper, rule);
        if (result != STEP_DONE) {
            if (is_mending)
                fall_back_on_chain(walk, user_part);
            else
                stop_stepping(walk, result, user_part);
            return;
        }
        pc.v = stepper_frame(stepper)->pc;
        if (!walk_push(walk, SIDE_USER, pc, !rule->is_signal_return))
            return;
    }
}
