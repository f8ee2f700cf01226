#include "probe/watch/trap_group.h"

#include <errno.h>

#include "base/clock.h"

enum {
    HIT_COST_NS = 10000, /* a generous guess */
    BURST_SPREAD = 4,    /* on a busy machine the traps are spread over more time than they cost */
};

/* An arming that lasts this long within its budget is no burst. */
#define CALM_NS (50 * NS_PER_MS)

struct error *trap_group_prepare(struct trap_group *group, const struct scope *scope)
{
    const struct backend *backend = group->watch->backend;
    vec_each (probe, &group->watch->probes) {
        struct trap *trap =
            vec_push(&group->traps, (struct trap){.backend = backend, .probe = *probe});
        struct error *error = backend->prepare ? backend->prepare(trap, scope) : NULL;
        if (error)
            return error_wrap(error, "cannot arm %s", (*probe)->name);
    }
    return NULL;
}

void trap_group_release(struct trap_group *group)
{
    vec_each (trap, &group->traps) {
        if (trap->backend->release)
            trap->backend->release(trap);
        vec_free(&trap->triggers);
    }
    vec_free(&group->traps);
}

static void report_burst(struct trap_group *group, uint64_t start, uint64_t end)
{
    record_queue_push(group->queue, &(struct record){.kind = RECORD_BURST, .burst = {start, end}},
                      NULL);
}

static void close_burst(struct trap_group *group, uint64_t end)
{
    if (group->open_burst)
        report_burst(group, group->open_burst, end);
    group->open_burst = 0;
}

/* The traps are enabled together, so that no site or thread gets a head start on the budget. */
struct error *trap_group_arm(struct trap_group *group, bool on_exec)
{
    struct error *error = NULL;
    group->armed_at = clock_now();
    group->rests_until = group->hits_since_armed = 0;
    /* The reader may see a burst's samples long before our thread gets a CPU to end it. */
    if (!group->open_burst)
        report_burst(group, group->open_burst = group->armed_at, BURST_OPEN);
    vec_each (trap, &group->traps)
        if (!error && (error = trap->backend->arm(trap, on_exec)))
            error_wrap(error, "cannot arm %s", trap->probe->name);
    vec_each (trap, &group->traps)
        if (!on_exec)
            trap->backend->enable(trap, true);
    group->arming_took = clock_now() - group->armed_at;
    return error;
}

/* It is no news that the target has ended. */
static void arm_or_warn(struct trap_group *group)
{
    struct error *error = trap_group_arm(group, false);
    if (error && error->code != ESRCH)
        trap_host_warn(group->traps.items[0].host, error);
    else
        error_free(error);
}

static uint64_t disarm(struct trap_group *group)
{
    uint64_t trapped = 0;
    vec_each (trap, &group->traps)
        trapped += trap->backend->disarm(trap);
    return trapped;
}

void trap_group_rest(struct trap_group *group)
{
    if (group->rests_until)
        return;
    uint64_t began = clock_now(), trapped = disarm(group);
    uint64_t now = clock_now(), unread = trapped - MIN(trapped, group->hits_since_armed);
    uint64_t cost = (unread + BUDGET_SAVINGS) * HIT_COST_NS + group->arming_took;
    /* Closing a kprobe is slow, but the slow part comes after the trap is gone. */
    cost = MIN(cost, began - group->armed_at) +
           (group->traps.items[0].probe->is_kernel ? 0 : now - began);
    group->rests_until = budget_rest(&group->budget, now, cost);
    group->status.burst_end = now;
    if (!group->open_burst)
        report_burst(group, now - MIN(BURST_SPREAD * cost, now - group->armed_at), now + NS_PER_MS);
    close_burst(group, now + NS_PER_MS);
}

void trap_group_disarm(struct trap_group *group)
{
    disarm(group);
    close_burst(group, clock_now());
}

void trap_group_follow(struct trap_group *group, const struct mapping *mapping)
{
    bool is_new = false;
    vec_each (trap, &group->traps)
        is_new |= trap->backend->follow && trap->backend->follow(trap, mapping);
    if (!is_new || !group->armed_at)
        return;
    trap_host_warn(group->traps.items[0].host,
                   error_new("%s was loaded after arming, so its first hits may be missing; "
                             "run with sudo to get them all",
                             mapping->object->name));
    if (!group->rests_until)
        arm_or_warn(group);
}

uint64_t trap_group_tend(struct trap_group *group, uint64_t time)
{
    if (group->rests_until && group->rests_until <= clock_now()) {
        arm_or_warn(group);
        budget_begin_burst(&group->budget, clock_now());
    }
    if (group->rests_until)
        return group->rests_until;
    budget_refill(&group->budget, time);
    if (time >= group->armed_at + CALM_NS)
        close_burst(group, group->open_burst);
    return group->open_burst ? group->armed_at + CALM_NS : UINT64_MAX;
}

bool trap_group_take(struct trap_group *group, struct trap *trap, struct record *record)
{
    const struct trigger *trigger = &trap->triggers.items[record->event % (1 << TRIGGER_BITS)];
    struct hit *hit = trap->backend->decode(trap, trigger, record);
    group->hits_since_armed++;
    if (!hit)
        return true;
    bool may_go_on = !group->has_budget || budget_spend(&group->budget, record->time),
         had_room = true;
    hit->is_sampled = group->budget.is_sampling;
    group->status.hits++;
    if (!group->watch->condition || condition_passes(group->watch->condition, hit)) {
        group->status.passed++;
        record->event = group->watch->event;
        record->sample.period = 1;
        record->sample.attachment = &hit->attachment;
        had_room = record_queue_push(group->queue, record, &trap->host->attr);
    } else {
        hit_free(hit);
    }
    if (!may_go_on)
        trap_group_rest(group);
    return had_room;
}

uint64_t trap_group_count_lost(const struct trap_group *group)
{
    uint64_t lost = 0;
    vec_each (trap, &group->traps)
        lost += trap->backend->count_lost(trap);
    return lost;
}

void trap_group_publish(struct trap_group *group, uint64_t elapsed)
{
    struct watch_status *status = &group->status;
    double kept = group->budget.is_sampling ? 0 : decay_after(elapsed);
    group->recent_hits *= kept;
    group->recent_seconds *= kept;
    if (!group->budget.is_sampling && !status->is_sampled) {
        group->recent_hits += (double)(status->hits - group->published.hits);
        group->recent_seconds += (double)elapsed / NS_PER_SECOND;
    }
    status->bursts = group->budget.bursts;
    status->is_sampled = group->budget.is_sampling;
    status->rate = group->recent_seconds > 0.5 ? group->recent_hits / group->recent_seconds : -1;
    group->published = *status;
}
