#include "probe/watch/prober.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/intern.h"
#include "base/thread.h"
#include "capture/samplers.h"
#include "capture/target/snapshot.h"
#include "probe/backends/ptrace.h"
#include "probe/watch/placement.h"

#define LOOK_NS (100 * NS_PER_MS)

enum {

    RING_BYTES = 2 << 20,
    ALL_HITS_RING_BYTES = 32 << 20,

    HIT_STACK_BYTES = 8192,
};

struct prober {
    struct prober_options options;
    atomic_bool is_closing, stops_all;
    _Atomic uint64_t lost; /* records of any kind, as the kernel tells of them */

    /* Over what follows. The thread holds it unless it sleeps. */
    pthread_mutex_t lock;
    struct placement placement;
    pthread_t thread; /* from the first arming on */
    bool has_thread;
    uint64_t published_at;
    size_t warnings_published;

    pthread_mutex_t news_lock; /* never held for long: over this, and each published status */
    string_vec warnings;
};

struct prober *prober_new(const struct prober_options *options)
{
    struct prober *prober =
        NEW(struct prober, .options = *options, .lock = PTHREAD_MUTEX_INITIALIZER,
            .news_lock = PTHREAD_MUTEX_INITIALIZER,
            .placement.host = {.target = options->target,
                               .children_since = options->children_since,
                               .objects = options->objects,
                               .attr = {.sample_period = 1, .disabled = 1},
                               .ring_bytes = options->all_hits ? ALL_HITS_RING_BYTES : RING_BYTES});
    if (options->wants_stacks)
        sampling_request_stacks(&(struct sampling_options){.stack_bytes = HIT_STACK_BYTES},
                                &prober->placement.host.attr);
    return prober;
}

static void follow_forks(pid_vec *pids, const struct record *record)
{
    if (record->kind == RECORD_FORK && pids_contain(pids, record->task.parent_pid) &&
        !pids_contain(pids, record->pid))
        vec_push(pids, record->pid);
    /* The last one stays, since a scope without any would be the whole machine. */
    for (size_t i = pids->count; record->kind == RECORD_EXIT && pids->count > 1 && i-- > 0;)
        if (kill(pids->items[i], 0) != 0 && errno == ESRCH)
            vec_remove(pids, i);
}

static void take_record(struct placement *placement, struct record *record,
                        const struct mapping *mapping)
{
    if (mapping && record->pid > 0)
        placement_follow(placement, record, mapping);
    vec_each (group, &placement->groups) {
        if (record->kind != RECORD_SAMPLE)
            trap_group_hear(*group, record);
        vec_each (trap, &(*group)->set->traps)
            if (record->kind == RECORD_SAMPLE && trap->number == record->event >> TRIGGER_BITS)
                trap_group_take(*group, trap, record);
    }
}

static void drain(struct prober *prober)
{
    struct placement *placement = &prober->placement;
    struct trap_host *host = &placement->host;
    struct record record;
    bool has_lost = false;
    if (host->collector)
        collector_start_round(host->collector);
    while (host->collector && collector_next(host->collector, &record)) {
        has_lost |= record.kind == RECORD_LOST;
        prober->lost += record.kind == RECORD_LOST ? record.lost : 0;
        follow_forks(&host->scope.pids, &record);
        take_record(placement, &record, processes_apply(host->processes, &record));
    }
    tracing_start_round(host);
    for (const struct mapping *mapping; tracing_next(host, &record, &mapping);)
        take_record(placement, &record, mapping);
    vec_each (group, &placement->groups)
        if (has_lost || (*group)->set->backend == &ptrace_backend)
            trap_group_count_lost(*group);
}

static void publish(struct prober *prober)
{
    uint64_t now = clock_now();
    pthread_mutex_lock(&prober->news_lock);
    vec_each (group, &prober->placement.groups)
        trap_group_publish(*group, now - prober->published_at);
    while (prober->warnings_published < prober->placement.host.warnings.count)
        vec_push(&prober->warnings,
                 prober->placement.host.warnings.items[prober->warnings_published++]);
    pthread_mutex_unlock(&prober->news_lock);
    prober->published_at = now;
}

/* Takes in all that has happened, and disarms the groups that are to stop. */
static void catch_up(struct prober *prober)
{
    /* The clock is read first, so that who asked for a stop before that time finds it done. */
    uint64_t now = clock_now();
    struct placement *placement = &prober->placement;
    AUTO_FREE trap_group_vec stopping = {0};
    vec_each (group, &placement->groups)
        if ((*group)->should_stop || prober->stops_all)
            trap_group_halt(*vec_push(&stopping, *group));
    drain(prober);
    vec_each (group, &stopping)
        trap_group_count_lost(*group);
    publish(prober);
    vec_each (group, &stopping)
        placement_remove(placement, *group);
    record_queue_advance(prober->options.queue, placement->groups.count ? now : UINT64_MAX);
}

/* Returns when it next has work, even if none of `fds` is ready. */
static uint64_t tend(struct prober *prober, pollfd_vec *fds)
{
    struct placement *placement = &prober->placement;
    uint64_t now = clock_now(), next = placement->groups.count ? now + LOOK_NS : UINT64_MAX;
    catch_up(prober);
    placement_review(placement);
    vec_each (group, &placement->groups) {
        uint64_t wanted = (*group)->should_stop ? 0 : trap_group_tend(*group, now);
        next = MIN(next, wanted);
    }
    vec_push(fds, {tracing_fd(&placement->host), POLLIN, 0});
    if (placement->host.collector)
        collector_list_rings(placement->host.collector, fds);
    return tracing_has_records(&placement->host) ? 0 : next;
}

