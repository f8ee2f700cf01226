#include "probe/watch/trap_group.h"

#include "capture/clocks.h"

enum {
    BURST_SPREAD = 4, /* on a busy machine the traps are spread over more time than they cost */
    LATE_FACTOR = 4,
    WAKING_FACTOR = 8, /* a hit costs so much more where an idle virtual CPU is slow to wake */
    /* See `run_start` in struct watch_status. */
    RUN_HITS_KEPT = 8,
    RUN_BURSTS = 4,
};

/* An arming that lasts this long within its budget is no burst. */
#define CALM_NS (50 * NS_PER_MS)
/* How long arming itself may take to reach a thread. */
#define ARMING_LAG (150 * NS_PER_US)
#define RUN_PATIENCE (150 * NS_PER_MS)

struct error *trap_group_prepare(struct trap_group *group, struct trap_set *set,
                                 const struct scope *scope)
{
    const struct backend *backend = set->backend;
    const probe_vec *probes = &group->watch->probes;
    while (set->traps.count < probes->count) {
        const struct probe *probe = probes->items[set->traps.count];
        struct trap *trap = vec_push(&set->traps, {.backend = backend,
                                                   .probe = probe,
                                                   .host = group->host,
                                                   .has_budget = !group->watch->all_hits});
        struct error *error = backend->prepare ? backend->prepare(trap, scope) : NULL;
        if (!error && probe->timing && backend->measure)
            error = backend->measure(trap, &set->costs);
        if (error)
            return error_wrap(error, "cannot arm %s", probe->name);
    }
    return NULL;
}

