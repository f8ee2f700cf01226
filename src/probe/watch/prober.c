#include "probe/watch/watch.h"

#include <errno.h>
#include <math.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/thread.h"
#include "capture/perf/ring.h"
#include "capture/refusal.h"
#include "probe/backends/perf_trap.h"

/* Hits wait this long, so that those which turn out to open a burst can be marked as sampled. */
#define HOLD_NS (50 * NS_PER_MS)
#define LOOK_NS (100 * NS_PER_MS)
enum { HITS_QUEUED_MAX = 1 << 17, HITS_HELD_MAX = 4096 };

/* Hits and time while the probe stayed armed, both decaying as the profile does. */
struct tally {
    struct probe_status status;
    double recent_hits, recent_seconds;
    uint64_t hits_before; /* as of the last report */
};

struct watch {
    struct watch_options options;
    pthread_t thread;
    int stop_fd, news_fd;
    atomic_bool is_stopping;

    /* The thread's own. */
    struct armoury armoury;
    struct tally *tallies;
    hit_vec held;
    uint64_t started, held_since, reported, lost;
    size_t warnings_sent;

    pthread_mutex_t lock; /* over the rest */
    pthread_cond_t taken;
    struct watch_news news;
};

/* Shared by the watches that have a budget. */
static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool is_wanted;
    size_t running; /* threads that have not paused */
} pausing = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

static void end_burst(struct watch *watch, size_t probe)
{
    armoury_rest(&watch->armoury, probe);
    vec_each (hit, &watch->held)
        (*hit)->is_sampled |= (*hit)->probe == watch->options.probes.items[probe];
}

/* Under a budget, a probe that overflows the rings is simply one to be sampled. */
static void check_losses(struct watch *watch)
{
    uint64_t total = 0;
    for (size_t i = 0; i < watch->options.probes.count; i++) {
        uint64_t lost = armoury_lost(&watch->armoury, i);
        if (watch->options.all_hits)
            total += lost;
        else if (lost)
            end_burst(watch, i);
    }
    /* Lost records count forks and exits too, so they stand in only before Linux 6.0. */
    watch->lost = total ? total : watch->lost;
}

static void take_sample(struct watch *watch, struct record *record)
{
    struct hit *hit = armoury_decode(&watch->armoury, record);
    if (!hit)
        return;
    size_t probe = watch->armoury.triggers.items[record->event].probe;
    struct budget *budget = &watch->armoury.probes.items[probe].budget;
    struct probe_status *status = &watch->tallies[probe].status;
    bool may_go_on = watch->options.all_hits || budget_spend(budget, record->time);
    hit->time = record->time - MIN(record->time, watch->started);
    hit->is_sampled = budget->is_sampling;
    status->hits++;
    if (!watch->options.condition || condition_passes(watch->options.condition, hit)) {
        status->passed++;
        if (!watch->held.count)
            watch->held_since = clock_now();
        vec_push(&watch->held, hit);
        record->event = 0;
        record->sample.period = 1;
        if (watch->options.wants_stacks)
            batcher_add(&watch->armoury.batcher, record);
    } else {
        hit_free(hit);
    }
    if (!may_go_on)
        end_burst(watch, probe);
}

static void update_tally(struct tally *tally, const struct budget *budget, uint64_t elapsed)
{
    double kept = budget->is_sampling ? 0 : decay_after(elapsed);
    tally->recent_hits *= kept;
    tally->recent_seconds *= kept;
    if (!budget->is_sampling && !tally->status.is_sampled) {
        tally->recent_hits += (double)(tally->status.hits - tally->hits_before);
        tally->recent_seconds += (double)elapsed / NS_PER_SECOND;
    }
    tally->hits_before = tally->status.hits;
    tally->status.bursts = budget->bursts;
    tally->status.is_sampled = budget->is_sampling;
    tally->status.rate =
        tally->recent_seconds > 0.5 ? tally->recent_hits / tally->recent_seconds : -1;
}

