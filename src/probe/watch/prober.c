#include "probe/watch/prober.h"

#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/intern.h"
#include "base/thread.h"
#include "capture/perf/ring.h"
#include "capture/samplers.h"
#include "capture/target/snapshot.h"
#include "probe/watch/trap_group.h"

#define LOOK_NS (100 * NS_PER_MS)

enum {
    TRACKING_TAG = INT32_MAX,
    RING_BYTES = 2 << 20,
    ALL_HITS_RING_BYTES = 32 << 20,
    LEAST_RING_BYTES = 64 << 10,
    HIT_STACK_BYTES = 8192,
    HITS_PER_WAKEUP = 16,
};

struct prober {
    struct prober_options options;
    atomic_bool is_closing, stops_all;
    _Atomic uint64_t dropped, lost; /* by the queue, and by the kernel */

    /* Over what follows. The thread holds it unless it sleeps. */
    pthread_mutex_t lock;
    struct trap_host host; /* its collector and the thread come with the first arming */
    pthread_t thread;
    VEC(struct trap_group *) groups; /* those that are armed or resting */
    uint32_t trap_count;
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
            .host.attr = {.sample_period = 1,
                          .disabled = 1,
                          .wakeup_events = options->all_hits ? 0 : HITS_PER_WAKEUP});
    if (options->wants_stacks)
        sampling_request_stacks(&(struct sampling_options){.stack_bytes = HIT_STACK_BYTES},
                                &prober->host.attr);
    return prober;
}

