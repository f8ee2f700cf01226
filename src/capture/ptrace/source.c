/* The live source for machines that refuse perf events: the tracer stops the running threads on a
 * timer, and sends its records in batches. */
#include <stdatomic.h>

#include "base/clock.h"
#include "base/intern.h"
#include "base/thread.h"
#include "capture/samplers.h"

#define INTERVAL_MIN_NS (100 * NS_PER_US)
#define END_PATIENCE (2 * NS_PER_SECOND)

enum { PTRACE_FREQUENCY = 293 }; /* each sample stops its thread for some tens of microseconds */

struct ptrace_source {
    struct source source;
    struct tracer_channel *channel;
    _Atomic uint64_t frequency, stopped_at;
    uint64_t heard_at;
    bool said_idle, has_ended;
};

static bool is_over(struct ptrace_source *self)
{
    if (tracer_channel_fd(self->channel) < 0) {
        notes_add(&self->source.notes, "tracer-killed", NULL, "start hotline again",
                  "sampling ended early, since the process " TRACER_NAME " was killed");
        return true;
    }
    uint64_t stopped_at = self->stopped_at;
    return stopped_at &&
           (self->has_ended || clock_now() >= MAX(stopped_at, self->heard_at) + END_PATIENCE);
}

static enum source_status ptrace_next(struct source *source, struct record *out)
{
    struct ptrace_source *self = (struct ptrace_source *)source;
    if (self->said_idle) {
        struct pollfd news = {tracer_channel_fd(self->channel), POLLIN, 0};
        poll_until(&news, 1, clock_now() + TICK_NS);
        tracer_channel_receive(self->channel);
        self->heard_at = news.revents ? clock_now() : self->heard_at;
    }
    self->said_idle = false;
    for (const struct tracer_report *report; (report = tracer_channel_next(self->channel));) {
        self->has_ended |= report->kind == REPORT_END;
        if (report->kind == REPORT_RECORD) {
            *out = report->record;
            return SOURCE_RECORD;
        }
        if (report->kind == REPORT_TIME) {
            self->frequency = report->frequency ?: self->frequency;
            out->time = report->time;
        }
    }
    self->said_idle = true;
    return is_over(self) ? SOURCE_END : SOURCE_IDLE;
}

static void ptrace_stop(struct source *source)
{
    struct ptrace_source *self = (struct ptrace_source *)source;
    if (atomic_compare_exchange_strong(&self->stopped_at, &(uint64_t){0}, clock_now()))
        tracer_channel_send(self->channel, (struct tracer_request){.kind = TRACER_LEAVE});
}

static struct source_progress ptrace_progress(struct source *source)
{
    return (struct source_progress){.frequency = ((struct ptrace_source *)source)->frequency};
}

static void ptrace_close(struct source *source)
{
    ptrace_stop(source);
    source_free_fields(source);
    free(source);
}

struct error *ptrace_source_check(const struct scope *scope, const struct sampling_options *options)
{
    if (scope_is_system_wide(scope))
        return error_usage("the ptrace sampler cannot watch whole CPUs; name a command, -p or -t");
    if (options->call_graph == CALL_GRAPH_LBR)
        return error_usage("the ptrace sampler has no LBR; use --call-graph dwarf or fp");
    for (size_t i = 0; !options->only_follows && i < options->events.count; i++) {
        const char *event = options->events.items[i];
        if (i || (strcmp(event, "cpu-clock") && strcmp(event, "cpu-clock:u")))
            return error_usage("the ptrace sampler measures only cpu-clock; leave out -e %s",
                               event);
    }
    return NULL;
}

struct error *ptrace_source_open(struct target *target, const struct sampling_options *options,
                                 struct source **out)
{
    static const struct source_ops ops = {.next = ptrace_next,
                                          .stop = ptrace_stop,
                                          .progress = ptrace_progress,
                                          .close = ptrace_close};
    struct error *error = ptrace_source_check(target_scope(target), options);
    if (error)
        return error;
    struct ptrace_source *self = xcalloc(1, sizeof *self);
    self->source = (struct source){.ops = &ops, .info.sampler = intern("ptrace")};
    uint64_t frequency = options->frequency ? options->frequency : PTRACE_FREQUENCY;
    uint64_t interval =
        MAX(options->period ? options->period : NS_PER_SECOND / frequency, INTERVAL_MIN_NS);
    self->frequency = MAX(NS_PER_SECOND / interval, 1);
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof attr,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .freq = 1,
        .sample_freq = self->frequency,
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU |
                       PERF_SAMPLE_PERIOD,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
    sampling_request_stacks(options, &attr);
    vec_push(&self->source.info.events, (struct source_event){intern("cpu-clock"), attr});
    notes_add(&self->source.notes, "ptrace-sampler", NULL,
              options->subject ? "without --by, perf events have none of these limits"
                               : "perf events have none of these limits",
              "sampled with ptrace: time in the kernel counts for the system call's caller, long "
              "reads and writes may return early, and setuid and debuggers do not work");

    self->channel = tracer_link_channel(target_tracer(target), CLIENT_SAMPLER);
    error = tracer_channel_join(self->channel,
                                (struct tracer_join){attr, options->only_follows ? 0 : interval,
                                                     target_is_waiting(target)});
    if (error)
        ptrace_close(&self->source);
    else
        *out = &self->source;
    return error;
}

void ptrace_source_report_queued(struct target *target)
{
    tracer_channel_send(tracer_link_channel(target_tracer(target), CLIENT_SAMPLER),
                        (struct tracer_request){.kind = TRACER_QUEUED});
}
