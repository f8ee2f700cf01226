/* A precise event's address is exact, but its chain, and on most CPUs its stack pointer, are those
 * of the interrupt that came some instructions later. A call or a return may lie between. So the
 * stack is unwound as it was then, and the exact address is joined to it where the code allows. */
#include "callchain/walk.h"

enum {
    LATE_CALLS_MAX = 4,
    SLOTS_SEARCHED = 128,
};

/* Drops the `count` innermost frames. */
static void drop_frames(struct stack *stack, size_t count)
{
    stack->depth -= count;
    stack->user_start -= MIN(count, stack->user_start);
    memmove(stack->locations, stack->locations + count, stack->depth * sizeof *stack->locations);
    memmove(stack->addresses, stack->addresses + count, stack->depth * sizeof *stack->addresses);
}

static void add_innermost(struct walk *walk, enum side side, run_addr address, bool is_return)
{
    struct stack *stack = &walk->stack;
    uint32_t location = walk_find_location(walk, side, &address, is_return);
    if (stack->depth == STACK_DEPTH_MAX) {
        stack->depth--;
        stack->cut = CUT_OWN_LIMIT;
    }
    memmove(stack->locations + 1, stack->locations, stack->depth * sizeof *stack->locations);
    memmove(stack->addresses + 1, stack->addresses, stack->depth * sizeof *stack->addresses);
    stack->locations[0] =
        location == NO_LOCATION ? location_cache_add_unmapped(walk->cache, address) : location;
    stack->addresses[0] = address.v;
    stack->depth++;
    stack->user_start += side != SIDE_USER;
}

/* `frame` is any in the same object. */
static void add_call(struct walk *walk, const struct named_frame *frame,
                     const struct departure *call)
{
    add_innermost(walk, SIDE_USER, (run_addr){frame->address.v - frame->code.v + call->end.v},
                  true);
}

/* Where the function at `code` calls `callee`: nearest before `code`, or else first after it. */
static const struct departure *find_call(struct walk *walk, struct object *object, elf_addr code,
                                         const struct function *callee)
{
    departure_vec all = departures_at(&walk->calls, object, code);
    const struct departure *best = NULL;
    vec_each (each, &all)
        if (each->is_call && (!best || each->end.v <= code.v + 1) &&
            departures_reach(&walk->calls, object, each, callee) == REACH_SURELY)
            best = each;
    return best;
}

/* Leaves the callers of `exact` on the stack. False if the code shows no way between the two. */
static bool find_callers(struct walk *walk, enum side side, const struct named_frame *exact)
{
    struct stack *stack = &walk->stack;
    struct named_frame late = walk_frame_at(walk, 0);
    if (!exact->function || !late.function) {
        drop_frames(stack, 1);
        return true;
    }
    size_t end = side == SIDE_USER ? stack->depth : stack->user_start;
    for (size_t i = 0; i < MIN(end, LATE_CALLS_MAX); i++) {
        struct named_frame frame = i ? walk_frame_at(walk, i) : late;
        bool is_same = frame.function == exact->function;
        const struct departure *call =
            !is_same && frame.is_readable
                ? find_call(walk, frame.object, frame.code, exact->function)
                : NULL;
        if (is_same || call)
            drop_frames(stack, i + 1);
        if (call)
            add_call(walk, &frame, call);
        if (is_same || call)
            return true;
    }
    /* Without the code, a return is the likeliest way to have left a function. */
    if (!late.is_readable)
        return true;
    departure_vec onward = departures_at(&walk->calls, exact->object, exact->code);
    bool has_left_no_frame = vec_any(each, &onward, each->destination == late.function);
    const struct departure *call = has_left_no_frame ? NULL : walk_call_before(walk, &late);
    drop_frames(stack, 1);
    if (call && departures_reach(&walk->calls, late.object, call, exact->function) == REACH_NEVER)
        return false;
    if (call)
        add_call(walk, &late, call);
    return has_left_no_frame || call;
}

/* Whether the walk has met no garbage, and its first steps lead to calls that fit. */
static bool is_sound(struct walk *walk)
{
    const struct stack *stack = &walk->stack;
    if ((stack->cut == CUT_GARBAGE && !walk_reaches_root(walk)) || (stack->depth < 2 && stack->cut))
        return false;
    for (size_t i = 1; i < MIN(stack->depth, LATE_CALLS_MAX); i++) {
        /* A pointer to a function looks like the planted start of a fiber. */
        const struct function *caller = walk_frame_at(walk, i).function;
        bool starts_fiber = caller && strstr(caller->name, "context");
        if (!walk_call_may_fit(walk, i) ||
            (!starts_fiber && walk_frame_has(walk, i, TRAIT_IS_NO_RETURN) &&
             !location_cache_rule(walk->cache, stack->locations[i - 1])->is_signal_return))
            return false;
    }
    return true;
}

/* A sample to unwind in place of the real one. */
struct trial {
    struct sample_record sample;
    uint64_t registers[64];
};

