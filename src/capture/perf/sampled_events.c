#include "capture/perf/sampled_events.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/intern.h"
#include "capture/events/events.h"
#include "capture/events/generic_events.h"
#include "capture/refusal.h"
#include "capture/samplers.h"

/* The kernel's timer goes no faster, though each sample would claim the period that was asked. */
#define CLOCK_PERIOD_MIN (10 * NS_PER_US)

enum {
    DEFAULT_MAX_RATE = 16000,    /* about 250 MB/s of stack copies */
    GUESSED_RATE = 10000,        /* of an event that is sampled by period */
    RECORD_OVERHEAD = 512,       /* fields, registers and a typical chain */
    YOUNG_STACK_BYTES = 8 << 10, /* their samples come fast, and must fit the same rings */
    OTHER_DESCRIPTORS_PER_CPU = 3,
    RING_COMFORTABLE = 512 << 10,
    RING_AUTOMATIC_MAX = 64 << 20,
};

struct setup {
    struct sampled_events *sampled;
    const struct sampling_options *options;
    const struct scope *scope;
    struct source *source;
    bool is_waiting;
    u32_vec cpus; /* online and in scope */
};

static bool needs_counters(const struct perf_event_attr *attr)
{
    return attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_TRACEPOINT;
}

static void set_rate(const struct setup *setup, struct perf_event_attr *attr)
{
    const struct sampling_options *options = setup->options;
    if (!attr->sample_period) {
        attr->freq = options->frequency || (!options->period && attr->type != PERF_TYPE_TRACEPOINT);
        attr->sample_period = !attr->freq          ? MAX(options->period, 1)
                              : options->frequency ? options->frequency
                                                   : DEFAULT_FREQUENCY;
    }
    if (!attr->freq)
        return;
    /* With this field and a fixed period, a software event would sample every occurrence. */
    attr->sample_type |= PERF_SAMPLE_PERIOD;
    uint64_t limit = file_read_number("/proc/sys/kernel/perf_event_max_sample_rate", INT32_MAX);
    if (attr->sample_freq > limit) {
        const char *advice = attr->sample_freq > NS_PER_SECOND / CLOCK_PERIOD_MIN
                                 ? ""
                                 : intern_printf(", or raise the limit with 'sudo sysctl "
                                                 "kernel.perf_event_max_sample_rate=%llu'",
                                                 attr->sample_freq);
        notes_add(&setup->source->notes, "rate-limited", NULL,
                  intern_printf("ask for no more than -F %" PRIu64 "%s", limit, advice),
                  "sampling at %" PRIu64 " Hz, the kernel's limit, instead of %llu Hz", limit,
                  attr->sample_freq);
        attr->sample_freq = limit;
    }
}

static void limit_clock(const struct setup *setup, struct perf_event_attr *attr)
{
    uint64_t fastest = attr->freq ? NS_PER_SECOND / CLOCK_PERIOD_MIN : CLOCK_PERIOD_MIN;
    if (!event_is_clock(attr) ||
        (attr->freq ? attr->sample_freq <= fastest : attr->sample_period >= fastest))
        return;
    attr->sample_period = fastest;
    notes_add(&setup->source->notes, "rate-limited", NULL,
              intern_printf(attr->freq ? "ask for no more than -F %" PRIu64
                                       : "ask for no less than -c %" PRIu64,
                            fastest),
              "sampling every %" PRIu64 " ns, since the kernel's clocks go no faster",
              CLOCK_PERIOD_MIN);
}

static uint64_t expected_rate(const struct perf_event_attr *attr)
{
    if (attr->freq)
        return attr->sample_freq;
    return event_is_clock(attr) ? NS_PER_SECOND / MAX(attr->sample_period, CLOCK_PERIOD_MIN)
                                : GUESSED_RATE;
}

static const char *advise_on_small_rings(const struct setup *setup, size_t got, uint64_t needed)
{
    uint64_t kilobytes = 2 * (uint64_t)get_nprocs() * (2 * needed >> 10);
    bool can_grow = collector_ring_limit() >= needed;
    const char *less = setup->options->ring_bytes
                           ? intern_printf("ask for no more than -m %zuK", got >> 10)
                       : got >= RING_COMFORTABLE ? "sample less often (-F)"
                                                 : NULL;
    if (!can_grow || !geteuid())
        return less ?: "end other profilers, or take some CPUs offline";
    return intern_printf("raise the limit on locked memory (ulimit -l %" PRIu64 ")%s%s", kilobytes,
                         less ? ", or " : "", less ?: "");
}

