#include "callchain/cfi_step.h"

#include "code/values/expression.h"

enum {
    /* Hostile rules could make each register depend on many of the frame before. */
    LOOKUPS_PER_STEP = 64,
    /* A frame pointer further than this above the stack pointer is some other number. */
    FRAME_BYTES_MAX = 8 << 20,
};

struct frame_view {
    struct stepper *stepper;
    size_t depth;
};

static enum step_result recipe_value(struct stepper *stepper, size_t depth,
                                     const struct cfi_recipe *recipe, bool is_cfa, uint64_t *out);

static bool read_stack(const struct stepper *stepper, uint64_t address, size_t size, uint64_t *out)
{
    uint64_t at = address - stepper->stack_start;
    if (at > stepper->stack.size || size > stepper->stack.size - at)
        return false;
    *out = 0;
    memcpy(out, stepper->stack.data + at, size);
    return true;
}

static bool read_register(const struct stepper *stepper, struct words registers, unsigned number,
                          uint64_t *out)
{
    uint64_t bit = UINT64_C(1) << stepper->arch->sample_bits[number];
    size_t index = (size_t)__builtin_popcountll(stepper->register_mask & (bit - 1));
    if (!(stepper->register_mask & bit) || index >= registers.count)
        return false;
    *out = word_at(registers.data, index);
    return true;
}

bool stepper_sampled_register(const struct stepper *stepper, unsigned number, uint64_t *out)
{
    return read_register(stepper, stepper->registers, number, out);
}

void stepper_prefetch(const struct stepper *stepper, const struct sample_record *sample)
{
    enum { LINE_BYTES = 64, INNER_BYTES = 1024 };
    for (size_t at = 0; at < MIN(sample->stack.size, INNER_BYTES); at += LINE_BYTES)
        __builtin_prefetch(sample->stack.data + at);
    uint64_t start;
    if (!read_register(stepper, sample->regs, stepper->arch->sp, &start))
        return;
    for (size_t depth = 1; depth <= stepper->depth; depth++) {
        uint64_t at = stepper->frames[depth].sp - sizeof at - start;
        if (at < sample->stack.size)
            __builtin_prefetch(sample->stack.data + at);
    }
}

/* Compilers do not describe the pops of an epilogue, so a slot that lies below the stack pointer
 * has already gone back into its register. */
static bool was_popped(const struct step_frame *frame, const struct cfi_recipe *recipe)
{
    return recipe->kind == CFI_SAVED && frame->cfa + (uint64_t)recipe->offset < frame->sp;
}

static enum step_result register_value(struct stepper *stepper, size_t depth, unsigned number,
                                       uint64_t *out)
{
    const struct cfi_arch *arch = stepper->arch;
    const struct step_frame *frame = &stepper->frames[depth];
    if (number == arch->sp || number == arch->fp || number == arch->pc) {
        *out = number == arch->sp ? frame->sp : number == arch->fp ? frame->fp : frame->pc;
        return STEP_DONE;
    }
    if (number >= arch->register_count || !stepper->budget)
        return STEP_LOST;
    stepper->budget--;
    while (depth-- > 0) {
        frame = &stepper->frames[depth];
        /* A call overwrites the link register, and an unknown callee may overwrite any. */
        if (!frame->rule || (number == arch->link && !frame->rule->is_signal_return))
            return STEP_LOST;
        for (size_t i = 0; i < frame->rule->saved_count; i++) {
            const struct cfi_recipe *recipe = &frame->rule->saved[i];
            if (recipe->target == number && !was_popped(frame, recipe))
                return recipe_value(stepper, depth, recipe, false, out);
        }
    }
    return stepper_sampled_register(stepper, number, out) ? STEP_DONE : STEP_LOST;
}

