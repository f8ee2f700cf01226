#include "probe/calls/pairing.h"

/* Calls past these are not timed. */
enum { DEPTH_MAX = 4096, OWNERS_MAX = 16384 };

static void pop(struct pairing *pairing, struct call_stack *stack, struct call_step *exit)
{
    struct open_call *call = &stack->calls.items[--stack->calls.count];
    uint64_t inside = stack->delay - call->delay;
    pairing->options.end(pairing->options.context, call, exit,
                         inside - MIN(inside, call->cost) + pairing->options.overhead);
    if (call->hit)
        hit_free(call->hit);
    free(call->entry);
}

/* Whether the step's copy of the stack shows that something else has taken the call's place. */
static bool is_overwritten(const struct open_call *call, const struct call_step *step)
{
    struct bytes copy = step->record->sample.stack;
    uint64_t at = call->frame - sizeof call->returns_to - step->stack;
    return ARCH_HOST != ARCH_AARCH64 && call->returns_to && !step->hit->probe->has_goroutines &&
           at < copy.size && copy.size - at >= sizeof call->returns_to &&
           word_at(copy.data + at, 0) != call->returns_to;
}

/* An exception or a longjmp() has left the calls whose frames are gone. */
static void drop_left(struct pairing *pairing, struct call_stack *stack,
                      const struct call_step *step)
{
    while (stack->calls.count && (vec_last(&stack->calls).frame < step->frame ||
                                  is_overwritten(&vec_last(&stack->calls), step)))
        pop(pairing, stack, NULL);
}

static uint64_t hash_registers(const struct call_step *step)
{
    struct words regs = step->record->sample.regs;
    return hash_bytes(regs.data, 8 * regs.count);
}

/* A goroutine that is preempted on a breakpoint stops there again. */
static bool is_stopped_again(const struct open_call *call, const struct call_step *step)
{
    return step->hit->probe->has_goroutines && call->inner_hits == 1 &&
           call->registers == hash_registers(step);
}

static struct open_call *push(struct call_stack *stack, const struct call_step *step)
{
    return vec_push(&stack->calls, {step->frame, step->returns_to, step->record->time,
                                    step->record->pid, step->record->tid, stack->delay, step->cost,
                                    .ip = step->ip, .registers = hash_registers(step)});
}

static bool may_push(const struct pairing *pairing, const struct call_stack *stack)
{
    return !pairing->is_closed && pairing->stacks.count <= OWNERS_MAX &&
           stack->calls.count < (pairing->options.takes_inner ? DEPTH_MAX : 1);
}

/* `same` is the open call that has the step's frame, or NULL. */
static void enter(struct pairing *pairing, struct call_stack *stack, struct open_call *same,
                  struct call_step *step)
{
    /* A new call in the frame would have written its return address. */
    if (same && (same->may_reenter || pairing->watches_returns)) {
        same->may_reenter = false;
        return;
    }
    if (same && same->hit && is_stopped_again(same, step)) {
        hit_free(same->hit);
        same->hit = NULL;
    }
    if (same)
        pop(pairing, stack, NULL);
    if (!may_push(pairing, stack) || (step->is_recursive && !pairing->options.takes_inner))
        return;
    struct open_call *call = push(stack, step);
    call->hit = step->hit;
    step->hit = NULL;
    if (pairing->options.keeps_entries)
        call->entry = sample_keep(step->record);
    pairing->options.begin(pairing->options.context, call);
}

static void leave(struct pairing *pairing, struct call_stack *stack, const struct open_call *same,
                  struct call_step *step)
{
    if (same)
        pop(pairing, stack, step);
    else if (step->role != ROLE_LANDING && (!stack->calls.count || pairing->options.takes_inner))
        pairing->options.end(pairing->options.context, NULL, step, 0);
}

/* A return reads the address, and so does an unwinder, from further down. */
static void judge_touch(struct pairing *pairing, struct call_stack *stack, struct call_step *step)
{
    const struct open_call *call = &vec_last(&stack->calls);
    step->role = ROLE_RETURN;
    if (step->stack == call->frame && step->ip == call->returns_to)
        pop(pairing, stack, step);
    else if (step->stack + sizeof call->returns_to >= call->frame || is_overwritten(call, step))
        pop(pairing, stack, NULL);
}

static void take_at_site(struct pairing *pairing, struct call_stack *stack, struct call_step *step)
{
    drop_left(pairing, stack, step);
    struct open_call *same = stack->calls.count && vec_last(&stack->calls).frame == step->frame
                                 ? &vec_last(&stack->calls)
                                 : NULL;
    if (step->role == ROLE_ENTRY) {
        enter(pairing, stack, same, step);
    } else if (step->role == ROLE_REENTRY) {
        /* Or else the entry would pass for the start of a call that is under way. */
        if (same || may_push(pairing, stack))
            (same ?: push(stack, step))->may_reenter = true;
    } else if (step->role == ROLE_TAIL_CALL && step->will_land) {
        if (same)
            same->may_reenter = false;
    } else {
        leave(pairing, stack, same, step);
    }
}

static void remove_if_empty(struct pairing *pairing, uint64_t owner, struct call_stack *stack)
{
    if (stack->calls.count)
        return;
    vec_free(&stack->calls);
    call_stacks_remove(&pairing->stacks, owner);
}

void pairing_take(struct pairing *pairing, struct call_step *step)
{
    struct call_stack *stack = call_stacks_insert(&pairing->stacks, step->owner, NULL);
    stack->delay = step->held ?: stack->delay;
    if (stack->calls.count)
        vec_last(&stack->calls).inner_hits++;
    if (step->role != ROLE_UNTIMED)
        take_at_site(pairing, stack, step);
    else if (stack->calls.count)
        judge_touch(pairing, stack, step);
    stack->delay += step->cost + step->hold;
    if (step->hit)
        hit_free(step->hit);
    remove_if_empty(pairing, step->owner, stack);
}

const struct open_call *pairing_innermost(const struct pairing *pairing, uint64_t owner)
{
    const struct call_stack *stack = call_stacks_find(&pairing->stacks, owner);
    return stack ? &vec_last(&stack->calls) : NULL;
}

static void empty(struct pairing *pairing, struct call_stack *stack)
{
    while (stack->calls.count)
        pop(pairing, stack, NULL);
    vec_free(&stack->calls);
}

void pairing_forget(struct pairing *pairing, uint64_t owner)
{
    struct call_stack *stack = call_stacks_find(&pairing->stacks, owner);
    if (stack)
        empty(pairing, stack);
    call_stacks_remove(&pairing->stacks, owner);
}

void pairing_forget_all(struct pairing *pairing)
{
    map_each (slot, &pairing->stacks)
        empty(pairing, &slot->value);
    call_stacks_free(&pairing->stacks);
}
