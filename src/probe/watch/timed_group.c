#include "probe/watch/timed_group.h"

#include "code/registers.h"
#include "probe/watch/trap_group.h"

/* The traps earn this share of the time, and save up no more than the first amount. */
#define EARNED_SHARE 0.03
#define SAVINGS (25.0 * NS_PER_MS)
#define WINDOW_COST (6.0 * NS_PER_MS)
/* A call may have been left unseen, so other calls' hits wait for it only until they cost this. */
#define DEBT_MAX (600.0 * NS_PER_MS)
#define STOP_COST_MAX (500 * NS_PER_US)

enum { OWNERS_KNOWN_MAX = 4096, INNER_HITS_TAKEN = 8, COSTS_AVERAGED = 16 };

static bool has_returned(const struct open_call *call, const struct call_step *exit)
{
    return call && call->hit && exit && exit->role != ROLE_TAIL_CALL;
}

static void tell_reader(struct trap_group *group, const struct open_call *call, uint64_t time,
                        struct call_news news)
{
    news.event = group->watch->event;
    news.returns_to = call->returns_to;
    if (group->watch->marks_samples)
        record_queue_push(group->queue,
                          &(struct record){RECORD_CALL, .time = time, .pid = call->pid,
                                           .tid = call->tid, .call = news},
                          NULL);
}

static void begin_call(void *context, const struct open_call *call)
{
    tell_reader(context, call, call->began, (struct call_news){CALL_BEGAN, .trap = call->ip});
}

static void give_hit(struct trap_group *group, struct hit **hit, struct record record)
{
    (*hit)->is_sampled = group->status.bursts;
    trap_group_give(group, *hit, &record);
    *hit = NULL;
}

/* Only an owner's first hit can end a call that was under way. */
static bool is_first_of(struct call_timer *timer, uint64_t owner)
{
    return timer->owners.count < OWNERS_KNOWN_MAX && set_add(&timer->owners, owner);
}

/* A window after the first always opens on calls that are under way. */
static void count_unfinished(struct trap_group *group, const struct open_call *call,
                             const struct call_step *exit)
{
    if (call && call->hit)
        tell_reader(group, call, group->last_hit, (struct call_news){.kind = CALL_LEFT});
    else if (group->status.bursts || group->timer.closed || !exit ||
             !is_first_of(&group->timer, exit->owner))
        return;
    call_tally_add_unfinished(group->watch->tally, exit && exit->role == ROLE_TAIL_CALL);
}

static void count_call(struct trap_group *group, struct open_call *call,
                       const struct call_step *exit, uint64_t overhead)
{
    struct hit *hit = call->hit;
    bool is_slow = call_tally_add(group->watch->tally, hit->duration, overhead,
                                  hit_value_count(hit) ? hit->values : NULL);
    tell_reader(group, call, exit->record->time,
                (struct call_news){CALL_RETURNED, hit->duration, is_slow, .trap = exit->ip});
    if (is_slow)
        give_hit(group, &call->hit, call->entry->record);
}

/* Moves what only the entry and the clock know into the hit of a return. */
static void complete_hit(struct hit *hit, struct hit *entry, bool has_duration)
{
    for (size_t i = 0; i < hit->probe->values.count; i++) {
        enum value_moment moment = hit->probe->values.items[i].moment;
        if (moment == MOMENT_DURATION && has_duration) {
            hit->values[i].bits = entry->duration;
            hit->values[i].missing = NULL;
        } else if (moment == MOMENT_ENTRY) {
            struct value lacking = hit->values[i];
            hit->values[i] = entry->values[i];
            entry->values[i] = lacking;
        }
    }
}

