/* The live source that samples with perf events. */
#include <inttypes.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/intern.h"
#include "base/thread.h"
#include "capture/perf/sampled_events.h"
#include "capture/samplers.h"
#include "capture/target/snapshot.h"

#define LOOK_AROUND_NS NS_PER_SECOND

#define HURRY_NS (2 * NS_PER_SECOND)

enum { ROUND_MS = 100, HURRIED_ROUND_MS = 10, EXECVE_BYTES = 64 };

struct perf_source {
    struct source source;
    struct sampled_events sampled;
    const struct scope *scope;
    struct snapshot snapshot;
    int stop_fd;
    pthread_mutex_t switching; /* over the next four, and which events are enabled */
    bool should_stop;
    const struct added_event *addition; /* that another thread waits for */
    struct error *addition_error;
    pthread_cond_t has_added;
    _Atomic uint64_t frequency;
    bool in_round, is_last_round;
    bool before_exec, inside_exec; /* of a command, which is a copy of hotline until then */
    uint64_t round_samples, lost, last_time;
    uint32_t time_event;
    uint64_t period; /* that event's, of late */
    _Atomic uint64_t at_exits;
    uint64_t next_look;
    /* Where no mapping wakes it, an exec makes the rounds short for a while: more programs are
     * likely to follow, and their command lines end with them. */
    bool wakes_on_mappings;
    uint64_t hurries_until;
    struct scope first_online; /* only its CPUs */
};

static bool is_in_our_execve(const struct sample_record *sample)
{
    for (size_t i = 0; i + 1 < sample->chain.count; i++)
        if (word_at(sample->chain.data, i) == PERF_CONTEXT_USER)
            return word_at(sample->chain.data, i + 1) - (uintptr_t)execve < EXECVE_BYTES;
    return false;
}

/* Events start in the middle of the exec, while the registers still point into hotline. */
static bool is_of_our_own_child(struct perf_source *self, const struct record *record)
{
    if (record->kind == RECORD_COMM && record->comm.is_exec)
        self->before_exec = false;
    if (record->kind != RECORD_SAMPLE)
        return false;
    if (!self->before_exec && self->inside_exec)
        self->inside_exec = is_in_our_execve(&record->sample);
    return self->inside_exec;
}

static void govern(struct perf_source *self, uint64_t now)
{
    struct governor *governor = &self->sampled.governor;
    unsigned before = governor->gear;
    governor_update(governor, self->round_samples, now);
    self->round_samples = 0;
    if (governor->gear == before)
        return;
    sampled_events_shift(&self->sampled, before, governor->gear);
    self->frequency = governor_frequency(self->sampled.frequency, governor->gear);
    notes_add(&self->source.notes, "rate-lowered", NULL,
              "shares are still right; for more samples raise --max-rate",
              "the rate was lowered from %" PRIu64 " Hz while the busy CPUs gave over %" PRIu64
              " samples a second",
              self->sampled.frequency, governor->max_rate);
}

/* A CPU that goes offline takes its system-wide events with it for good. A task's events survive,
 * but only on the CPUs that we opened them for. */
static void check_cpus(struct perf_source *self)
{
    struct scope online = {0};
    cpus_list_online(&online.cpus);
    const char *advice = "start hotline again once the CPUs have settled";
    vec_each (cpu, &online.cpus)
        if (scope_has_cpu(self->scope, *cpu) && !scope_has_cpu(&self->first_online, *cpu))
            notes_add(&self->source.notes, "cpu-online", NULL, advice,
                      "CPU %u came online after the start, and is not sampled", *cpu);
    vec_each (cpu, &self->first_online.cpus)
        if (scope_is_system_wide(self->scope) && scope_has_cpu(self->scope, *cpu) &&
            !scope_has_cpu(&online, *cpu))
            notes_add(&self->source.notes, "cpu-offline", NULL, advice,
                      "CPU %u went offline, and is no longer sampled", *cpu);
    scope_free(&online);
}

static void add_if_asked(struct perf_source *self)
{
    if (!self->addition)
        return;
    self->addition_error =
        sampled_events_add(&self->sampled, self->source.info.events.items[0].attr, self->addition);
    self->addition = NULL;
    pthread_cond_signal(&self->has_added);
}

static struct error *perf_add_event(struct source *source, const struct added_event *event)
{
    struct perf_source *self = (struct perf_source *)source;
    pthread_mutex_lock(&self->switching);
    for (self->addition = event; self->addition && !self->should_stop;)
        pthread_cond_wait(&self->has_added, &self->switching);
    struct error *error = self->addition ? error_new("sampling has ended") : self->addition_error;
    self->addition = NULL;
    pthread_mutex_unlock(&self->switching);
    return error;
}

static void start_round(struct perf_source *self)
{
    uint64_t now = clock_now();
    pthread_mutex_lock(&self->switching);
    self->is_last_round = self->should_stop;
    if (self->is_last_round || now >= self->next_look) {
        self->next_look = now + LOOK_AROUND_NS;
        check_cpus(self);
    }
    if (!self->is_last_round) {
        add_if_asked(self);
        govern(self, now);
        young_tasks_tend(self->sampled.young, !self->sampled.governor.gear);
    }
    pthread_mutex_unlock(&self->switching);
    int round_ms = now < self->hurries_until ? HURRIED_ROUND_MS : ROUND_MS;
    collector_sleep(self->sampled.collector, self->stop_fd, self->is_last_round ? 0 : round_ms);
    collector_start_round(self->sampled.collector);
    self->in_round = true;
}

/* The kernel reports a loss only ahead of a later record, and there will be none. Its own count
 * can also rise by a few during an exec, with the rings empty, which no larger ring would cure. */