/* A rule that was guessed may not list all that its function has saved. */
bool stepper_register(struct stepper *stepper, size_t depth, unsigned number, uint64_t *out)
{
    const struct cfi_arch *arch = stepper->arch;
    if (depth > stepper->depth || (number == arch->sp && stepper->frames[depth].sp_is_least))
        return false;
    for (size_t i = 0; number != arch->sp && number != arch->fp && i < depth; i++)
        if (stepper->frames[i].rule && stepper->frames[i].rule->is_guess)
            return false;
    stepper->budget = LOOKUPS_PER_STEP;
    return register_value(stepper, depth, number, out) == STEP_DONE &&
           (number != arch->fp || *out ||
            stepper_sampled_register(stepper, number, &(uint64_t){0}));
}

static bool machine_register(void *argument, unsigned number, uint64_t *out)
{
    struct frame_view *view = argument;
    return register_value(view->stepper, view->depth, number, out) == STEP_DONE;
}

static bool machine_memory(void *argument, uint64_t address, unsigned size, uint64_t *out)
{
    struct stepper *stepper = ((struct frame_view *)argument)->stepper;
    stepper->has_read_below = address < stepper->stack_start;
    return read_stack(stepper, address, size, out);
}

static enum step_result expression_value(struct stepper *stepper, size_t depth,
                                         const struct cfi_recipe *recipe, bool is_cfa,
                                         uint64_t *out)
{
    struct frame_view view = {stepper, depth};
    struct expression_machine machine = {
        .read_register = machine_register,
        .read_memory = machine_memory,
        .argument = &view,
        .cfa = is_cfa ? NULL : &stepper->frames[depth].cfa,
    };
    switch (expression_evaluate(recipe->ops, recipe->op_count, &machine, out)) {
    case EXPRESSION_ADDRESS:
        return is_cfa || read_stack(stepper, *out, 8, out) ? STEP_DONE : STEP_OFF_THE_COPY;
    case EXPRESSION_VALUE:
        return STEP_DONE;
    case EXPRESSION_NO_MEMORY:
        return stepper->has_read_below ? STEP_LOST : STEP_OFF_THE_COPY;
    default:
        return STEP_LOST;
    }
}

static enum step_result recipe_value(struct stepper *stepper, size_t depth,
                                     const struct cfi_recipe *recipe, bool is_cfa, uint64_t *out)
{
    if (recipe->kind == CFI_SAVED) {
        uint64_t address = stepper->frames[depth].cfa + (uint64_t)recipe->offset;
        return read_stack(stepper, address, 8, out) ? STEP_DONE : STEP_OFF_THE_COPY;
    }
    if (recipe->kind == CFI_EXPRESSION)
        return expression_value(stepper, depth, recipe, is_cfa, out);
    enum step_result result = register_value(stepper, depth, recipe->base, out);
    if (result == STEP_DONE)
        *out += (uint64_t)recipe->offset;
    return result;
}

static enum step_result find_cfa(struct stepper *stepper, const struct cfi_rule *rule)
{
    struct step_frame *frame = stepper_frame(stepper);
    if (!frame->sp_is_least || rule->cfa.kind != CFI_REGISTER ||
        rule->cfa.base != stepper->arch->sp)
        return recipe_value(stepper, stepper->depth, &rule->cfa, true, &frame->cfa);
    if (!rule->has_frame_pointer || rule->fp->kind != CFI_SAVED || rule->is_signal_return)
        return STEP_LOST;
    frame->cfa = frame->fp - (uint64_t)rule->fp->offset;
    return STEP_DONE;
}

static enum step_result step_by_rule(struct stepper *stepper, const struct cfi_rule *rule,
                                     struct step_frame *caller)
{
    size_t depth = stepper->depth;
    struct step_frame *frame = &stepper->frames[depth];
    stepper->budget = LOOKUPS_PER_STEP;
    enum step_result result = find_cfa(stepper, rule);
    if (result != STEP_DONE)
        return result;
    /* Only a function that has pushed nothing leaves the stack pointer where it is. */
    bool may_stay = rule->return_address.kind == CFI_REGISTER;
    if (!rule->is_signal_return && (may_stay ? frame->cfa < frame->sp : frame->cfa <= frame->sp))
        return STEP_LOST;
    *caller = (struct step_frame){.sp = frame->cfa, .fp = frame->fp};
    result = recipe_value(stepper, depth, &rule->return_address, false, &caller->pc);
    if (result == STEP_DONE && rule->sp)
        result = recipe_value(stepper, depth, rule->sp, false, &caller->sp);
    if (result != STEP_DONE)
        return result;
    /* A frame pointer that cannot be had matters only if some caller needs it. */
    if (rule->fp && !was_popped(frame, rule->fp) &&
        recipe_value(stepper, depth, rule->fp, false, &caller->fp) != STEP_DONE)
        caller->fp = frame->fp;
    frame->rule = rule;
    return caller->pc == frame->pc && caller->sp == frame->sp ? STEP_LOST : STEP_DONE;
}