/* Rings hold a quarter of a second, to ride out a reader that is kept from its CPU. */
static struct error *open_rings(const struct setup *setup, const parsed_event_vec *events)
{
    uint64_t per_second = 0, record = 0;
    for (size_t i = 0; i < events->count; i++) {
        const struct perf_event_attr *attr = &events->items[i].event.attr;
        record = attr->sample_stack_user + RECORD_OVERHEAD;
        per_second += record * expected_rate(attr);
    }
    uint64_t asked = setup->options->ring_bytes;
    uint64_t wanted =
        asked ? asked
              : MIN(MAX(per_second / 4 - per_second / 64, RING_COMFORTABLE), RING_AUTOMATIC_MAX);
    struct error *error =
        collector_open(setup->scope, wanted, 2 * record, &setup->sampled->collector);
    if (error)
        return error;
    size_t got = collector_ring_bytes(setup->sampled->collector);
    uint64_t needed = asked ? asked : MAX(RING_COMFORTABLE, MIN(wanted, per_second / 50));
    if (got < needed)
        notes_add(
            &setup->source->notes, "small-buffers", NULL, advise_on_small_rings(setup, got, needed),
            "sample buffers are only %zu KiB for each CPU, so samples may be lost", got >> 10);
    return NULL;
}

static void plan_gears(const struct setup *setup, const parsed_event_vec *events)
{
    const struct sampling_options *options = setup->options;
    uint64_t per_cpu = 0;
    for (size_t i = events->count; i-- > 0;) {
        const struct perf_event_attr *attr = &events->items[i].event.attr;
        if (attr->freq)
            per_cpu += setup->sampled->frequency = attr->sample_freq;
    }
    bool copies_stacks =
        options->call_graph == CALL_GRAPH_BEST || options->call_graph == CALL_GRAPH_DWARF;
    uint64_t max_rate = options->max_rate;
    if (!max_rate && copies_stacks && !options->frequency)
        max_rate = DEFAULT_MAX_RATE;
    setup->sampled->governor = governor_make(max_rate, per_cpu * setup->cpus.count, clock_now());
}

/* Changes `event` so that another try may succeed, or else returns false. */
static bool settle_for_less(const struct setup *setup, struct parsed_event *event,
                            const struct error *error)
{
    int code = error->code;
    struct perf_event_attr *attr = &event->event.attr;
    if (perf_was_refused(code) && !event->chose_modes && !attr->exclude_kernel) {
        attr->exclude_kernel = attr->exclude_hv = attr->exclude_callchain_kernel = 1;
        notes_add(&setup->source->notes, "user-only", NULL, perf_refusal_cure(error),
                  "time in the kernel is left out: this user may sample only user space");
        return true;
    }
    bool is_unsupported = code == ENOENT || code == ENODEV || code == EOPNOTSUPP || code == EINVAL;
    /* Apple's PMU insists on it, and others refuse it, so each concession is tried both ways. */
    if (is_unsupported && needs_counters(attr) && !event->chose_guest &&
        (attr->exclude_guest = !attr->exclude_guest))
        return true;
    if (is_unsupported && attr->precise_ip) {
        attr->precise_ip--;
        return true;
    }
    if (is_unsupported && variants_unname_pmus(&event->variants))
        return true;
    if (!is_unsupported || setup->options->events.count || attr->type != PERF_TYPE_HARDWARE ||
        attr->branch_sample_type)
        return false;
    event->event.name = event->spelling = intern("cpu-clock");
    event->variants.count = 0;
    attr->type = PERF_TYPE_SOFTWARE;
    attr->config = PERF_COUNT_SW_CPU_CLOCK;
    /* An idle CPU counts no cycles either. */
    attr->exclude_idle = scope_is_system_wide(setup->scope);
    limit_clock(setup, attr);
    return true;
}

static struct error *explain(struct error *error, const struct parsed_event *parsed)
{
    const struct source_event *event = &parsed->event;
    int code = error->code;
    if (perf_was_refused(code) || code == EMFILE || code == ENFILE || code == ESRCH)
        return error;
    if (event->attr.branch_sample_type) {
        error_free(error);
        return error_new(
            "--call-graph lbr needs a hardware event on a CPU with last branch "
            "records, and the kernel refuses it for '%s'; use --call-graph dwarf or fp",
            event->name);
    }
    error_wrap(error, "event '%s'", event->name);
    if (parsed->variants.count > 1)
        return error_advise(error,
                            "it may exist on only one kind of core, so name that core's PMU, "
                            "as in cpu_core/%s/",
                            event->name);
    if (code == EINVAL && !needs_counters(&event->attr))
        return error_advise(error, "check its modifiers, and the rate or period");
    return needs_counters(&event->attr)
               ? error_advise(error, "virtual machines often lack hardware counters, "
                                     "but -e cpu-clock works everywhere")
               : error;
}

