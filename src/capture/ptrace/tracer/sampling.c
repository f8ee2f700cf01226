/* Choosing the threads to stop, and weighing their samples. */

#include "base/clock.h"
#include "capture/clocks.h"
#include "capture/ptrace/tracer/tracer.h"

#define IDLE_INTERVAL_NS (40 * NS_PER_MS)

enum { REST_PER_WORK = 4, BACKLOG_BYTES_MAX = 32 << 20, YOUNG_INTERVALS_MAX = 2 };

static bool is_any(struct tracer *tracer, pid_t tid, struct traced_thread *thread)
{
    (void)tracer, (void)tid, (void)thread;
    return true;
}

static bool ask_for_sample(pid_t tid, struct traced_thread *thread)
{
    threads_interrupt(tid, thread);
    thread->wants_sample = thread->is_interrupted;
    return true;
}

uint64_t sampling_tend(struct tracer *tracer)
{
    const struct traced_client *client =
        &tracer->clients[tracer->clients[CLIENT_LABELLER].has_joined ? CLIENT_LABELLER
                                                                     : CLIENT_SAMPLER];
    struct thread_round *round = &tracer->sampling;
    if (!tracer_is_sampling(tracer))
        return UINT64_MAX;
    if (tracer->now < round->due)
        return round->due;
    /* While the reader is far behind we wait; the next samples then carry the time between. */
    bool waits = tracer->before_exec || client->unsent.length > BACKLOG_BYTES_MAX;
    uint64_t began = clock_thread_time();
    bool is_active = waits || threads_find_running(tracer, round, is_any, ask_for_sample);
    tracer->interval = MAX(client->join.interval, (clock_thread_time() - began) * REST_PER_WORK);
    return round->due = tracer->now + MAX(tracer->interval, is_active ? 0 : IDLE_INTERVAL_NS);
}

/* A thread that waits for a CPU also counts as running, and it tends to wait in a system call: the
 * one that it woke in, or one that let another thread in. Such a stop is believed only as far as
 * the thread's system time bears it out. */
static bool is_suspect(pid_t tid, const struct traced_thread *thread)
{
    return thread->credited_to_calls >= thread->status.system_time &&
           procfs_thread_usage(tid).turns != thread->usage.turns;
}

/* Most short threads end without a sample. The few that get one stand for the rest, as far as the
 * time that those really used goes. */
static uint64_t weigh(struct tracer *tracer, struct traced_thread *thread, uint64_t used)
{
    uint64_t own = used - thread->credited, most = YOUNG_INTERVALS_MAX * tracer->interval;
    uint64_t claimed = thread->is_young && own < most ? MIN(tracer->unclaimed, most - own) : 0;
    tracer->unclaimed -= claimed;
    thread->credited = used;
    thread->is_young = false;
    return own + claimed;
}

/* A thread that had no CPU when it was asked to stop does so just where it waited for one. A tick
 * catches few of the short waits in system calls, whereas a short one elsewhere is mostly for us.
 */
static void report_queued(struct tracer *tracer, pid_t tid, const struct traced_thread *thread,
                          const struct tracee_state *state)
{
    struct thread_usage usage = procfs_thread_usage(tid);
    if (usage.turns == thread->usage.turns)
        return;
    struct record record = {.kind = RECORD_SAMPLE, .pid = thread->pid, .tid = tid, .cpu = -1};
    struct arena copies = {0};
    tracee_sample(tid, state, &tracer->clients[CLIENT_SAMPLER].join.attr, &copies, &record.sample);
    record.sample.was_queued = true;
    record.sample.period =
        MAX(usage.ready - thread->usage.ready, state->in_call ? tracer->interval : 1);
    if (!mappings_cover(&tracer_process(tracer, thread->pid)->mappings, state->ip))
        threads_read_mappings(tracer, thread->pid, tid);
    clients_report(tracer, CLIENT_SAMPLER, (struct tracer_report){.record = record},
                   (struct bytes){0});
    arena_free(&copies);
}

static bool was_running(pid_t tid, const struct traced_thread *thread,
                        const struct tracee_state *state)
{
    return !state->was_asleep && !(state->in_call && is_suspect(tid, thread));
}