static enum step_result step_by_frame_pointer(struct stepper *stepper, const struct cfi_rule *rule,
                                              struct step_frame *caller)
{
    struct step_frame *frame = stepper_frame(stepper);
    if (rule->kind != CFI_UNKNOWN || frame->fp % 8 || frame->fp - frame->sp > FRAME_BYTES_MAX)
        return rule->switches_stack ? STEP_OFF_THE_COPY : STEP_LOST;
    frame->rule = NULL;
    /* On aarch64 gcc puts the frame's record below its locals. */
    *caller =
        (struct step_frame){.sp = frame->fp + 16, .sp_is_least = stepper->arch->id == ARCH_AARCH64};
    bool is_copied = read_stack(stepper, frame->fp, 8, &caller->fp) &&
                     read_stack(stepper, frame->fp + 8, 8, &caller->pc);
    return is_copied ? STEP_DONE : STEP_OFF_THE_COPY;
}

enum step_result stepper_step(struct stepper *stepper, const struct cfi_rule *rule)
{
    struct step_frame *caller = &stepper->frames[stepper->depth + 1];
    enum step_result result = rule->kind == CFI_STEP ? step_by_rule(stepper, rule, caller)
                                                     : step_by_frame_pointer(stepper, rule, caller);
    stepper->depth += result == STEP_DONE;
    return result;
}

/* A rule that counts from the stack pointer shows that the frame pointer was saved, but not that
 * it has been set. */
static bool has_set_frame_pointer(const struct stepper *stepper, const struct cfi_rule *rule)
{
    const struct step_frame *frame = &stepper->frames[stepper->depth];
    if (!rule->has_frame_pointer)
        return false;
    if (rule->is_signal_return || rule->cfa.kind != CFI_REGISTER ||
        rule->cfa.base != stepper->arch->sp || rule->fp->kind != CFI_SAVED ||
        !stepper->stack_start || frame->sp_is_least)
        return true;
    return frame->sp + (uint64_t)rule->cfa.offset + (uint64_t)rule->fp->offset == frame->fp;
}

bool stepper_find_in_chain(const struct stepper *stepper, const struct cfi_rule *rule, size_t limit,
                           size_t *links)
{
    if (rule->kind != CFI_UNKNOWN && !has_set_frame_pointer(stepper, rule))
        return false;
    uint64_t fp = stepper->frames[0].fp;
    for (*links = 0; *links < limit; ++*links) {
        if (fp == stepper->frames[stepper->depth].fp)
            return true;
        if (!read_stack(stepper, fp, 8, &fp))
            break;
    }
    return false;
}

void stepper_start(struct stepper *stepper, const struct cfi_arch *arch,
                   const struct sample_record *sample, uint64_t register_mask, run_addr pc)
{
    stepper->arch = arch;
    stepper->registers = sample->regs;
    stepper->register_mask = register_mask;
    stepper->depth = 0;
    struct step_frame *leaf = &stepper->frames[0];
    *leaf = (struct step_frame){.pc = pc.v};
    stepper_sampled_register(stepper, arch->pc, &leaf->pc);
    stepper_sampled_register(stepper, arch->fp, &leaf->fp);
    stepper->stack =
        stepper_sampled_register(stepper, arch->sp, &leaf->sp) ? sample->stack : (struct bytes){0};
    stepper->stack_start = leaf->sp;
}