static void end_call(void *context, struct open_call *call, struct call_step *exit,
                     uint64_t overhead)
{
    struct trap_group *group = context;
    struct call_timer *timer = &group->timer;
    bool is_whole = has_returned(call, exit);
    if (is_whole) {
        uint64_t between = exit->record->time - MIN(exit->record->time, call->began);
        call->hit->duration = between - MIN(between, overhead);
        timer->stop_cost = (timer->stop_cost * (COSTS_AVERAGED - 1) +
                            MIN(overhead / MAX(call->inner_hits, 1), STOP_COST_MAX)) /
                           COSTS_AVERAGED;
    }
    if (group->watch->tally && is_whole) {
        count_call(group, call, exit, overhead);
    } else if (group->watch->tally) {
        count_unfinished(group, call, exit);
    } else if (exit && ((call && call->hit) || (!timer->closed && !group->status.bursts))) {
        if (call && call->hit)
            complete_hit(exit->hit, call->hit, is_whole);
        give_hit(group, &exit->hit, *exit->record);
    }
}

void timed_group_open(struct trap_group *group)
{
    struct call_timer *timer = &group->timer;
    const struct trap_set *set = group->set;
    const struct probe *probe = set->traps.items->probe;
    uint64_t now = clock_now();
    if (!timer->first_opened) {
        timer->first_opened = timer->refilled = now;
        timer->allowance = SAVINGS;
        timer->stop_cost = set->backend->hit_cost;
    }
    timer->opened = now;
    timer->closed = 0;
    timer->pairing =
        (struct pairing){{.takes_inner = probe->timing == TIMING_RETURNS,
                          .keeps_entries = probe->timing == TIMING_CALLS,
                          .overhead = set->costs.between,
                          .context = group,
                          .end = end_call,
                          .begin = begin_call},
                         .watches_returns = backend_watches_returns(set->backend, probe)};
}

static void spend(struct call_timer *timer, uint64_t time, uint64_t cost)
{
    uint64_t passed = time - MIN(time, timer->refilled);
    timer->refilled += passed;
    timer->allowance =
        fmin(timer->allowance + EARNED_SHARE * (double)passed, SAVINGS) - (double)cost;
}

static void close_window(struct call_timer *timer, uint64_t time)
{
    if (timer->opened && !timer->closed)
        timer->timed += (timer->closed = MAX(time, timer->opened)) - timer->opened;
    timer->pairing.is_closed = true;
}

static uint64_t usual_cost(const struct trap_group *group)
{
    const struct trap_costs *costs = &group->set->costs;
    return (costs->entry + costs->exit) / 2 ?: group->timer.stop_cost;
}

uint64_t timed_group_close(struct trap_group *group, uint64_t unread, uint64_t cost)
{
    struct call_timer *timer = &group->timer;
    uint64_t now = clock_now();
    close_window(timer, now);
    pairing_forget_all(&timer->pairing);
    index_map_free(&timer->owners);
    spend(timer, now, cost + unread * usual_cost(group));
    timed_group_publish(group);
    /* At random, so that windows do not fall in step with a cycle of the program's. */
    double wanted = WINDOW_COST * (1 + (double)(hash_mix(now, 0) % 100) / 100);
    return now + (uint64_t)(fmax(wanted - timer->allowance, WINDOW_COST) / EARNED_SHARE);
}

/* 0 if it is not known. */
static uint64_t read_return_address(const struct sample_record *sample,
                                    const struct call_site *site, uint64_t at)
{
    enum { LINK_REGISTER = 30 };
    uint64_t address = 0;
    if (ARCH_HOST == ARCH_AARCH64 && (site->is_first_instruction || site->role == ROLE_TAIL_CALL))
        sampled_register(sample->regs, LINK_REGISTER, &address);
    else if (ARCH_HOST != ARCH_AARCH64 && at < sample->stack.size && sample->stack.size - at >= 8)
        address = word_at(sample->stack.data + at, 0);
    return address;
}

/* Go keeps the running goroutine in a register. */
static bool place_in_goroutine(struct call_step *step)
{
    enum { X86_R14 = 14, AARCH64_X28 = 28 };
    const struct value *top = &step->hit->values[hit_value_count(step->hit)];
    step->frame -= top->bits;
    /* A thread's stops are not those of one goroutine. This one has lasted at least until now. */
    step->hold = step->held ? clock_now() - step->record->time : 0;
    step->held = 0;
    return !top->missing &&
           sampled_register(step->record->sample.regs,
                            ARCH_HOST == ARCH_AARCH64 ? AARCH64_X28 : X86_R14, &step->owner);
}

