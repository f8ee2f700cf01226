/* Which sites each thread is armed for. Debug registers can be written only while their thread is
 * stopped, and a stop disturbs a thread that sleeps. So they are brought up to date at whatever
 * stop comes, and a sleeper is stopped for it only when a trap is armed for good or removed. */
#include <errno.h>

#include "base/clock.h"
#include "capture/ptrace/tracer/tracer.h"

#define TURN_NS (10 * NS_PER_MS)
#define WARM_ROUND_NS (2 * NS_PER_MS)
#define COLD_ROUND_NS (40 * NS_PER_MS)
#define REVIEW_NS (100 * NS_PER_MS)
#define USUAL_DELAY_NS (200 * NS_PER_US)
#define NAME_FRESH_NS (10 * NS_PER_MS)
/* Each stop at a system call spends this much from savings that time refills. */
#define CALL_STOP_PRICE (4 * NS_PER_MS)
#define CALL_SAVINGS (4 * NS_PER_SECOND)

enum { BARRED_STOPS = 32 };

struct register_plan {
    uint64_t addresses[DEBUG_REGISTERS];
    unsigned count;
    unsigned needed;    /* so many of the first are of sites that take hits now */
    unsigned wanted;    /* and the loader's follows those; the rest may as well stay */
    bool takes_turns;   /* there are more such sites */
    bool leaves_loader; /* out */
    bool is_short;
};

static const struct traced_site *site_of(const struct tracer *tracer,
                                         const struct placed_site *placed)
{
    return &tracer->sites.items[placed->index];
}

static bool is_active(const struct traced_site *site)
{
    return site->site.trap != LOADER_TRAP && site->mode != TRAP_RESTING;
}

/* The register that is armed with the address, or -1. */
static int find_armed(const struct thread_traps *traps, uint64_t address)
{
    for (int i = 0; i < DEBUG_REGISTERS; i++)
        if (traps->enabled >> i & 1 && traps->addresses[i] == address)
            return i;
    return -1;
}

/* Those of the `enabled` registers that watch a word. */
static unsigned words_among(const struct thread_traps *traps, unsigned enabled)
{
    unsigned words = 0;
    for (unsigned i = 0; i < DEBUG_REGISTERS; i++)
        words |= traps->addresses[i] & WATCHED_WORD ? 1U << i : 0;
    return words & enabled;
}

/* A bit for the register that has the address, if one does. */
static unsigned armed_bit(const struct thread_traps *traps, uint64_t address)
{
    int found = find_armed(traps, address);
    return found < 0 ? 0 : 1U << found;
}

static bool is_skipped(const struct thread_traps *traps, const struct traced_site *site)
{
    for (const struct return_watch *each = traps->returns; each < traps->returns + RETURN_WATCHES;
         each++)
        if (each->address && each->skips_sites && each->trap == site->site.trap)
            return true;
    return false;
}

/* Returns whether the plan has it then. */
static bool plan_add(struct register_plan *plan, unsigned room, uint64_t address)
{
    for (unsigned i = 0; i < plan->count; i++)
        if (plan->addresses[i] == address)
            return true;
    if (plan->count == room)
        return false;
    plan->addresses[plan->count++] = address;
    return true;
}

static struct register_plan make_plan(struct tracer *tracer, const struct traced_thread *thread)
{
    const struct traced_process *process = tracer_process(tracer, thread->pid);
    const struct thread_traps *traps = &thread->traps;
    unsigned room = MIN(tracer->registers, DEBUG_REGISTERS - traps->refused);
    struct register_plan plan = {0};
    for (size_t i = 0; i < RETURN_WATCHES; i++)
        if (traps->returns[i].address)
            plan_add(&plan, room, traps->returns[i].address | WATCHED_WORD);
    /* The turns vary, so that they do not fall in step with a cycle of the program's. */
    size_t count = process->placed.count, first = (uint32_t)hash_mix(tracer->now / TURN_NS, 0);
    for (size_t i = 0; i < count && !plan.takes_turns; i++) {
        const struct placed_site *placed = &process->placed.items[(first + i) % count];
        if (is_active(site_of(tracer, placed)) && !is_skipped(traps, site_of(tracer, placed)))
            plan.takes_turns = !plan_add(&plan, room, placed->address);
    }
    plan.needed = plan.count;
    vec_each (placed, &process->placed)
        if (site_of(tracer, placed)->site.trap == LOADER_TRAP)
            plan.leaves_loader |= !plan_add(&plan, room, placed->address);
    plan.wanted = plan.count;
    plan.is_short = plan.takes_turns;
    vec_each (placed, &process->placed)
        if (site_of(tracer, placed)->mode == TRAP_RESTING)
            plan.is_short |= placed->address == thread->hit_address ||
                             find_armed(traps, placed->address) < 0 ||
                             !plan_add(&plan, room, placed->address);
    return plan;
}