void trap_group_release(struct trap_group *group)
{
    for (struct trap_set *set = group->sets; set < group->sets + BACKEND_COUNT; set++) {
        vec_each (trap, &set->traps) {
            if (trap->backend->release)
                trap->backend->release(trap);
            vec_free(&trap->triggers);
        }
        vec_free(&set->traps);
    }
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

static void set_mode(struct trap_group *group, enum trap_mode mode)
{
    group->mode = mode;
    vec_each (trap, &group->set->traps)
        trap->backend->set_mode(trap, mode);
}

static bool has_short_bursts(const struct trap_group *group)
{
    return group->budget.is_sampling && group->set->backend->is_quick;
}

static bool times_calls(const struct trap_group *group)
{
    return group->watch->probes.items[0]->timing;
}

/* Only a goroutine's call can end on a thread that was left unarmed. */
static void open_window(struct trap_group *group)
{
    bool is_burst = group->status.bursts && !group->watch->probes.items[0]->has_goroutines;
    bool was_open = group->mode != TRAP_RESTING;
    set_mode(group, is_burst ? TRAP_BURST : TRAP_ARMED);
    if (!was_open)
        timed_group_open(group);
}

/* The traps are enabled together, so that no site or thread gets a head start on the budget. */
struct error *trap_group_arm(struct trap_group *group)
{
    struct error *error = NULL;
    uint64_t began = clock_thread_time();
    bool rests = group->rests_until;
    if (!rests) {
        group->armed_at = clock_now();
        group->hits_since_armed = group->first_wait = 0;
    }
    /* The reader may see a burst's samples long before our thread gets a CPU to end it. */
    if (!rests && !group->open_burst && !has_short_bursts(group) && !times_calls(group))
        report_burst(group, group->open_burst = group->armed_at, BURST_OPEN);
    vec_each (trap, &group->set->traps)
        if (!error && (!rests || trap->backend->is_quick) && (error = trap->backend->arm(trap)))
            error_wrap(error, "cannot arm %s", trap->probe->name);
    if (!rests && times_calls(group))
        open_window(group);
    else if (!rests)
        set_mode(group, group->budget.is_sampling ? TRAP_BURST : TRAP_ARMED);
    group->arming_took = clock_thread_time() - began;
    group->status.backend = group->set->backend;
    return error;
}

static uint64_t disarm(struct trap_group *group)
{
    uint64_t trapped = 0;
    vec_each (trap, &group->set->traps)
        trapped += trap->backend->disarm(trap);
    group->mode = TRAP_RESTING;
    group->lost_seen = 0;
    return trapped;
}

static void rest_long(struct trap_group *group)
{
    uint64_t began = clock_now(), trapped = disarm(group);
    uint64_t now = clock_now(), unread = trapped - MIN(trapped, group->hits_since_armed);
    uint64_t cost = (unread + BUDGET_SAVINGS) * group->set->backend->hit_cost + group->arming_took;
    /* Closing a kprobe is slow, but the slow part comes after the trap is gone. */
    cost = MIN(cost, began - group->armed_at) +
           (group->watch->probes.items[0]->is_kernel ? 0 : now - began);
    group->rests_until = budget_rest(&group->budget, now, cost);
    if (!group->open_burst)
        report_burst(group, now - MIN(BURST_SPREAD * cost, now - group->armed_at), now + NS_PER_MS);
    close_burst(group, now + NS_PER_MS);
}

/* The hits that come before the trap is out are paid for with the next burst. */
static void rest_briefly(struct trap_group *group)
{
    const struct backend *backend = group->set->backend;
    set_mode(group, TRAP_RESTING);
    uint64_t now = clock_now();
    uint64_t last = MIN(now - MIN(now, group->last_hit), WAKING_FACTOR * backend->hit_cost);
    group->rests_until =
        budget_rest_briefly(&group->budget, now, group->unpaid + last + group->arming_took);
    uint64_t hits = MIN(group->hits_since_armed, BUDGET_SAVINGS) + 1;
    uint64_t start = MAX(group->last_hit - hits * backend->hit_cost, group->armed_at);
    if (!group->open_burst && group->last_hit >= group->armed_at)
        report_burst(group, start, now + backend->hit_cost);
    close_burst(group, now);
}

static void rest_between_windows(struct trap_group *group)
{
    uint64_t began = clock_thread_time(), trapped = 0;
    if (group->set->backend->is_quick)
        set_mode(group, TRAP_RESTING);
    else
        trapped = disarm(group);
    group->status.bursts++;
    group->rests_until = timed_group_close(group, trapped - MIN(trapped, group->hits_since_armed),
                                           group->arming_took + clock_thread_time() - began);
}

/* The latest hits have mostly been paid for from the savings. */
static bool is_in_run(const struct trap_group *group)
{
    return !group->budget.is_sampling && !group->watch->condition &&
           group->run_hits >= RUN_HITS_KEPT &&
           2 * (BUDGET_SAVINGS - group->budget.allowance) > (double)group->run_hits;
}

/* At the end of a burst. See `run_start` in struct watch_status. */
static void judge_run(struct trap_group *group)
{
    struct watch_status *status = &group->status;
    if (!group->budget.is_sampling) {
        group->run_end = is_in_run(group) && group->budget.allowance < 1 ? group->last_hit : 0;
        group->run_bursts = 0;
    } else if (group->run_end && group->last_hit < status->run_judged &&
               ++group->run_bursts == RUN_BURSTS) {
        status->run_start = group->run_start;
        status->run_end = group->run_end;
        status->run_judged = 0;
        group->burst_weights = group->burst_squares = 0;
    }
}

void trap_group_rest(struct trap_group *group)
{
    if (group->rests_until)
        return;
    if (times_calls(group))
        return rest_between_windows(group);
    judge_run(group);
    double weight = (double)MIN(group->hits_since_armed, BUDGET_SAVINGS);
    group->status.bursts += group->hits_since_armed || !group->status.bursts;
    group->burst_weights += weight;
    group->burst_squares += weight * weight;
    if (group->set->backend->is_quick)
        rest_briefly(group);
    else
        rest_long(group);
    group->unpaid = 0;
    group->status.burst_end = clock_now();
}

void trap_group_halt(struct trap_group *group)
{
    set_mode(group, TRAP_RESTING);
}

void trap_group_disarm(struct trap_group *group)
{
    disarm(group);
    close_burst(group, clock_now());
    if (times_calls(group))
        timed_group_close(group, 0, 0);
    group->set = NULL;
}

bool trap_group_follow(struct trap_group *group, const struct mapping *mapping)
{
    bool is_new = false;
    vec_each (trap, &group->set->traps)
        is_new |= trap->backend->follow && trap->backend->follow(trap, mapping);
    return is_new;
}

uint64_t trap_group_tend(struct trap_group *group, uint64_t time)
{
    if (group->rests_until && group->rests_until <= clock_now()) {
        group->rests_until = 0;
        trap_host_warn(group->host, trap_group_arm(group));
        budget_begin_burst(&group->budget, clock_now(), group->set->backend->burst_hits);
    }
    if (group->rests_until || times_calls(group))
        return group->rests_until ?: UINT64_MAX;
    budget_refill(&group->budget, time);
    if (group->mode == TRAP_BURST && !group->budget.is_sampling)
        set_mode(group, TRAP_ARMED);
    if (time >= group->armed_at + CALM_NS)
        close_burst(group, group->open_burst);
    return group->open_burst ? group->armed_at + CALM_NS : UINT64_MAX;
}

/* Returns whether the burst may go on. */
static bool spend(struct trap_group *group, uint64_t time, uint64_t delay)
{
    bool may_go_on = budget_spend(&group->budget, time, delay);
    group->run_hits = group->budget.allowance >= BUDGET_SAVINGS - 1 ? 1 : group->run_hits + 1;
    if (group->run_hits == RUN_HITS_KEPT && !group->budget.is_sampling)
        group->run_start = time;
    if (is_in_run(group))
        group->status.run_judged = time + RUN_PATIENCE;
    group->is_hot |= !may_go_on;
    return may_go_on;
}

/* A short burst stands for the moment of its arming. If the line was idle then, the first hits
 * after the pause would get all of its time, so the burst is given up. The next hit tells that from
 * a line that is merely slow. Returns whether this hit is to be taken. */
static bool is_timely(struct trap_group *group, uint64_t time, uint64_t gap)
{
    if (time < group->armed_at)
        return false;
    if (group->hits_since_armed || budget_earns(&group->budget, time))
        return true;
    if (!group->first_wait) {
        uint64_t wait = time - MIN(time, group->armed_at + group->arming_took);
        group->first_wait =
            wait > ARMING_LAG + LATE_FACTOR * group->set->backend->hit_cost ? wait : 0;
        return !group->first_wait;
    }
    if (LATE_FACTOR * gap < group->first_wait)
        trap_group_rest(group);
    return !group->rests_until;
}

void trap_group_give(struct trap_group *group, struct hit *hit, struct record *record)
{
    group->status.hits++;
    if (group->watch->condition && !condition_passes(group->watch->condition, hit))
        return hit_free(hit);
    group->status.passed++;
    record->event = group->watch->event;
    record->sample.period = 1;
    record->sample.attachment = &hit->attachment;
    group->status.lost += !record_queue_push(group->queue, record, &group->host->attr);
}

void trap_group_hear(struct trap_group *group, const struct record *record)
{
    if (times_calls(group) && !timed_group_follow(group, record))
        trap_group_rest(group);
}

void trap_group_take(struct trap_group *group, struct trap *trap, struct record *record)
{
    if (times_calls(group)) {
        if (!timed_group_take(group, trap, record))
            trap_group_rest(group);
        return;
    }
    /* A hit cannot have cost more than the time since the one before, or since the arming. */
    uint64_t gap = record->time - MIN(record->time, group->last_hit);
    uint64_t since_armed = record->time - MIN(record->time, group->armed_at);
    group->unpaid += MIN(MIN(gap, since_armed ?: gap), WAKING_FACTOR * trap->backend->hit_cost);
    group->last_hit += gap;
    if (group->rests_until || (has_short_bursts(group) && !is_timely(group, record->time, gap)))
        return;
    struct hit *hit = trap->backend->decode(trap, record);
    group->hits_since_armed++;
    group->recent_delay +=
        (double)MIN(gap, MAX(BURST_SPREAD * trap->backend->hit_cost, trap->delay));
    if (!hit)
        return;
    bool may_go_on = group->watch->all_hits || spend(group, record->time, MIN(trap->delay, gap));
    hit->is_sampled = group->budget.is_sampling || group->status.takes_turns;
    trap_group_give(group, hit, record);
    if (!may_go_on)
        trap_group_rest(group);
}

void trap_group_count_lost(struct trap_group *group)
{
    uint64_t lost = 0;
    vec_each (trap, &group->set->traps)
        lost += trap->backend->count_lost(trap);
    uint64_t more = lost - MIN(lost, group->lost_seen);
    group->lost_seen = lost;
    if (group->watch->all_hits)
        group->status.lost += more;
    else if (more)
        trap_group_rest(group);
}

void trap_group_publish(struct trap_group *group, uint64_t elapsed)
{
    struct watch_status *status = &group->status;
    double decay = decay_after(elapsed), kept = group->budget.is_sampling ? 0 : decay;
    group->recent_hits *= kept;
    group->recent_seconds *= kept;
    group->recent_delay *= kept;
    if (!group->budget.is_sampling && !status->is_sampled) {
        group->recent_hits += (double)(status->hits - group->published.hits);
        group->recent_seconds += (double)elapsed / NS_PER_SECOND;
    }
    group->burst_weights *= decay;
    group->burst_squares *= decay * decay;
    /* The hits of one burst may all be alike, so it is the bursts that are counted. */
    status->margin =
        group->burst_squares > 0 ? sqrt(group->burst_squares) / group->burst_weights : 1;
    status->is_sampled = group->budget.is_sampling;
    bool is_measured = group->recent_seconds > 0.5 && !status->takes_turns;
    status->rate = is_measured ? group->recent_hits / group->recent_seconds : -1;
    status->cost =
        is_measured ? fmin(group->recent_delay / NS_PER_SECOND / group->recent_seconds, 1) : 0;
    if (times_calls(group))
        timed_group_publish(group);
    group->published = *status;
}