/* False if the sample lacks what it takes. */
static bool make_step(const struct trap_group *group, const struct trap *trap,
                      struct call_step *step)
{
    const struct sample_record *sample = &step->record->sample;
    const struct probe_site *site = step->hit->site;
    const struct call_site *call = &site->call;
    if (!sampled_register(sample->regs, call->frame_register, &step->frame) ||
        !sampled_register(sample->regs, register_set_of(ARCH_HOST)->stack_pointer, &step->stack))
        return false;
    step->role = trap->is_at_return ? ROLE_UNTIMED : call->role;
    step->owner = (uint64_t)step->record->tid;
    step->frame += call->frame_offset;
    step->held = trap->held;
    step->ip = sample->ip.v;
    step->returns_to = read_return_address(sample, call, step->frame - 8 - step->stack);
    const struct trap_costs *costs = &group->set->costs;
    step->cost = call->role == ROLE_ENTRY ? costs->entry
                 : call->role == ROLE_RETURN || call->role == ROLE_LANDING
                     ? costs->exit
                     : MIN(costs->entry, costs->exit);
    uint64_t caller = step->returns_to - (step->ip - site->address.v);
    step->is_recursive = caller > call->code.start.v && caller < call->code.end.v;
    step->will_land = call->role == ROLE_TAIL_CALL &&
                      vec_any(other, &trap->probe->sites,
                              other->call.role == ROLE_LANDING && other->address.v == caller);
    return !trap->probe->has_goroutines || place_in_goroutine(step);
}

static bool may_stay_armed(struct trap_group *group)
{
    struct call_timer *timer = &group->timer;
    if (group->watch->all_hits || (timer->allowance >= 0 && !timer->closed))
        return true;
    close_window(timer, group->last_hit);
    return timer->pairing.stacks.count && timer->allowance > -DEBT_MAX;
}

bool timed_group_take(struct trap_group *group, struct trap *trap, const struct record *record)
{
    struct call_timer *timer = &group->timer;
    struct call_step step = {.record = record};
    group->hits_since_armed++;
    group->last_hit = MAX(group->last_hit, record->time);
    spend(timer, record->time, usual_cost(group));
    /* Until all the traps were armed, an exit could be missed. */
    if (group->rests_until || record->time < timer->opened)
        return true;
    step.hit = trap->backend->decode(trap, record);
    if (step.hit && make_step(group, trap, &step)) {
        if (step.role == ROLE_ENTRY && !group->status.bursts)
            is_first_of(timer, step.owner);
        pairing_take(&timer->pairing, &step);
    } else {
        pairing_forget(&timer->pairing, (uint64_t)record->tid);
        if (step.hit)
            hit_free(step.hit);
    }
    if (timer->pairing.watches_returns) {
        const struct open_call *call = pairing_innermost(&timer->pairing, (uint64_t)record->tid);
        trap->backend->watch_return(trap, record->tid, call ? call->frame - 8 : 0,
                                    call && group->watch->tally &&
                                        call->inner_hits >= INNER_HITS_TAKEN);
    }
    return may_stay_armed(group);
}

bool timed_group_follow(struct trap_group *group, const struct record *record)
{
    if (record->kind == RECORD_LOST)
        pairing_forget_all(&group->timer.pairing);
    else if (record->kind == RECORD_EXIT || (record->kind == RECORD_COMM && record->comm.is_exec))
        pairing_forget(&group->timer.pairing, (uint64_t)record->tid);
    return group->rests_until || may_stay_armed(group);
}

void timed_group_publish(struct trap_group *group)
{
    const struct call_timer *timer = &group->timer;
    uint64_t now = clock_now();
    group->status.is_sampled = group->status.bursts;
    group->status.rate = -1;
    if (group->watch->tally && timer->first_opened)
        call_tally_cover(
            group->watch->tally,
            (struct call_coverage){timer->timed + (timer->closed ? 0 : now - timer->opened),
                                   now - timer->first_opened, group->status.bursts});
}