static bool take_final_loss(struct perf_source *self, struct record *out)
{
    uint64_t lost = sampled_events_lost(&self->sampled);
    if (lost <= self->lost || !collector_may_have_overflowed(self->sampled.collector))
        return false;
    *out = (struct record){.kind = RECORD_LOST,
                           .time = self->last_time,
                           .pid = -1,
                           .tid = -1,
                           .cpu = -1,
                           .lost = lost - self->lost};
    self->lost = lost;
    return true;
}

/* Returns whether it is to be passed on. */
static bool take_record(struct perf_source *self, struct record *record)
{
    uint64_t lost = record->kind == RECORD_LOST ? record->lost : 0;
    self->lost += lost;
    if (!young_tasks_own(record))
        self->round_samples += lost + (record->kind == RECORD_SAMPLE);
    self->last_time = record->time;
    if (record->kind != RECORD_SAMPLE && !young_tasks_own(record) && record->event & ADDED_EVENT)
        record->event = 0; /* the rings are shared, so a loss is any event's */
    if (record->kind == RECORD_SAMPLE && record->event == self->time_event)
        self->period = record->sample.period;
    if (record->kind == RECORD_COMM && record->comm.is_exec && !self->wakes_on_mappings)
        self->hurries_until = record->time + HURRY_NS;
    if (record->kind == RECORD_EXIT)
        self->at_exits += young_tasks_unsampled(self->sampled.young, record->tid, self->period);
    return young_tasks_take(self->sampled.young, record) && !is_of_our_own_child(self, record);
}

static enum source_status perf_next(struct source *source, struct record *out)
{
    struct perf_source *self = (struct perf_source *)source;
    if (snapshot_next(&self->snapshot, out))
        return SOURCE_RECORD;
    if (!self->in_round)
        start_round(self);
    while (collector_next(self->sampled.collector, out))
        if (take_record(self, out))
            return SOURCE_RECORD;
    if (self->is_last_round)
        return take_final_loss(self, out) ? SOURCE_RECORD : SOURCE_END;
    self->in_round = false;
    out->time = collector_round_end(self->sampled.collector);
    return SOURCE_IDLE;
}

/* The events stop here and now, since the reader may be waiting for its output. */
static void perf_stop(struct source *source)
{
    struct perf_source *self = (struct perf_source *)source;
    pthread_mutex_lock(&self->switching);
    if (!self->should_stop)
        sampled_events_disable(&self->sampled);
    self->should_stop = true;
    pthread_cond_signal(&self->has_added);
    pthread_mutex_unlock(&self->switching);
    wakeup_signal(self->stop_fd);
}

static struct source_progress perf_progress(struct source *source)
{
    return (struct source_progress){.frequency = ((struct perf_source *)source)->frequency};
}

static struct source_tally perf_tally(struct source *source)
{
    struct perf_source *self = (struct perf_source *)source;
    return (struct source_tally){sampled_events_total(&self->sampled, self->time_event),
                                 self->at_exits};
}

static void perf_close(struct source *source)
{
    struct perf_source *self = (struct perf_source *)source;
    sampled_events_close(&self->sampled);
    snapshot_free(&self->snapshot);
    scope_free(&self->first_online);
    close(self->stop_fd);
    source_free_fields(source);
    free(self);
}

static const char *advise_on_hidden_kernel(void)
{
    long restriction = file_read_number("/proc/sys/kernel/kptr_restrict", 0);
    if (restriction > 1)
        return "show them with 'sudo sysctl kernel.kptr_restrict=0'";
    if (!geteuid())
        return "this needs CAP_SYSLOG, and a /proc/kallsyms that no container masks";
    return restriction ? "run with sudo, or 'sudo sysctl kernel.kptr_restrict=0'" : "run with sudo";
}

struct error *perf_source_open(struct target *target, const struct sampling_options *options,
                               struct source **out)
{
    static const struct source_ops ops = {.next = perf_next,
                                          .stop = perf_stop,
                                          .progress = perf_progress,
                                          .close = perf_close,
                                          .tally = perf_tally,
                                          .add_event = perf_add_event};
    struct perf_source *self = NEW(struct perf_source, .switching = PTHREAD_MUTEX_INITIALIZER,
                                   .has_added = PTHREAD_COND_INITIALIZER);
    self->source = (struct source){.ops = &ops, .info.sampler = intern("perf")};
    self->scope = target_scope(target);
    self->stop_fd = wakeup_open();
    self->before_exec = self->inside_exec = target_is_waiting(target);
    self->snapshot.time = self->last_time = clock_now();
    cpus_list_online(&self->first_online.cpus);
    struct error *error = sampled_events_open(&self->sampled, target, options, &self->source);
    if (error) {
        perf_close(&self->source);
        return error;
    }
    self->frequency = self->sampled.frequency;
    self->time_event = source_time_event(&self->source.info);
    if (self->time_event < self->source.info.events.count)
        self->period = event_nominal_period(&self->source.info.events.items[self->time_event].attr);
    /* These scopes hold processes that come and go, and have no threads to spend descriptors on. */
    self->wakes_on_mappings = self->before_exec || scope_is_system_wide(self->scope);
    if (self->wakes_on_mappings)
        collector_wake_on_mappings(self->sampled.collector);
    if (self->sampled.sees_kernel && !snapshot_add_kernel(&self->snapshot))
        notes_add(&self->source.notes, "kernel-hidden", NULL, advise_on_hidden_kernel(),
                  "the kernel hides its addresses, so its functions have no names");
    if (!self->before_exec)
        snapshot_add_scope(&self->snapshot, self->scope);
    *out = &self->source;
    return NULL;
}
