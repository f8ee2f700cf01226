#include "probe/backends/perf_trap.h"

#include <errno.h>
#include <signal.h>

#include "base/clock.h"
#include "base/intern.h"
#include "callchain/bursts.h"
#include "capture/samplers.h"
#include "capture/target/snapshot.h"
#include "probe/backends/breakpoints.h"
#include "probe/backends/probed_code.h"

enum {
    TRACKING_TAG = INT32_MAX,
    RING_BYTES = 2 << 20,
    ALL_HITS_RING_BYTES = 32 << 20,
    LEAST_RING_BYTES = 64 << 10,
    HIT_STACK_BYTES = 8192,
    HITS_PER_WAKEUP = 16,
    HIT_COST_NS = 10000, /* a generous guess */
    BURST_SPREAD = 4,    /* on a busy machine the traps are spread over more time than they cost */
    KERNEL_ENOTSUPP = 524,
};

/* An arming that lasts this long within its budget is no burst. */
#define CALM_NS (50 * NS_PER_MS)

static void warn(struct armoury *armoury, struct error *error)
{
    const char *warning = intern(error->message);
    error_free(error);
    vec_each (known, &armoury->warnings)
        if (*known == warning)
            return;
    vec_push(&armoury->warnings, warning);
}

/* What every trigger samples. */
static struct perf_event_attr hit_attr(const struct watch_options *options)
{
    struct perf_event_attr attr = {.sample_period = 1, .disabled = 1};
    if (!options->all_hits)
        attr.wakeup_events = HITS_PER_WAKEUP;
    if (options->wants_stacks)
        sampling_request_stacks(&(struct sampling_options){.stack_bytes = HIT_STACK_BYTES}, &attr);
    return attr;
}

static struct error *explain(const struct armoury *armoury, struct error *error)
{
    const char *cause = NULL;
    if (armoury->uses_breakpoints && error->code == ENOSPC)
        cause = "the hardware breakpoints are all in use; remove a probe, or run with sudo";
    else if (armoury->uses_breakpoints && (error->code == ENOENT || error->code == EOPNOTSUPP))
        cause = "this machine has no hardware breakpoints; run with sudo";
    else if (error->code == KERNEL_ENOTSUPP || error->code == EOPNOTSUPP ||
             (ARCH_HOST == ARCH_AARCH64 && !armoury->uses_breakpoints && error->code == EINVAL))
        cause = "the kernel cannot probe the instruction there; try a line nearby";
    if (!cause)
        return error;
    error_free(error);
    return error_new("%s", cause);
}

static struct error *open_trigger(struct armoury *armoury, struct trigger *trigger, bool on_exec)
{
    const struct armed_probe *armed = &armoury->probes.items[trigger->probe];
    struct perf_event_attr attr = hit_attr(armoury->options);
    attr.enable_on_exec = on_exec;
    if (armoury->uses_breakpoints) {
        breakpoint_request(armed->probe, &armed->probe->sites.items[trigger->part],
                           trigger->address, &attr);
    } else {
        attr.type = PERF_TYPE_TRACEPOINT;
        attr.config = armed->tracepoints.events.items[trigger->part].id;
        attr.sample_type |= PERF_SAMPLE_RAW;
    }
    uint32_t tag = (uint32_t)(trigger - armoury->triggers.items);
    struct error *error = collector_add(armoury->collector, &attr, tag, &trigger->counter);
    return error ? error_wrap(explain(armoury, error), "cannot arm %s", armed->probe->name) : NULL;
}

/* The triggers are enabled together, so that no site or thread gets a head start on the budget. */
static struct error *arm(struct armoury *armoury, size_t probe, bool on_exec)
{
    struct armed_probe *armed = &armoury->probes.items[probe];
    struct error *error = NULL;
    armed->armed_at = clock_now();
    armed->rests_until = armed->hits_since_armed = 0;
    /* The profile may see a burst's samples long before our thread gets a CPU to end it. */
    if (!armed->open_burst)
        armed->open_burst = burst_note(armed->armed_at, BURST_OPEN);
    vec_each (trigger, &armoury->triggers)
        if (trigger->probe == probe && !trigger->counter && !error)
            error = open_trigger(armoury, trigger, on_exec);
    vec_each (trigger, &armoury->triggers)
        if (trigger->probe == probe && trigger->counter && !on_exec)
            counter_set_enabled(trigger->counter, true);
    armed->arming_took = clock_now() - armed->armed_at;
    return error;
}

/* It is no news that the target has ended. */
static void arm_or_warn(struct armoury *armoury, size_t probe)
{
    struct error *error = arm(armoury, probe, false);
    if (error && error->code != ESRCH)
        warn(armoury, error);
    else
        error_free(error);
}

static bool add_breakpoint(struct armoury *armoury, struct trigger wanted)
{
    vec_each (trigger, &armoury->triggers)
        if (trigger->probe == wanted.probe && trigger->address.v == wanted.address.v)
            return false;
    if (armoury->triggers.count >= BREAKPOINTS_MAX) {
        warn(armoury, error_new("the target's processes have the probed code at more than %d "
                                "addresses, so some go unwatched; run with sudo",
                                BREAKPOINTS_MAX));
        return false;
    }
    vec_push(&armoury->triggers, wanted);
    return true;
}