/* Whether the thread is not armed for one of the first `count` addresses. */
static bool lacks(const struct thread_traps *traps, const struct register_plan *plan,
                  unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        if (find_armed(traps, plan->addresses[i]) < 0)
            return true;
    return false;
}

/* Returns 0 or an errno. The kernel keeps a register for a thread once it has had an address, so
 * the lowest are used first. */
static int write_plan(pid_t tid, struct thread_traps *traps, const struct register_plan *plan)
{
    unsigned enabled = 0;
    int code = 0;
    for (unsigned i = 0; i < plan->count; i++)
        enabled |= armed_bit(traps, plan->addresses[i]);
    /* A register must be off to change its kind, which the kernel checks each address against. */
    if (enabled != traps->enabled && (words_among(traps, traps->enabled & ~enabled) ||
                                      (plan->count && plan->addresses[0] & WATCHED_WORD))) {
        tracee_enable_breakpoints(tid, enabled, words_among(traps, enabled));
        traps->enabled = enabled;
    }
    for (unsigned i = 0; i < plan->count; i++) {
        if (find_armed(traps, plan->addresses[i]) >= 0)
            continue;
        unsigned spare = (unsigned)__builtin_ctz(~enabled);
        if (traps->addresses[spare] != plan->addresses[i])
            code = tracee_set_breakpoint(tid, spare, plan->addresses[i] & ~WATCHED_WORD);
        if (code) {
            traps->refused = DEBUG_REGISTERS - spare;
            code = i < plan->needed ? code : 0;
            break;
        }
        traps->addresses[spare] = plan->addresses[i];
        enabled |= 1U << spare;
    }
    int failure = enabled == traps->enabled
                      ? 0
                      : tracee_enable_breakpoints(tid, enabled, words_among(traps, enabled));
    traps->enabled = enabled;
    return code ?: failure;
}

void breakpoints_update(struct tracer *tracer, pid_t tid, struct traced_thread *thread)
{
    struct thread_traps *traps = &thread->traps;
    if (!tracer->sites.count && !traps->enabled) {
        traps->is_short = false;
        traps->barred_at = 0;
        return;
    }
    struct register_plan plan = make_plan(tracer, thread);
    struct traced_process *process = tracer_process(tracer, thread->pid);
    bool was_armed = traps->enabled, was_barred = traps->barred_at;
    process->is_blind |= plan.leaves_loader;
    traps->is_short = plan.is_short;
    if (!plan.count)
        traps->barred_at = 0;
    else if (!trap_signal_allows(tracer, tid, thread))
        plan = (struct register_plan){0};
    if (traps->barred_at && !was_barred)
        traps->early_stops = MAX(traps->early_stops, BARRED_STOPS);
    int code = write_plan(tid, traps, &plan) ?: plan.takes_turns && traps->refused ? ENOSPC : 0;
    if (code && code != ESRCH && tracer_is_new_warning(process, WARNING_REGISTERS))
        clients_warn(tracer, "some hits in %s (%d) are missed, since %s", thread->status.name,
                     thread->pid,
                     code == ENOSPC ? "its debug registers are in use; end other profilers"
                                    : "this machine has no debug registers; run with sudo");
    if (was_armed && !traps->enabled && !thread->hit_address)
        traps->owes_stop = tracee_has_pending_breakpoint(tid);
}