/* Whether the target's tasks may run only where the event is counted, as after taskset. */
static bool is_confined(const struct setup *setup, const struct event_variants *variants)
{
    AUTO_FREE pid_vec tids = {0};
    vec_each (tid, &setup->scope->tids)
        vec_push(&tids, *tid);
    vec_each (pid, &setup->scope->pids)
        procfs_list_threads(*pid, &tids);
    vec_each (tid, &tids) {
        cpu_set_t allowed;
        if (sched_getaffinity(*tid, sizeof allowed, &allowed) ||
            vec_any(cpu, &setup->cpus,
                    CPU_ISSET(*cpu, &allowed) &&
                        !variants_select(variants, *cpu, &(struct perf_event_attr){0})))
            return false;
    }
    return tids.count;
}

/* An event that only one kind of core counts says nothing of the time on the others. */
static struct error *check_coverage(const struct setup *setup, const struct parsed_event *event)
{
    size_t covered = 0;
    vec_each (cpu, &setup->cpus)
        covered += variants_select(&event->variants, *cpu, &(struct perf_event_attr){0});
    if (!covered)
        return error_new("event '%s' belongs to another kind of core than these CPUs; "
                         "'lscpu -e' lists the cores",
                         event->event.name);
    if (covered < setup->cpus.count && !is_confined(setup, &event->variants))
        notes_add(&setup->source->notes, "some-cores-only", NULL,
                  "start hotline or its target on those with taskset, or use an event that all "
                  "cores have",
                  "only %zu of the %zu CPUs count '%s', so what runs on the others is left out",
                  covered, setup->cpus.count, event->event.name);
    return NULL;
}

static struct error *open_event(const struct setup *setup, struct parsed_event *event)
{
    struct sampled_events *sampled = setup->sampled;
    struct perf_event_attr *attr = &event->event.attr;
    uint32_t index = (uint32_t)sampled->events.count;
    struct sampled_event *opened = vec_push(&sampled->events, (struct sampled_event){0});
    attr->mmap = index == 0;
    attr->exclude_callchain_kernel = attr->exclude_kernel; /* or newer kernels want privileges */
    attr->disabled = attr->enable_on_exec = setup->is_waiting;

    struct error *error = check_coverage(setup, event);
    if (error)
        return error;
    const struct event_variants *variants = &event->variants;
    while ((error =
                collector_add_variants(sampled->collector, attr, variants, index, opened->gears)) &&
           settle_for_less(setup, event, error))
        error_free(error);
    if (error)
        return explain(error, event);
    sampled->sees_kernel |= !attr->exclude_kernel;
    vec_push(&setup->source->info.events, event->event);
    return NULL;
}

/* They are a comfort, so they leave half of the descriptors for the target's files. */
static bool has_room_for_gears(const struct setup *setup)
{
    struct sampled_events *sampled = setup->sampled;
    uint64_t needed = 0;
    for (size_t i = 0; i < sampled->events.count; i++)
        needed += counter_descriptors(sampled->events.items[i].gears[0]) *
                  (setup->source->info.events.items[i].attr.freq ? sampled->governor.gears : 1);
    struct rlimit files = {.rlim_cur = RLIM_INFINITY};
    getrlimit(RLIMIT_NOFILE, &files);
    uint64_t wanted = 2 * (needed + OTHER_DESCRIPTORS_PER_CPU * (uint64_t)get_nprocs());
    if (wanted > files.rlim_cur)
        notes_add(&setup->source->notes, "fixed-rate", NULL,
                  intern_printf("raise the limit on descriptors to %" PRIu64
                                " (ulimit -n), or choose a lower -F",
                                wanted),
                  "there are too few descriptors for the lower rates, so the rate stays as it is "
                  "even above %" PRIu64 " samples a second",
                  sampled->governor.max_rate);
    return wanted <= files.rlim_cur;
}

static struct error *open_gears(const struct setup *setup, const parsed_event_vec *events)
{
    struct sampled_events *sampled = setup->sampled;
    if (sampled->governor.gears > 1 && !has_room_for_gears(setup))
        sampled->governor.gears = 1;
    for (uint32_t i = 0; i < events->count; i++) {
        const struct parsed_event *event = &events->items[i];
        for (unsigned gear = 1; event->event.attr.freq && gear < sampled->governor.gears; gear++) {
            struct perf_event_attr slower = event->event.attr;
            slower.sample_freq = governor_frequency(slower.sample_freq, gear);
            slower.disabled = 1;
            slower.enable_on_exec = 0;
            struct error *error =
                collector_add_variants(sampled->collector, &slower, &event->variants, i,
                                       &sampled->events.items[i].gears[gear]);
            if (error)
                return explain(error, event);
        }
    }
    return NULL;
}

static bool is_rate_ours(const struct setup *setup, const struct perf_event_attr *attr)
{
    return attr->freq && !setup->options->frequency && !setup->options->max_rate;
}