static void report(struct watch *watch, bool is_last)
{
    uint64_t now = clock_now();
    struct watch_news *news = &watch->news;
    struct batch *stacks = batcher_take(&watch->armoury.batcher, false);
    pthread_mutex_lock(&watch->lock);
    /* If the reader lags, the rings overflow, and the kernel counts the loss. */
    while (news->hits.count > HITS_QUEUED_MAX && !watch->is_stopping)
        pthread_cond_wait(&watch->taken, &watch->lock);
    vec_each (hit, &watch->held)
        vec_push(&news->hits, *hit);
    if (stacks)
        vec_push(&news->stacks, stacks);
    while (watch->warnings_sent < watch->armoury.warnings.count)
        vec_push(&news->warnings, watch->armoury.warnings.items[watch->warnings_sent++]);
    for (size_t i = 0; i < news->probes.count; i++) {
        update_tally(&watch->tallies[i], &watch->armoury.probes.items[i].budget,
                     now - watch->reported);
        news->probes.items[i] = watch->tallies[i].status;
    }
    news->lost = watch->lost;
    news->has_ended = is_last;
    if (is_last || watch->held.count || news->warnings.count)
        wakeup_signal(watch->news_fd);
    pthread_mutex_unlock(&watch->lock);
    watch->held.count = 0;
    watch->reported = now;
}

static void drain(struct watch *watch, int timeout_ms)
{
    bool has_lost = false;
    collector_wait(watch->armoury.collector, watch->stop_fd, timeout_ms);
    for (struct record record; collector_next(watch->armoury.collector, &record);) {
        if (record.kind == RECORD_SAMPLE) {
            take_sample(watch, &record);
        } else if (record.kind == RECORD_LOST) {
            has_lost = true;
            watch->lost += watch->options.all_hits ? record.lost : 0;
        } else {
            armoury_track(&watch->armoury, &record);
        }
        if (watch->held.count >= HITS_HELD_MAX)
            report(watch, false);
    }
    if (has_lost && !watch->options.all_hits)
        check_losses(watch);
}

static uint64_t next_report(const struct watch *watch)
{
    return watch->held.count ? watch->held_since + HOLD_NS : watch->reported + LOOK_NS;
}

/* Arms the probes whose rest is over, and returns when there is next something to do. */
static uint64_t tend_probes(struct watch *watch, uint64_t drained_until)
{
    uint64_t next = next_report(watch);
    for (size_t i = 0; i < watch->armoury.probes.count; i++) {
        struct armed_probe *armed = &watch->armoury.probes.items[i];
        if (armed->rests_until && armed->rests_until <= clock_now())
            armoury_wake(&watch->armoury, i);
        uint64_t wanted = armed->rests_until ?: armoury_saw_calm(&watch->armoury, i, drained_until);
        next = MIN(next, wanted);
    }
    return next;
}

static void count_running(const struct watch *watch, int change)
{
    pthread_mutex_lock(&pausing.lock);
    pausing.running += watch->options.all_hits ? 0 : change;
    pthread_cond_broadcast(&pausing.changed);
    pthread_mutex_unlock(&pausing.lock);
}

static void pause_if_wanted(struct watch *watch)
{
    pthread_mutex_lock(&pausing.lock);
    if (pausing.is_wanted && !watch->options.all_hits) {
        for (size_t i = 0; i < watch->armoury.probes.count; i++)
            if (!watch->armoury.probes.items[i].rests_until)
                end_burst(watch, i);
        pausing.running--;
        pthread_cond_broadcast(&pausing.changed);
        while (pausing.is_wanted)
            pthread_cond_wait(&pausing.changed, &pausing.lock);
        pausing.running++;
    }
    pthread_mutex_unlock(&pausing.lock);
}

void watches_pause(void)
{
    struct timespec deadline; /* in case a thread is waiting for the caller to take its news */
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += 2;
    pthread_mutex_lock(&pausing.lock);
    pausing.is_wanted = true;
    for (int failure = 0; pausing.running && !failure;)
        failure = pthread_cond_timedwait(&pausing.changed, &pausing.lock, &deadline);
    pthread_mutex_unlock(&pausing.lock);
}

void watches_resume(void)
{
    pthread_mutex_lock(&pausing.lock);
    pausing.is_wanted = false;
    pthread_cond_broadcast(&pausing.changed);
    pthread_mutex_unlock(&pausing.lock);
}