/* These stops disturb nothing, but cost time. A program sets its signals up early, and a new thread
 * starts with all of them blocked. A thread that is short of a site gets it as it wakes. */
bool breakpoints_want_calls(struct tracer *tracer, struct traced_thread *thread)
{
    struct thread_traps *traps = &thread->traps;
    if (!tracer->sites.count || !tracer_process(tracer, thread->pid)->has_sites)
        return false;
    bool is_early = traps->early_stops;
    traps->early_stops -= is_early;
    if (is_early && traps->barred_at)
        return true;
    if (thread->is_in_call && traps->is_short)
        return true;
    uint64_t paid_until = MAX(tracer->calls_paid_until, tracer->now) + CALL_STOP_PRICE;
    if (!(is_early || traps->is_short) || paid_until > tracer->now + CALL_SAVINGS)
        return false;
    tracer->calls_paid_until = paid_until;
    return true;
}

/* Stops the threads of a process, or of all if `pid` is 0, whose registers must change now. */
static void settle(struct tracer *tracer, pid_t pid, bool arms)
{
    map_each (slot, &tracer->threads) {
        struct traced_thread *thread = &slot->value;
        const struct thread_traps *traps = &thread->traps;
        if ((pid && thread->pid != pid) || thread->hold || thread->hit_address)
            continue;
        struct register_plan plan = make_plan(tracer, thread);
        unsigned armed = (unsigned)__builtin_popcount(traps->enabled), in_use = 0;
        vec_each (placed, &tracer_process(tracer, thread->pid)->placed)
            in_use |= armed_bit(traps, placed->address);
        for (size_t i = 0; i < RETURN_WATCHES; i++)
            in_use |= armed_bit(traps, traps->returns[i].address | WATCHED_WORD);
        bool is_lacking = plan.takes_turns ? armed < plan.count : lacks(traps, &plan, plan.wanted);
        if (in_use != traps->enabled ||
            (arms && is_lacking && !thread->is_in_call && !traps->barred_at))
            threads_interrupt(slot->key, thread);
    }
}

static void place_site(const struct tracer *tracer, struct traced_process *process, size_t index)
{
    const struct tracer_site *site = &tracer->sites.items[index].site;
    vec_each (mapping, &process->mappings.all) {
        uint64_t within = site->offset - mapping->offset;
        if (mapping->inode != site->inode || mapping->device != site->device ||
            within >= mapping->length)
            continue;
        vec_push(&process->placed, {mapping->start + within, index});
        process->has_sites |= site->trap != LOADER_TRAP;
    }
}

static void place_all(struct tracer *tracer, pid_t pid, struct traced_process *process)
{
    process->placed.count = 0;
    process->has_sites = process->is_blind = false;
    for (size_t i = 0; i < tracer->sites.count; i++)
        place_site(tracer, process, i);
    semaphores_update(tracer, pid, process);
}

void breakpoints_follow(struct tracer *tracer, pid_t pid)
{
    if (!tracer->sites.count)
        return;
    place_all(tracer, pid, tracer_process(tracer, pid));
    settle(tracer, pid, vec_any(site, &tracer->sites, site->mode == TRAP_ARMED));
    tracer->arming.due = 0;
}

void breakpoints_add(struct tracer *tracer, struct tracer_site site)
{
    vec_push(&tracer->sites, {.site = site});
    map_each (slot, &tracer->processes) {
        place_site(tracer, &slot->value, tracer->sites.count - 1);
        if (site.semaphore)
            semaphores_update(tracer, slot->key, &slot->value);
    }
}

static void remove_gone(struct tracer *tracer)
{
    vec_keep_if(site, &tracer->sites, site->mode != TRAP_GONE);
    map_each (slot, &tracer->processes)
        place_all(tracer, slot->key, &slot->value);
    settle(tracer, 0, vec_any(site, &tracer->sites, site->mode == TRAP_ARMED));
}