static void *run(void *argument)
{
    struct prober *prober = argument;
    int wakeup = record_queue_fd(prober->options.queue);
    AUTO_FREE pollfd_vec fds = {0};
    /* A burst lasts until this thread gets a CPU, and a traced thread waits for it. */
    if (!prober->options.all_hits)
        thread_hurry();
    while (!prober->is_closing) {
        fds.count = 0;
        vec_push(&fds, {wakeup, POLLIN, 0});
        pthread_mutex_lock(&prober->lock);
        uint64_t next = tend(prober, &fds);
        pthread_mutex_unlock(&prober->lock);
        poll_until(fds.items, fds.count, next);
        if (fds.items[0].revents)
            wakeup_clear(wakeup);
    }
    return NULL;
}

/* A sampler of user space leaves the kernel's code out. */
static void tell_of_kernel(struct prober *prober)
{
    struct snapshot snapshot = {.time = clock_now()};
    snapshot_add_kernel(&snapshot);
    for (struct record record; snapshot_next(&snapshot, &record);) {
        record.mmap.path = intern(record.mmap.path);
        record_queue_push(prober->options.queue, &record, NULL);
    }
}

static struct error *arm_prepared(struct prober *prober, watch_vec watches, bool before_exec)
{
    if (!prober->has_thread)
        prober->thread = thread_start("prober", run, prober);
    prober->has_thread = true;
    catch_up(prober); /* a watch that these replace may hold the only breakpoints */
    record_queue_advance(prober->options.queue, clock_now());
    if (prober->options.wants_stacks && watches.items[0]->probes.items[0]->is_kernel)
        tell_of_kernel(prober);
    struct error *error = NULL;
    uint64_t now = clock_now();
    prober->placement.host.before_exec = before_exec;
    if (watches.items[0]->probes.items[0]->timing)
        prober->placement.host.ring_bytes = ALL_HITS_RING_BYTES;
    vec_each (watch, &watches) {
        (*watch)->armed_at = now;
        (*watch)->group->budget = budget_make(clock_now());
        error = error ?: placement_add(&prober->placement, (*watch)->group);
    }
    prober->placement.host.before_exec = false;
    publish(prober);
    wakeup_signal(record_queue_fd(prober->options.queue));
    return error;
}

struct error *prober_arm(struct prober *prober, watch_vec watches, bool before_exec)
{
    struct error *error = NULL;
    struct scope scope = trap_host_list_scope(&prober->placement.host);
    vec_each (watch, &watches) {
        struct trap_group *group = (*watch)->group;
        error = error ?: trap_group_prepare(group, group->sets, before_exec ? NULL : &scope);
    }
    scope_free(&scope);
    pthread_mutex_lock(&prober->lock);
    error = error ?: arm_prepared(prober, watches, before_exec);
    pthread_mutex_unlock(&prober->lock);
    for (size_t i = 0; error && i < watches.count; i++)
        prober_release(prober, watches.items[i]);
    return error;
}

void prober_stop(struct prober *prober, struct watch *watch)
{
    watch->group->should_stop = true;
    wakeup_signal(record_queue_fd(prober->options.queue));
}

void prober_stop_all(struct prober *prober)
{
    prober->stops_all = true;
    wakeup_signal(record_queue_fd(prober->options.queue));
}

void prober_release(struct prober *prober, struct watch *watch)
{
    watch->group->should_stop = true;
    pthread_mutex_lock(&prober->lock);
    catch_up(prober);
    pthread_mutex_unlock(&prober->lock);
    trap_group_release(watch->group);
}

void prober_adopt(struct prober *prober, struct watch *watch)
{
    watch->group = xmalloc(sizeof *watch->group);
    *watch->group = (struct trap_group){.watch = watch,
                                        .queue = prober->options.queue,
                                        .host = &prober->placement.host,
                                        .published.rate = -1};
    for (size_t i = 0; i < watch->backends.count; i++)
        watch->group->sets[i].backend = watch->backends.items[i];
}

void prober_forget(struct watch *watch)
{
    free(watch->group);
}

void prober_pause(struct prober *prober)
{
    pthread_mutex_lock(&prober->lock);
    vec_each (group, &prober->placement.groups)
        if (!(*group)->watch->all_hits)
            trap_group_rest(*group);
}

void prober_resume(struct prober *prober)
{
    pthread_mutex_unlock(&prober->lock);
}

struct watch_status prober_status(struct prober *prober, const struct watch *watch)
{
    pthread_mutex_lock(&prober->news_lock);
    struct watch_status status = watch->group->published;
    pthread_mutex_unlock(&prober->news_lock);
    return status;
}

const char *prober_take_warning(struct prober *prober)
{
    pthread_mutex_lock(&prober->news_lock);
    const char *warning = prober->warnings.count ? prober->warnings.items[0] : NULL;
    if (warning)
        vec_remove(&prober->warnings, 0);
    pthread_mutex_unlock(&prober->news_lock);
    return warning;
}

uint64_t prober_count_lost(const struct prober *prober)
{
    return prober->options.all_hits ? prober->lost : 0;
}

void prober_free(struct prober *prober)
{
    struct trap_host *host = &prober->placement.host;
    if (prober->has_thread) {
        prober->is_closing = true;
        wakeup_signal(record_queue_fd(prober->options.queue));
        pthread_join(prober->thread, NULL);
    }
    if (host->collector)
        collector_close(host->collector);
    tracing_free(host);
    if (host->processes)
        processes_free(host->processes);
    scope_free(&host->scope);
    vec_free(&host->warnings);
    vec_free(&prober->warnings);
    vec_free(&prober->placement.groups);
    free(prober);
}