static void *run(void *argument)
{
    struct watch *watch = argument;
    /* A burst lasts until this thread gets a CPU, so where it may, it goes first. */
    if (!watch->options.all_hits)
        setpriority(PRIO_PROCESS, (id_t)gettid(), PRIO_MIN);
    for (uint64_t drained_until = 0; !watch->is_stopping;) {
        uint64_t next = tend_probes(watch, drained_until);
        drained_until = clock_now();
        drain(watch, clock_ms_until(next));
        if (clock_now() >= next_report(watch))
            report(watch, false);
        pause_if_wanted(watch);
    }
    armoury_silence(&watch->armoury);
    count_running(watch, -1);
    drain(watch, 0);
    check_losses(watch);
    report(watch, true);
    return NULL;
}

static struct error *check_perf_rights(void)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .size = sizeof attr,
                                   .config = PERF_COUNT_SW_DUMMY,
                                   .exclude_kernel = 1,
                                   .disabled = 1};
    int fd = perf_event_open(&attr, 0, -1);
    if (fd >= 0) {
        close(fd);
        return NULL;
    }
    pid_t self = getpid();
    struct scope scope = {.pids = {&self, 1, 1}, .is_command = true};
    return perf_explain(errno, &scope, false);
}

struct error *watch_check_rights(bool in_kernel, bool *only_breakpoints)
{
    struct error *error = event_file_open(in_kernel ? SPACE_KERNEL : SPACE_USER);
    *only_breakpoints = error && !in_kernel;
    if (error && in_kernel)
        return error;
    error_free(error);
    return check_perf_rights();
}

struct error *watch_start(const struct watch_options *options, struct watch **out)
{
    struct watch *watch = xcalloc(1, sizeof *watch);
    watch->options = *options;
    struct error *error = armoury_open(&watch->armoury, &watch->options);
    if (error) {
        armoury_close(&watch->armoury);
        free(watch);
        return error;
    }
    watch->started = watch->reported = watch->armoury.probes.items[0].armed_at;
    watch->tallies = xcalloc(options->probes.count, sizeof *watch->tallies);
    for (size_t i = 0; i < options->probes.count; i++)
        vec_push(&watch->news.probes, (struct probe_status){.rate = -1});
    watch->stop_fd = wakeup_open();
    watch->news_fd = wakeup_open();
    pthread_mutex_init(&watch->lock, NULL);
    pthread_cond_init(&watch->taken, NULL);
    count_running(watch, 1);
    watch->thread = thread_start("probes", run, watch);
    *out = watch;
    return NULL;
}

void watch_stop(struct watch *watch)
{
    pthread_mutex_lock(&watch->lock);
    watch->is_stopping = true;
    pthread_cond_signal(&watch->taken);
    pthread_mutex_unlock(&watch->lock);
    wakeup_signal(watch->stop_fd);
}

void watch_free(struct watch *watch)
{
    watch_stop(watch);
    pthread_join(watch->thread, NULL);
    armoury_close(&watch->armoury);
    watch_news_free(&watch->news);
    hits_free(&watch->held);
    pthread_cond_destroy(&watch->taken);
    pthread_mutex_destroy(&watch->lock);
    close(watch->stop_fd);
    close(watch->news_fd);
    free(watch->tallies);
    free(watch);
}

int watch_fd(const struct watch *watch)
{
    return watch->news_fd;
}

struct watch_news watch_take(struct watch *watch)
{
    pthread_mutex_lock(&watch->lock);
    wakeup_clear(watch->news_fd);
    struct watch_news news = watch->news;
    watch->news = (struct watch_news){.lost = news.lost, .has_ended = news.has_ended};
    vec_each (status, &news.probes)
        vec_push(&watch->news.probes, *status);
    pthread_cond_signal(&watch->taken);
    pthread_mutex_unlock(&watch->lock);
    return news;
}

void watch_news_free(struct watch_news *news)
{
    hits_free(&news->hits);
    vec_each (batch, &news->stacks)
        batch_free(*batch);
    vec_free(&news->stacks);
    vec_free(&news->probes);
    vec_free(&news->warnings);
}

const struct source_info *watch_source_info(const struct watch *watch)
{
    return &watch->armoury.source.info;
}