static const struct mapping *find_mapping(struct armoury *armoury, const struct record *record,
                                          run_addr address)
{
    const struct task *task = processes_task(armoury->batcher.processes, record->pid, record->tid);
    return address_space_find(task->process->space, address);
}

/* Breakpoints take run-time addresses, so they follow the mappings. */
static void place_breakpoints(struct armoury *armoury, const struct record *record)
{
    const struct mapping *mapping = find_mapping(armoury, record, record->mmap.start);
    for (size_t i = 0; mapping && i < armoury->probes.count; i++) {
        const struct armed_probe *armed = &armoury->probes.items[i];
        if (!probed_object_is(mapping->object, armed->probe->object))
            continue;
        bool is_new = false;
        for (size_t site = 0; site < armed->probe->sites.count; site++) {
            uint64_t within = armed->probe->sites.items[site].offset.v - mapping->offset.v;
            struct trigger trigger = {i, site, {mapping->start.v + within}, NULL};
            if (within < mapping->end.v - mapping->start.v)
                is_new |= add_breakpoint(armoury, trigger);
        }
        if (!is_new || !armed->armed_at)
            continue;
        warn(armoury, error_new("%s was loaded after arming, so its first hits may be missing; "
                                "run with sudo to get them all",
                                mapping->object->name));
        if (!armed->rests_until)
            arm_or_warn(armoury, i);
    }
}

void armoury_track(struct armoury *armoury, const struct record *record)
{
    pid_vec *pids = &armoury->scope.pids;
    batcher_add(&armoury->batcher, record);
    if (record->kind == RECORD_MMAP && record->pid > 0 && armoury->uses_breakpoints)
        place_breakpoints(armoury, record);
    if (record->kind == RECORD_FORK && pids_contain(pids, record->task.parent_pid) &&
        !pids_contain(pids, record->pid))
        vec_push(pids, record->pid);
    /* The last one stays, since a scope without any would be the whole machine. */
    for (size_t i = pids->count; record->kind == RECORD_EXIT && pids->count > 1 && i-- > 0;)
        if (kill(pids->items[i], 0) != 0 && errno == ESRCH)
            vec_remove(pids, i);
}

struct hit *armoury_decode(struct armoury *armoury, const struct record *record)
{
    if (record->event >= armoury->triggers.count)
        return NULL;
    const struct trigger *trigger = &armoury->triggers.items[record->event];
    struct armed_probe *armed = &armoury->probes.items[trigger->probe];
    struct hit *hit = NULL;
    if (armoury->uses_breakpoints) {
        /* After an exec, or in another process, the address may hold other code. */
        const struct probe_site *site = &armed->probe->sites.items[trigger->part];
        const struct mapping *mapping = find_mapping(armoury, record, trigger->address);
        if (mapping && mapping_offset(mapping, trigger->address).v == site->offset.v &&
            probed_object_is(mapping->object, armed->probe->object))
            hit = breakpoint_decode(armed->probe, site, &record->sample);
    } else {
        hit = tracepoints_decode(&armed->tracepoints, trigger->part, record->sample.raw);
    }
    armed->hits_since_armed++;
    if (hit) {
        hit->pid = record->pid;
        hit->tid = record->tid;
        hit->comm = processes_task(armoury->batcher.processes, record->pid, record->tid)->comm;
    }
    return hit;
}

static void close_burst(struct armed_probe *armed, uint64_t end)
{
    if (armed->open_burst)
        burst_close(armed->open_burst, end);
    armed->open_burst = 0;
}

uint64_t armoury_saw_calm(struct armoury *armoury, size_t probe, uint64_t time)
{
    struct armed_probe *armed = &armoury->probes.items[probe];
    budget_refill(&armed->budget, time);
    if (time >= armed->armed_at + CALM_NS)
        close_burst(armed, armed->armed_at);
    return armed->open_burst ? armed->armed_at + CALM_NS : UINT64_MAX;
}

void armoury_rest(struct armoury *armoury, size_t probe)
{
    struct armed_probe *armed = &armoury->probes.items[probe];
    uint64_t began = clock_now(), trapped = 0;
    vec_each (trigger, &armoury->triggers) {
        if (trigger->probe != probe || !trigger->counter)
            continue;
        trapped += counter_total(trigger->counter);
        collector_remove(armoury->collector, trigger->counter);
        trigger->counter = NULL;
    }
    uint64_t now = clock_now(), unread = trapped - MIN(trapped, armed->hits_since_armed);
    uint64_t cost = (unread + BUDGET_SAVINGS) * HIT_COST_NS + armed->arming_took;
    /* Closing a kprobe is slow, but the slow part comes after the trap is gone. */
    cost = MIN(cost, began - armed->armed_at) + (armed->probe->is_kernel ? 0 : now - began);
    armed->rests_until = budget_rest(&armed->budget, now, cost);
    if (!armed->open_burst)
        burst_note(now - MIN(BURST_SPREAD * cost, now - armed->armed_at), now + NS_PER_MS);
    close_burst(armed, now + NS_PER_MS);
}