void breakpoints_set_mode(struct tracer *tracer, uint32_t trap, enum trap_mode mode)
{
    vec_each (site, &tracer->sites)
        if (site->site.trap == trap)
            site->mode = mode;
    if (mode == TRAP_RESTING || mode == TRAP_GONE)
        timing_forget_returns(tracer, &trap);
    if (mode == TRAP_GONE)
        remove_gone(tracer);
    else if (mode == TRAP_ARMED)
        settle(tracer, 0, true);
    if (mode != TRAP_RESTING)
        tracer->arming.due = 0;
}

void breakpoints_remove_all(struct tracer *tracer)
{
    tracer->sites.count = 0;
    timing_forget_returns(tracer, NULL);
    remove_gone(tracer);
}

static bool needs_arming(struct tracer *tracer, pid_t tid, struct traced_thread *thread)
{
    (void)tid;
    struct register_plan plan = make_plan(tracer, thread);
    return !thread->traps.barred_at &&
           (plan.takes_turns || lacks(&thread->traps, &plan, plan.needed));
}

/* One at a time, since a burst wants only a few hits. */
static bool ask_to_arm(pid_t tid, struct traced_thread *thread)
{
    threads_interrupt(tid, thread);
    return false;
}

/* Looks for what no stop tells of. */
static void review(struct tracer *tracer)
{
    map_each (slot, &tracer->processes)
        semaphores_update(tracer, slot->key, &slot->value);
    map_each (slot, &tracer->threads) {
        struct traced_thread *thread = &slot->value;
        const struct traced_process *process = tracer_process(tracer, thread->pid);

        if (thread->traps.barred_at && trap_signal_allows_again(tracer, slot->key, thread))
            threads_interrupt(slot->key, thread);
        if (process->is_blind && process->mappings.read_at < tracer->now &&
            mappings_are_due(&process->mappings, 0, tracer->now))
            threads_read_mappings(tracer, thread->pid, slot->key);
    }
}

uint64_t breakpoints_tend(struct tracer *tracer)
{
    struct thread_round *round = &tracer->arming;
    if (!tracer->sites.count)
        return UINT64_MAX;
    if (tracer->now >= tracer->next_review) {
        review(tracer);
        tracer->next_review = tracer->now + REVIEW_NS;
    }
    if (!vec_any(site, &tracer->sites, is_active(site)))
        return tracer->next_review;
    if (tracer->now >= round->due) {
        bool is_warm = clients_can_hold(tracer, CLIENT_PROBER) &&
                       threads_find_running(tracer, round, needs_arming, ask_to_arm);
        round->due = tracer->now + (is_warm ? WARM_ROUND_NS : COLD_ROUND_NS);
    }
    return MIN(round->due, tracer->next_review);
}

/* On a busy machine a thread that has stopped waits long for a CPU. If it has had just one turn on
 * one since its last hit, it has not slept, and all the time that it did not run is our doing. */
static uint64_t measure_delay(const struct tracer *tracer, pid_t tid, struct thread_traps *traps)
{
    uint64_t gap = tracer->now - traps->hit_at;
    struct thread_usage before = traps->hit_usage;
    traps->hit_at = tracer->now;
    traps->hit_usage = gap > USUAL_DELAY_NS ? procfs_thread_usage(tid) : (struct thread_usage){0};
    bool has_only_run = before.turns && traps->hit_usage.turns == before.turns + 1;
    return has_only_run ? gap - MIN(gap, traps->hit_usage.time - before.time) : 0;
}

/* One stop's reports, which share its sample. */
struct stop_reports {
    struct tracer_report report;
    const struct tracee_state *state;
    struct held_thread held;
    struct arena copies;
    bool has_any;
};