static void plan_young_tasks(const struct setup *setup, const parsed_event_vec *events)
{
    uint32_t index = source_time_event(&setup->source->info);
    if (index == events->count || !is_rate_ours(setup, &events->items[index].event.attr) ||
        !setup->scope->pids.count || setup->scope->tids.count)
        return;
    struct perf_event_attr attr = events->items[index].event.attr;
    if (!setup->options->stack_bytes)
        attr.sample_stack_user = MIN(attr.sample_stack_user, YOUNG_STACK_BYTES);
    setup->sampled->young =
        young_tasks_new(setup->sampled->collector, &attr, &events->items[index].variants, index);
}

static struct error *open_events(const struct setup *setup, parsed_event_vec *events)
{
    vec_each (event, events) {
        struct perf_event_attr *attr = &event->event.attr;
        set_rate(setup, attr);
        limit_clock(setup, attr);
        sampling_request_stacks(setup->options, attr);
        if (attr->type == PERF_TYPE_TRACEPOINT)
            attr->sample_type |= PERF_SAMPLE_RAW; /* its fields, for recordings */
    }
    plan_gears(setup, events);
    struct error *error = open_rings(setup, events);
    AUTO_FREE string_vec spellings = {0};
    for (size_t i = 0; !error && i < events->count; i++) {
        error = open_event(setup, &events->items[i]);
        vec_push(&spellings, events->items[i].spelling);
    }
    if (error)
        return error;
    events_tell_apart(setup->source->info.events.items, &spellings);
    plan_young_tasks(setup, events);
    return open_gears(setup, events);
}

struct error *sampled_events_open(struct sampled_events *sampled, struct target *target,
                                  const struct sampling_options *options, struct source *source)
{
    struct setup setup = {.sampled = sampled,
                          .options = options,
                          .scope = target_scope(target),
                          .source = source,
                          .is_waiting = target_is_waiting(target)};
    vec_each (cpu, &setup.scope->cpus)
        vec_push(&setup.cpus, *cpu);
    if (!setup.cpus.count)
        cpus_list_online(&setup.cpus);
    AUTO_FREE parsed_event_vec events = {0};
    struct error *error = options->events.count ? NULL : events_parse("cycles", &events);
    for (size_t i = 0; !error && i < options->events.count; i++)
        error = events_parse(options->events.items[i], &events);
    error = error ?: open_events(&setup, &events);
    vec_free(&setup.cpus);
    return error;
}

struct error *sampled_events_add(struct sampled_events *sampled, struct perf_event_attr model,
                                 const struct added_event *event)
{
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .config = event->config,
        .freq = 1,
        .sample_freq = MIN(sampled->frequency ?: DEFAULT_FREQUENCY, DEFAULT_FREQUENCY),
        .sample_type = PERF_SAMPLE_PERIOD |
                       (model.sample_type &
                        (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)),
        .sample_regs_user = model.sample_regs_user,
        .sample_stack_user = model.sample_stack_user,
        .exclude_kernel = !sampled->sees_kernel,
        .exclude_callchain_kernel = 1, /* a fault in a system call is charged to its caller */
    };
    return collector_add_within(sampled->collector, event->scope, &attr,
                                ADDED_EVENT | event->number, &sampled->added);
}

void sampled_events_close(struct sampled_events *sampled)
{
    young_tasks_free(sampled->young);
    if (sampled->collector)
        collector_close(sampled->collector);
    vec_free(&sampled->events);
}

void sampled_events_shift(struct sampled_events *sampled, unsigned from, unsigned to)
{
    vec_each (event, &sampled->events) {
        if (!event->gears[1])
            continue;
        /* In this order, so that no mapping goes unreported. */
        counter_set_enabled(event->gears[to], true);
        counter_set_enabled(event->gears[from], false);
    }
}

void sampled_events_disable(struct sampled_events *sampled)
{
    vec_each (event, &sampled->events)
        for (unsigned gear = 0; gear < GEARS_MAX && event->gears[gear]; gear++)
            counter_set_enabled(event->gears[gear], false);
    if (sampled->added)
        counter_set_enabled(sampled->added, false);
    young_tasks_disable(sampled->young);
}

uint64_t sampled_events_total(const struct sampled_events *sampled, uint32_t event)
{
    uint64_t total = 0;
    for (unsigned gear = 0; gear < GEARS_MAX && sampled->events.items[event].gears[gear]; gear++)
        total += counter_total(sampled->events.items[event].gears[gear]);
    return total;
}

uint64_t sampled_events_lost(const struct sampled_events *sampled)
{
    uint64_t lost = 0;
    for (size_t i = 0; i < sampled->events.count; i++)
        for (unsigned gear = 0; gear < GEARS_MAX && sampled->events.items[i].gears[gear]; gear++)
            lost += counter_lost(sampled->events.items[i].gears[gear]);
    return lost;
}