void armoury_wake(struct armoury *armoury, size_t probe)
{
    arm_or_warn(armoury, probe);
    budget_begin_burst(&armoury->probes.items[probe].budget, clock_now());
}

uint64_t armoury_lost(const struct armoury *armoury, size_t probe)
{
    uint64_t lost = 0;
    vec_each (trigger, &armoury->triggers)
        if (trigger->probe == probe && trigger->counter)
            lost += counter_lost(trigger->counter);
    return lost;
}

void armoury_silence(struct armoury *armoury)
{
    vec_each (trigger, &armoury->triggers)
        if (trigger->counter)
            counter_set_enabled(trigger->counter, false);
}

/* Descendants are listed once, and then followed by their forks: a burst has no time to search. */
static void copy_scope(struct scope *copy, const struct watch_options *options)
{
    const struct scope *scope = options->scope;
    vec_each (pid, &scope->pids)
        vec_push(&copy->pids, *pid);
    vec_each (tid, &scope->tids)
        vec_push(&copy->tids, *tid);
    vec_each (cpu, &scope->cpus)
        vec_push(&copy->cpus, *cpu);
    if (scope->is_command || options->children_since)
        procfs_add_descendants(&copy->pids, scope->is_command ? 0 : options->children_since);
}

static struct error *prepare_probes(struct armoury *armoury)
{
    size_t sites = 0;
    vec_each (probe, &armoury->options->probes) {
        struct error *error = watch_check_rights((*probe)->is_kernel, &armoury->uses_breakpoints);
        struct armed_probe *armed =
            vec_push(&armoury->probes, (struct armed_probe){.probe = *probe});
        sites += (*probe)->sites.count;
        if (!error && !armoury->uses_breakpoints)
            error = tracepoints_define(&armed->tracepoints, *probe,
                                       armoury->options->before_exec ? NULL : &armoury->scope);
        if (error)
            return error_wrap(error, "cannot arm %s", (*probe)->name);
        for (size_t i = 0; i < armed->tracepoints.events.count; i++)
            vec_push(&armoury->triggers,
                     (struct trigger){.probe = armoury->probes.count - 1, .part = i});
    }
    if (armoury->uses_breakpoints && sites > BREAKPOINTS_MAX)
        return error_new("there are %zu sites to watch, but without root only %d hardware "
                         "breakpoints; run with sudo, or name fewer sites",
                         sites, BREAKPOINTS_MAX);
    return NULL;
}

static struct error *start_tracking(struct armoury *armoury)
{
    const struct watch_options *options = armoury->options;
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .config = PERF_COUNT_SW_DUMMY,
                                   .exclude_kernel = 1,
                                   .mmap = 1,
                                   .disabled = options->before_exec,
                                   .enable_on_exec = options->before_exec};
    struct counter *tracker;
    struct error *error =
        collector_open(&armoury->scope, options->all_hits ? ALL_HITS_RING_BYTES : RING_BYTES,
                       LEAST_RING_BYTES, &armoury->collector);
    error = error ?: collector_add(armoury->collector, &attr, TRACKING_TAG, &tracker);
    if (error)
        return error;

    struct snapshot snapshot = {.time = clock_now()};
    if (options->wants_stacks && options->probes.items[0]->is_kernel)
        snapshot_add_kernel(&snapshot);
    if (!options->before_exec)
        snapshot_add_scope(&snapshot, &armoury->scope);
    /* A child that was there before us is out of scope, so its fork must not be followed. */
    for (struct record record; snapshot_next(&snapshot, &record);)
        if (record.kind == RECORD_FORK)
            batcher_add(&armoury->batcher, &record);
        else
            armoury_track(armoury, &record);
    return NULL;
}

struct error *armoury_open(struct armoury *armoury, const struct watch_options *options)
{
    *armoury = (struct armoury){.options = options};
    armoury->source.info = (struct source_info){.arch = ARCH_HOST, .is_live = true};
    vec_push(&armoury->source.info.events,
             (struct source_event){intern("hits"), hit_attr(options)});
    batcher_init(&armoury->batcher, &armoury->source, options->objects);
    copy_scope(&armoury->scope, options);

    struct error *error = prepare_probes(armoury);
    error = error ?: start_tracking(armoury);
    for (size_t i = 0; !error && i < armoury->probes.count; i++) {
        armoury->probes.items[i].budget = budget_make(clock_now());
        error = arm(armoury, i, options->before_exec);
    }
    return error;
}

void armoury_close(struct armoury *armoury)
{
    if (armoury->collector)
        collector_close(armoury->collector);
    vec_each (armed, &armoury->probes)
        close_burst(armed, clock_now());
    vec_each (armed, &armoury->probes)
        tracepoints_remove(&armed->tracepoints);
    batcher_free(&armoury->batcher);
    scope_free(&armoury->scope);
    vec_free(&armoury->source.info.events);
    vec_free(&armoury->probes);
    vec_free(&armoury->triggers);
    vec_free(&armoury->warnings);
}