static void report_hit(struct tracer *tracer, const struct traced_thread *thread,
                       struct stop_reports *stop, struct traced_site *site, uint32_t part)
{
    struct record *record = &stop->report.record;
    if (!is_active(site) || !scope_has_cpu(tracer->birth.scope, (uint32_t)thread->status.cpu))
        return;
    if (!clients_can_hold(tracer, CLIENT_PROBER)) {
        site->lost++;
        site->mode = site->site.has_budget ? TRAP_RESTING : site->mode;
        return;
    }
    if (!stop->has_any) {
        tracee_sample(record->tid, stop->state, &tracer->clients[CLIENT_PROBER].join.attr,
                      &stop->copies, &record->sample);
        tracee_describe(record->tid, stop->state, thread->status.name, &stop->held);
    }
    record->event = site->site.trap;
    stop->report.part = part;
    clients_report(tracer, CLIENT_PROBER, stop->report,
                   (struct bytes){(const uint8_t *)&stop->held, sizeof stop->held});
    stop->has_any = true;
}

/* `hit` has a bit for each register. */
static void report_returns(struct tracer *tracer, struct traced_thread *thread,
                           struct stop_reports *stop, unsigned hit)
{
    for (size_t i = 0; i < RETURN_WATCHES; i++) {
        struct return_watch *watch = &thread->traps.returns[i];
        if (!(armed_bit(&thread->traps, watch->address | WATCHED_WORD) & hit))
            continue;
        vec_each (site, &tracer->sites)
            if (site->site.trap == watch->trap) {
                report_hit(tracer, thread, stop, site, RETURN_PART);
                break;
            }
        if (!stop->has_any) /* nobody will end it */
            watch->address = 0;
    }
}

void breakpoints_take_hit(struct tracer *tracer, pid_t tid, struct traced_thread *thread,
                          const struct tracee_state *state)
{
    struct traced_process *process = tracer_process(tracer, thread->pid);
    bool holds = false;
    /* A watched word stops the thread before its next instruction, which may be a site's. */
    unsigned words = words_among(&thread->traps, thread->traps.enabled);
    unsigned hit = words ? tracee_hit_breakpoints(tid) : 0;
    uint64_t address = !words || hit & ~words ? state->ip : 0;
    thread->hit_address = state->ip;
    thread->warm_until = tracer->now + TICK_NS;
    trap_signal_mend(tracer, tid, thread);
    if (thread->traps.owes_stop) /* it may be a job that is to stay stopped */
        threads_interrupt(tid, thread);
    thread->traps.owes_stop = false;
    if (!(hit & words) &&
        vec_any(placed, &process->placed,
                placed->address == address && site_of(tracer, placed)->site.is_timed &&
                    is_active(site_of(tracer, placed))) &&
        timing_repeats_hit(tracer, tid, thread))
        return threads_resume(tracer, tid, thread, 0);
    if (tracer->birth.scope->cpus.count || tracer->now - thread->looked_at >= NAME_FRESH_NS)
        threads_look_at(tracer, tid, thread);
    if (vec_any(placed, &process->placed,
                placed->address == address && site_of(tracer, placed)->site.trap == LOADER_TRAP)) {
        threads_read_mappings(tracer, thread->pid, tid);
        holds = clients_can_hold(tracer, CLIENT_PROBER);
    }

    struct stop_reports stop = {.report = {.hold = tracer->hold_count + 1,
                                           .delay = measure_delay(tracer, tid, &thread->traps),
                                           .held = thread->held,
                                           .record = {.kind = RECORD_SAMPLE,
                                                      .pid = thread->pid,
                                                      .tid = tid,
                                                      .cpu = thread->status.cpu}},
                                .state = state};
    report_returns(tracer, thread, &stop, hit);
    vec_each (placed, &process->placed) {
        struct traced_site *site = &tracer->sites.items[placed->index];
        if (placed->address == address)
            report_hit(tracer, thread, &stop, site, site->site.part);
    }
    arena_free(&stop.copies);
    if (holds || stop.has_any)
        clients_hold(tracer, CLIENT_PROBER, tid, thread);
    else
        threads_resume(tracer, tid, thread, 0);
}

void breakpoints_report_losses(struct tracer *tracer)
{
    vec_each (site, &tracer->sites) {
        struct record record = {.kind = RECORD_LOST, .event = site->site.trap, .lost = site->lost};
        if (site->lost)
            clients_report(tracer, CLIENT_PROBER, (struct tracer_report){.record = record},
                           (struct bytes){0});
        site->lost = 0;
    }
}