static void follow_mappings(struct prober *prober, const struct record *record)
{
    const struct mapping *mapping =
        prober->host.processes ? processes_apply(prober->host.processes, record) : NULL;
    for (size_t i = 0; mapping && record->pid > 0 && i < prober->groups.count; i++)
        trap_group_follow(prober->groups.items[i], mapping);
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

static void take_sample(struct prober *prober, struct record *record)
{
    uint32_t number = record->event >> TRIGGER_BITS;
    vec_each (group, &prober->groups)
        vec_each (trap, &(*group)->traps)
            if (trap->number == number)
                prober->dropped += !trap_group_take(*group, trap, record);
}

static void drain(struct prober *prober)
{
    uint64_t lost = 0;
    collector_start_round(prober->host.collector);
    for (struct record record; collector_next(prober->host.collector, &record);) {
        if (record.kind == RECORD_SAMPLE) {
            take_sample(prober, &record);
        } else if (record.kind == RECORD_LOST) {
            lost += record.lost;
        } else {
            follow_mappings(prober, &record);
            follow_forks(&prober->host.scope.pids, &record);
        }
    }
    prober->lost += prober->options.all_hits ? lost : 0;
    /* Under a budget, a watch that overflows the rings is simply one to be sampled. */
    vec_each (group, &prober->groups)
        if (lost && (*group)->has_budget && trap_group_count_lost(*group))
            trap_group_rest(*group);
}

static void publish(struct prober *prober)
{
    uint64_t now = clock_now();
    pthread_mutex_lock(&prober->news_lock);
    vec_each (group, &prober->groups)
        trap_group_publish(*group, now - prober->published_at);
    while (prober->warnings_published < prober->host.warnings.count)
        vec_push(&prober->warnings, prober->host.warnings.items[prober->warnings_published++]);
    pthread_mutex_unlock(&prober->news_lock);
    prober->published_at = now;
}

/* Takes in all that has happened, and disarms the groups that are to stop. */
static void catch_up(struct prober *prober)
{
    /* The clock is read first, so that who asked for a stop before that time finds it done. */
    uint64_t now = clock_now(), lost = 0;
    AUTO_FREE VEC(struct trap_group *) stopping = {0};
    vec_each (group, &prober->groups)
        if ((*group)->should_stop || prober->stops_all)
            vec_push(&stopping, *group);
    vec_each (group, &stopping)
        vec_each (trap, &(*group)->traps)
            trap->backend->enable(trap, false);
    drain(prober);
    vec_each (group, &stopping) {
        uint64_t own = trap_group_count_lost(*group);
        if (own && (*group)->has_budget)
            trap_group_rest(*group);
        lost += (*group)->has_budget ? 0 : own;
        trap_group_disarm(*group);
    }
    /* Lost records count forks and exits too, so they stand in only before Linux 6.0. */
    prober->lost = lost ?: prober->lost;
    publish(prober);
    vec_each (stopped, &stopping)
        vec_keep_if(group, &prober->groups, *group != *stopped);
    record_queue_advance(prober->options.queue, prober->groups.count ? now : UINT64_MAX);
}

static void *run(void *argument)
{
    struct prober *prober = argument;
    int wakeup = record_queue_fd(prober->options.queue);
    /* A burst lasts until this thread gets a CPU, so where it may, it goes first. */
    if (!prober->options.all_hits)
        setpriority(PRIO_PROCESS, (id_t)gettid(), PRIO_MIN);
    while (!prober->is_closing) {
        pthread_mutex_lock(&prober->lock);
        uint64_t now = clock_now(), next = prober->groups.count ? now + LOOK_NS : UINT64_MAX;
        catch_up(prober);
        vec_each (group, &prober->groups) {
            uint64_t wanted = trap_group_tend(*group, now);
            next = MIN(next, wanted);
        }
        pthread_mutex_unlock(&prober->lock);
        collector_sleep(prober->host.collector, wakeup, clock_ms_until(next));
        wakeup_clear(wakeup);
    }
    return NULL;
}

/* Descendants are listed once, and then followed by their forks: a burst has no time to search. */
static struct scope list_scope(const struct prober_options *options)
{
    const struct scope *scope = options->scope;
    struct scope copy = {0};
    vec_each (pid, &scope->pids)
        vec_push(&copy.pids, *pid);
    vec_each (tid, &scope->tids)
        vec_push(&copy.tids, *tid);
    vec_each (cpu, &scope->cpus)
        vec_push(&copy.cpus, *cpu);
    procfs_add_descendants(&copy.pids, scope->is_command ? 0 : options->children_since);
    return copy;
}

static struct error *start(struct prober *prober, bool before_exec)
{
    struct trap_host *host = &prober->host;
    struct perf_event_attr attr = perf_dummy_attr();
    attr.mmap = 1;
    attr.disabled = attr.enable_on_exec = before_exec;
    struct collector *collector;
    struct counter *tracker;
    scope_free(&host->scope);
    host->scope = list_scope(&prober->options);
    struct error *error =
        collector_open(&host->scope, prober->options.all_hits ? ALL_HITS_RING_BYTES : RING_BYTES,
                       LEAST_RING_BYTES, &collector);
    if (!error && (error = collector_add(collector, &attr, TRACKING_TAG, &tracker)))
        collector_close(collector);
    if (error)
        return error;
    host->collector = collector;
    prober->thread = thread_start("prober", run, prober);
    return NULL;
}

/* Tells the new groups of the code that is mapped already, and the reader of the kernel's, which a
 * sampler of user space leaves out. */
static void take_snapshots(struct prober *prober, const struct watch *watch, bool before_exec)
{
    struct trap_host *host = &prober->host;
    struct snapshot snapshot = {.time = clock_now()};
    struct record record;
    if (prober->options.wants_stacks && watch->probes.items[0]->is_kernel)
        snapshot_add_kernel(&snapshot);
    while (snapshot_next(&snapshot, &record)) {
        record.mmap.path = intern(record.mmap.path);
        record_queue_push(prober->options.queue, &record, NULL);
    }
    if (watch->backend->follow && !host->processes)
        host->processes = processes_new(&(struct source_info){.arch = ARCH_HOST, .is_live = true},
                                        prober->options.objects);
    if (watch->backend->follow && !before_exec)
        snapshot_add_scope(&snapshot, &host->scope);
    while (snapshot_next(&snapshot, &record))
        follow_mappings(prober, &record);
}

static struct error *arm_prepared(struct prober *prober, watch_vec watches, bool before_exec)
{
    struct error *error = prober->host.collector ? NULL : start(prober, before_exec);
    if (error)
        return error;
    catch_up(prober); /* a watch that these replace may hold the only breakpoints */
    record_queue_advance(prober->options.queue, clock_now());
    vec_each (watch, &watches) {
        vec_push(&prober->groups, (*watch)->group);
        vec_each (trap, &(*watch)->group->traps) {
            trap->host = &prober->host;
            trap->number = prober->trap_count++ % (TRACKING_TAG >> TRIGGER_BITS);
        }
    }
    take_snapshots(prober, watches.items[0], before_exec);
    uint64_t now = clock_now();
    vec_each (watch, &watches) {
        (*watch)->armed_at = now;
        (*watch)->group->budget = budget_make(clock_now());
        error = error ?: trap_group_arm((*watch)->group, before_exec);
    }
    wakeup_signal(record_queue_fd(prober->options.queue));
    return error;
}

struct error *prober_arm(struct prober *prober, watch_vec watches, bool before_exec)
{
    const struct backend *backend = watches.items[0]->backend;
    size_t sites = 0;
    vec_each (watch, &watches)
        vec_each (probe, &(*watch)->probes)
            sites += (*probe)->sites.count;
    struct error *error = backend->check_sites ? backend->check_sites(sites) : NULL;
    struct scope scope = list_scope(&prober->options);
    vec_each (watch, &watches)
        error = error ?: trap_group_prepare((*watch)->group, before_exec ? NULL : &scope);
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
    if (prober->host.collector)
        catch_up(prober);
    pthread_mutex_unlock(&prober->lock);
    trap_group_release(watch->group);
}

void prober_adopt(struct prober *prober, struct watch *watch)
{
    watch->group = xmalloc(sizeof *watch->group);
    *watch->group = (struct trap_group){.watch = watch,
                                        .queue = prober->options.queue,
                                        .has_budget = !prober->options.all_hits,
                                        .published.rate = -1};
}

void prober_forget(struct watch *watch)
{
    free(watch->group);
}

void prober_pause(struct prober *prober)
{
    pthread_mutex_lock(&prober->lock);
    vec_each (group, &prober->groups)
        if ((*group)->has_budget)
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
    return prober->dropped + prober->lost;
}

void prober_free(struct prober *prober)
{
    struct trap_host *host = &prober->host;
    if (host->collector) {
        prober->is_closing = true;
        wakeup_signal(record_queue_fd(prober->options.queue));
        pthread_join(prober->thread, NULL);
        collector_close(host->collector);
    }
    if (host->processes)
        processes_free(host->processes);
    scope_free(&host->scope);
    vec_free(&host->warnings);
    vec_free(&prober->warnings);
    vec_free(&prober->groups);
    free(prober);
}
