#include "capture/waits/scheduler_trace.h"

#include "capture/clocks.h"
#include "capture/events/tracefs.h"
#include "capture/perf/collector.h"
#include "capture/samplers.h"

/* A sample costs its thread a few microseconds, and is paid for with this much time. */
#define TIME_PER_SAMPLE (100 * NS_PER_US)
#define DEBT_MAX (50 * NS_PER_MS)

enum {
    STACK_BYTES = 16 << 10,
    RING_BYTES = 4 << 20,
    LOSSES_PAID_MAX = 2000,
    REST_PER_WORK = 100, /* for switching it off and on, which takes long with many threads */
};

struct scheduler_trace {
    struct scope scope;
    struct collector *collector; /* NULL until a kind is added */
    struct counter *counters[OBSERVATIONS];
    uint64_t paid_at;     /* when the samples so far will have been paid for */
    uint64_t whole_since; /* UINT64_MAX while it rests */
};

const struct perf_event_attr *scheduler_trace_attr(void)
{
    static const struct perf_event_attr attr = {
        .sample_period = 1,
        .sample_type = PERF_SAMPLE_RAW | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER |
                       PERF_SAMPLE_STACK_USER,
        .sample_regs_user = SAMPLED_REGISTERS,
        .sample_stack_user = STACK_BYTES,
    };
    return &attr;
}

struct scheduler_trace *scheduler_trace_new(struct scope scope)
{
    return NEW(struct scheduler_trace, .scope = scope);
}

void scheduler_trace_free(struct scheduler_trace *trace)
{
    if (!trace)
        return;
    if (trace->collector)
        collector_close(trace->collector);
    scope_free(&trace->scope);
    free(trace);
}

static struct error *choose_event(enum observation kind, struct perf_event_attr *attr)
{
    const char *root;
    uint64_t config = PERF_COUNT_SW_CONTEXT_SWITCHES;
    struct error *error = kind == OBSERVED_SWITCH ? NULL : tracefs_locate(&root) ?: tracefs_event_id(root, "sched", "sched_waking", &config);
    attr->type = kind == OBSERVED_SWITCH ? PERF_TYPE_SOFTWARE : PERF_TYPE_TRACEPOINT;
    attr->config = config;
    /* The kernel's part of a waking tells a timer from another interrupt. */
    attr->exclude_callchain_kernel = kind == OBSERVED_SWITCH;
    attr->context_switch = kind == OBSERVED_SWITCH;
    return error;
}

struct error *scheduler_trace_add(struct scheduler_trace *trace, enum observation kind,
                                  bool is_waiting)
{
    struct perf_event_attr attr = *scheduler_trace_attr();
    attr.enable_on_exec = is_waiting;
    attr.disabled = is_waiting || trace->whole_since == UINT64_MAX;
    struct error *error = choose_event(kind, &attr);
    if (!error && !trace->collector)
        error = collector_open(&trace->scope, RING_BYTES, 4 * STACK_BYTES, &trace->collector);
    if (error)
        return error;
    collector_allow_swaps(trace->collector);
    error = collector_add(trace->collector, &attr, kind, &trace->counters[kind]);
    trace->whole_since = MAX(trace->whole_since, clock_now());
    if (!trace->counters[OBSERVED_SWITCH] && !trace->counters[OBSERVED_WAKING]) {
        collector_close(trace->collector);
        trace->collector = NULL;
    }
    return error;
}

enum trace_coverage scheduler_trace_coverage(const struct scheduler_trace *trace,
                                             enum observation kind, uint64_t since)
{
    return !trace->counters[kind]       ? TRACED_NONE
           : since < trace->whole_since ? TRACED_PART
                                        : TRACED_ALL;
}

uint64_t scheduler_trace_whole_since(const struct scheduler_trace *trace)
{
    return trace->whole_since;
}

void scheduler_trace_refresh(struct scheduler_trace *trace)
{
    if (trace->collector)
        collector_start_round(trace->collector);
}

bool scheduler_trace_next(struct scheduler_trace *trace, struct record *sample)
{
    while (trace->collector && collector_next(trace->collector, sample)) {
        if (sample->kind == RECORD_SWITCH)
            return true;
        uint64_t count = sample->kind == RECORD_LOST ? MIN(sample->lost, LOSSES_PAID_MAX) : 1;
        trace->paid_at = MAX(trace->paid_at, sample->time) + count * TIME_PER_SAMPLE;
        if (sample->kind == RECORD_SAMPLE)
            return true;
        trace->whole_since = MAX(trace->whole_since, sample->time);
    }
    return false;
}

void scheduler_trace_pace(struct scheduler_trace *trace)
{
    uint64_t now = clock_now();
    bool resumes = trace->whole_since == UINT64_MAX;
    if (resumes ? now < trace->paid_at : trace->paid_at < now + DEBT_MAX)
        return;
    uint64_t began = clock_thread_time();
    for (enum observation kind = 0; kind < OBSERVATIONS; kind++)
        if (trace->counters[kind])
            counter_set_enabled(trace->counters[kind], resumes);
    trace->whole_since = resumes ? clock_now() : UINT64_MAX;
    /* Threads that run up a debt do little but switch, and feel the cost most: they rest double. */
    if (!resumes)
        trace->paid_at += trace->paid_at - now + 2 * (clock_thread_time() - began) * REST_PER_WORK;
}