static uint64_t *trial_register(const struct walk *walk, struct trial *trial, unsigned number)
{
    uint64_t bit = UINT64_C(1) << walk->arch->sample_bits[number],
             mask = walk->attr->sample_regs_user;
    size_t index = (size_t)__builtin_popcountll(mask & (bit - 1));
    return &trial->registers[mask & bit ? index : COUNT_OF(trial->registers) - 1];
}

static void start_trial(const struct walk *walk, const struct sample_record *sample, enum side side,
                        run_addr pc, struct trial *trial)
{
    trial->sample = *sample;
    trial->sample.ip = pc;
    if (side != SIDE_USER || !walk->arch || !sample->regs.count)
        return;
    memset(trial->registers, 0, sizeof trial->registers);
    memcpy(trial->registers, sample->regs.data, 8 * sample->regs.count);
    trial->sample.regs.data = (const uint8_t *)trial->registers;
    *trial_register(walk, trial, walk->arch->pc) = pc.v;
}

/* Unwinds from the word at `slot`, if that returns from `exact`, from its caller or into it. */
static bool try_slot(struct walk *walk, const struct sample_record *sample,
                     const struct named_frame *exact, size_t slot)
{
    run_addr address = {word_at(sample->stack.data, slot)};
    uint32_t location = walk_find_user_location(walk, &address, true);
    if (location == NO_LOCATION || location_cache_has(walk->cache, location, TRAIT_IS_NO_RETURN))
        return false;
    struct named_frame frame = walk_name_frame(walk, location, address);
    const struct departure *call = frame.is_readable ? walk_call_before(walk, &frame) : NULL,
                           *inner = NULL;
    if (!call)
        return false;
    bool is_inside = frame.function == exact->function;
    if (!is_inside &&
        departures_reach(&walk->calls, frame.object, call, exact->function) != REACH_SURELY &&
        !(call->destination &&
          (inner = find_call(walk, frame.object, call->target, exact->function))))
        return false;
    struct trial trial;
    start_trial(walk, sample, SIDE_USER, address, &trial);
    uint64_t *sp = trial_register(walk, &trial, walk->arch->sp);
    uint64_t *fp = trial_register(walk, &trial, walk->arch->fp);
    if (slot && *fp == *sp + 8 * (slot - 1))
        *fp = word_at(sample->stack.data, slot - 1);
    *sp += 8 * (slot + 1);
    trial.sample.stack.data += 8 * (slot + 1);
    trial.sample.stack.size -= 8 * (slot + 1);
    trial.sample.chain.count = 0;
    walk_sample(walk, &trial.sample, SIDE_USER);
    if (!is_sound(walk))
        return false;
    drop_frames(&walk->stack, 1);
    if (!is_inside)
        add_call(walk, &frame, call);
    if (inner)
        add_call(walk, &frame, inner);
    return true;
}

/* For a copy of the stack, when it is not known where the thread was as that was taken. */
static bool find_callers_in_copy(struct walk *walk, const struct sample_record *sample,
                                 const struct named_frame *exact)
{
    struct trial trial;
    start_trial(walk, sample, SIDE_USER, sample->ip, &trial);
    trial.sample.chain.count = 0;
    walk_sample(walk, &trial.sample, SIDE_USER);
    if (!exact->function || !exact->is_readable || !sample->stack.size || is_sound(walk)) {
        drop_frames(&walk->stack, 1);
        return true;
    }
    bool call_pushes = walk->arch->link == walk->arch->pc;
    for (size_t slot = 0; call_pushes && slot < MIN(sample->stack.size / 8, SLOTS_SEARCHED); slot++)
        if (try_slot(walk, sample, exact, slot))
            return true;
    return false;
}

bool walk_precise(struct walk *walk, const struct sample_record *given, enum side side)
{
    /* What the chain has before the sample's own side was entered after the event. */
    struct sample_record sample = *given;
    sample.chain = chain_from_side(sample.chain, side);
    run_addr late = chain_first_address(sample.chain, side);
    bool has_copy =
        side == SIDE_USER && walk_can_step(walk, &sample) && unwinds_by_copy(walk->attr);
    if (has_copy && !late.v) {
        stepper_start(&walk->stepper, walk->arch, &sample, walk->attr->sample_regs_user, sample.ip);
        late.v = stepper_frame(&walk->stepper)->pc;
    }
    bool is_late = late.v && late.v != sample.ip.v;
    if (!is_late && !has_copy)
        return walk_sample(walk, &sample, side);

    walk->stack.depth = walk->stack.user_start = 0;
    walk_push(walk, side, sample.ip, false);
    struct named_frame exact = walk_frame_at(walk, 0);
    bool by_frame_pointers = false;
    if (is_late) {
        struct trial trial;
        start_trial(walk, &sample, side, late, &trial);
        by_frame_pointers = walk_sample(walk, &trial.sample, side);
        is_late = !has_copy || !exact.is_readable || is_sound(walk);
    }
    if (!(is_late ? find_callers(walk, side, &exact)
                  : find_callers_in_copy(walk, &sample, &exact))) {
        walk->stack.depth = walk->stack.user_start = 0;
        walk->stack.cut = CUT_SKID;
    }
    add_innermost(walk, side, sample.ip, false);
    return by_frame_pointers;
}