/* Its CPU time since its last sample, which is now this one's. 0 if that is not to be reported. */
static uint64_t take_period(struct tracer *tracer, pid_t tid, struct traced_thread *thread,
                            const struct tracee_state *state)
{
    uint64_t used = procfs_thread_usage(tid).time;
    if (used <= thread->credited)
        return 0;
    thread->credited_to_calls += state->in_call ? used - thread->credited : 0;
    uint64_t period = weigh(tracer, thread, used);
    return scope_has_cpu(tracer->birth.scope, (uint32_t)thread->status.cpu) ? period : 0;
}

void sampling_take(struct tracer *tracer, pid_t tid, struct traced_thread *thread,
                   const struct tracee_state *state)
{
    if (tracer->reports_queued && !state->was_asleep)
        report_queued(tracer, tid, thread, state);
    if (!was_running(tid, thread, state))
        return threads_resume(tracer, tid, thread, 0);
    struct record record = {
        .kind = RECORD_SAMPLE, .pid = thread->pid, .tid = tid, .cpu = thread->status.cpu};
    struct arena copies = {0};
    tracee_sample(tid, state, &tracer->clients[CLIENT_SAMPLER].join.attr, &copies, &record.sample);
    const struct known_mappings *known = &tracer_process(tracer, thread->pid)->mappings;
    if (!mappings_cover(known, state->ip))
        threads_read_mappings(tracer, thread->pid, tid);
    threads_resume(tracer, tid, thread, 0);

    /* The rest can be done while it runs. */
    record.sample.period = take_period(tracer, tid, thread, state);
    if (mappings_are_due(known, thread->status.mapped_bytes, clock_now()))
        threads_read_mappings(tracer, thread->pid, tid);
    if (record.sample.period)
        clients_report(tracer, CLIENT_SAMPLER, (struct tracer_report){.record = record},
                       (struct bytes){0});
    arena_free(&copies);
}

void sampling_hold(struct tracer *tracer, pid_t tid, struct traced_thread *thread,
                   const struct tracee_state *state, bool wants_sample, bool wants_inspection)
{
    uint64_t period = wants_sample && was_running(tid, thread, state)
                          ? take_period(tracer, tid, thread, state)
                          : 0;
    if (wants_inspection) {
        threads_look_at(tracer, tid, thread);
        thread->turns_at_stop = procfs_thread_usage(tid).turns;
    } else if (!period) {
        return threads_resume(tracer, tid, thread, 0);
    }
    const struct known_mappings *known = &tracer_process(tracer, thread->pid)->mappings;
    if (!mappings_cover(known, state->ip) ||
        (known->mapped_bytes != thread->status.mapped_bytes &&
         mappings_are_due(known, thread->status.mapped_bytes, clock_now())))
        threads_read_mappings(tracer, thread->pid, tid);

    bool holds = clients_can_hold(tracer, CLIENT_LABELLER);
    struct tracer_report report = {
        .hold = holds ? tracer->hold_count + 1 : 0,
        .record = {
            .kind = RECORD_SAMPLE, .pid = thread->pid, .tid = tid, .cpu = thread->status.cpu}};
    struct arena copies = {0};
    struct held_thread held;
    tracee_sample(tid, state, &tracer->clients[CLIENT_LABELLER].join.attr, &copies,
                  &report.record.sample);
    tracee_describe(tid, state, thread->status.name, &held);
    report.record.sample.period = period;
    clients_report(tracer, CLIENT_LABELLER, report,
                   (struct bytes){(const uint8_t *)&held, sizeof held});
    if (holds)
        clients_hold(tracer, CLIENT_LABELLER, tid, thread);
    else
        threads_resume(tracer, tid, thread, 0);
    arena_free(&copies);

    report.hold = 0;
    report.record.sample = (struct sample_record){.ip = {state->ip}, .period = period};
    if (period)
        clients_report(tracer, CLIENT_SAMPLER, report, (struct bytes){0});
}

void sampling_ask_for_inspection(struct tracer *tracer, pid_t tid)
{
    struct traced_thread *thread = traced_threads_find(&tracer->threads, tid);
    if (!thread || thread->hold || !clients_can_hold(tracer, CLIENT_LABELLER))
        return;
    if (!thread->is_interrupted)
        threads_interrupt(tid, thread);
    thread->wants_inspection = thread->is_interrupted;
}

void sampling_end_thread(struct tracer *tracer, pid_t tid, const struct traced_thread *thread)
{
    uint64_t used = tracer_is_sampling(tracer) ? procfs_thread_usage(tid).time : 0;
    tracer->unclaimed += used - MIN(used, thread->credited);
}
