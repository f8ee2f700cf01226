#include "capture/coverage_check.h"

#include <pthread.h>
#include <sys/param.h>

#include "capture/clocks.h"
#include "capture/target/cpu_time.h"

#define INTERVAL (500 * NS_PER_MS)

enum { REST_PER_WORK = 400 };

struct time_reading {
    uint64_t time; /* 0 for none */
    struct cpu_time used;
    uint64_t counted;
};

struct checked_source {
    struct source source;
    struct source *inner;
    uint32_t event;
    const struct perf_event_attr *attr;
    bool has_real_time; /* which is not kept for each CPU */
    size_t notes_taken;
    uint64_t sampled, samples, lost, exits, thread_exits, last_time;
    struct coverage reported;
    struct time_reading waiting; /* for the samples up to its time */
    uint64_t next_reading;
    struct record held; /* which came just after those */
    bool is_holding, has_ended;

    pthread_mutex_t lock; /* over the rest */
    struct cpu_meter meter;
    struct cpu_time first, most;
    struct time_reading last; /* as the source was stopped */
};

static struct time_reading take_reading(struct checked_source *self)
{
    AUTO_FREE pid_vec pids = {0};
    struct cpu_time now = cpu_meter_read(&self->meter, &pids);
    if (now.total > self->most.total)
        self->most = now;
    struct source *inner = self->inner;
    uint64_t counted = inner->ops->tally ? inner->ops->tally(inner).counted : 0;
    return (struct time_reading){clock_now(),
                                 {self->most.total - self->first.total,
                                  self->most.system - MIN(self->most.system, self->first.system)},
                                 counted};
}

static double positive(double number)
{
    return MAX(number, 0);
}

/* The kernel's count has processes that the meter has missed, but it runs on while a host stalls
 * us, and in both modes. The split between the modes is rough. So those two are believed only as
 * far as exits, or time outside the count, can explain them. */
static double time_for_clock(const struct checked_source *self, const struct time_reading *reading,
                             double sampled, double at_exits)
{
    double total = self->has_real_time ? (double)reading->used.total : 0,
           counted = (double)reading->counted;
    if (!self->attr->exclude_kernel && !self->attr->exclude_user)
        return MAX(total, MIN(counted, sampled + at_exits));
    double system = (double)reading->used.system;
    double outside = positive(total - counted - (double)(TEARDOWN_MAX * self->exits));
    double in_mode = self->attr->exclude_user ? system : positive(total - system);
    return MIN(self->has_real_time ? in_mode : 0, sampled + at_exits + outside);
}

static struct coverage measure(const struct checked_source *self,
                               const struct time_reading *reading)
{
    struct source *inner = self->inner;
    double used = (double)reading->used.total;
    if (!inner->ops->tally)
        return (struct coverage){.used = (int64_t)used,
                                 .sampled = (int64_t)self->sampled,
                                 .exits = (int64_t)self->exits};
    double period = (double)event_nominal_period(self->attr);
    double mean = self->samples ? (double)self->sampled / (double)self->samples : period;
    double sampled = (double)self->sampled + (double)self->lost * MAX(mean, period);
    double at_exits = (double)inner->ops->tally(inner).at_exits;
    double counted = (double)reading->counted, outside = 0;
    if (event_is_clock(self->attr)) {
        used = time_for_clock(self, reading, sampled, at_exits);
        outside = self->attr->exclude_kernel ? 0 : positive(used - counted);
    } else { /* the count tells what share of the cycles was sampled */
        double cycle = used / MAX(MIN(counted, sampled + at_exits), 1);
        sampled = counted ? cycle * sampled : used;
        at_exits = MIN(cycle * at_exits, 2 * used);
        period = self->attr->freq ? period : MIN(cycle * period, used);
    }
    return (struct coverage){(int64_t)used,          (int64_t)sampled,
                             (int64_t)at_exits,      (int64_t)outside,
                             (int64_t)self->exits,   (int64_t)self->thread_exits,
                             (int64_t)MAX(period, 1)};
}

static enum source_status report(struct checked_source *self, const struct time_reading *reading,
                                 struct record *out)
{
    struct coverage now = measure(self, reading), before = self->reported;
    self->reported = now;
    self->waiting.time = 0;
    *out = (struct record){.kind = RECORD_COVERAGE,
                           .event = self->event,
                           .time = self->last_time,
                           .pid = -1,
                           .tid = -1,
                           .cpu = -1,
                           .coverage = {now.used - before.used, now.sampled - before.sampled,
                                        now.at_exits - before.at_exits,
                                        now.outside - before.outside, now.exits - before.exits,
                                        now.thread_exits - before.thread_exits, now.period}};
    return SOURCE_RECORD;
}

static enum source_status count(struct checked_source *self, const struct record *record)
{
    self->last_time = MAX(self->last_time, record->time);
    self->exits += record->kind == RECORD_EXIT;
    self->thread_exits += record->kind == RECORD_EXIT && record->tid != record->pid;
    self->lost += record->kind == RECORD_LOST ? record->lost : 0;
    if (record->kind == RECORD_SAMPLE && record->event == self->event &&
        !record->sample.was_queued) {
        self->sampled += record->sample.period;
        self->samples++;
    }
    return SOURCE_RECORD;
}

/* A huge target is read less often. */
static void read_if_due(struct checked_source *self)
{
    if (self->waiting.time || clock_now() < self->next_reading)
        return;
    uint64_t began = clock_thread_time();
    pthread_mutex_lock(&self->lock);
    if (!self->last.time)
        self->waiting = take_reading(self);
    pthread_mutex_unlock(&self->lock);
    self->next_reading = clock_now() + MAX(INTERVAL, REST_PER_WORK * (clock_thread_time() - began));
}

static void take_news(struct checked_source *self)
{
    struct source *inner = self->inner;
    for (; self->notes_taken < inner->notes.count; self->notes_taken++)
        vec_push(&self->source.notes, inner->notes.items[self->notes_taken]);
    self->source.error = self->source.error ?: inner->error;
    inner->error = NULL;
}

static void stop(struct source *source)
{
    struct checked_source *self = (struct checked_source *)source;
    pthread_mutex_lock(&self->lock);
    if (!self->last.time)
        self->last = take_reading(self);
    pthread_mutex_unlock(&self->lock);
    self->inner->ops->stop(self->inner);
}

static enum source_status next(struct source *source, struct record *out)
{
    struct checked_source *self = (struct checked_source *)source;
    if (self->has_ended)
        return SOURCE_END;
    if (self->is_holding) {
        self->is_holding = false;
        *out = self->held;
        return count(self, out);
    }
    uint64_t waiting = self->waiting.time;
    enum source_status status = self->inner->ops->next(self->inner, out);
    take_news(self);
    if (status == SOURCE_END) {
        stop(source);
        self->has_ended = true;
        return report(self, &self->last, out);
    }
    bool is_due = waiting && out->time > waiting;
    if (status == SOURCE_IDLE && !is_due) {
        read_if_due(self);
        return status;
    }
    if (!is_due)
        return count(self, out);
    self->held = *out;
    self->is_holding = status == SOURCE_RECORD;
    return report(self, &self->waiting, out);
}

static struct source_progress progress(struct source *source)
{
    struct source *inner = ((struct checked_source *)source)->inner;
    return inner->ops->progress(inner);
}

static struct error *add_event(struct source *source, const struct added_event *event)
{
    struct source *inner = ((struct checked_source *)source)->inner;
    return inner->ops->add_event(inner, event);
}

static void close_source(struct source *source)
{
    struct checked_source *self = (struct checked_source *)source;
    self->inner->ops->close(self->inner);
    cpu_meter_free(&self->meter);
    source_free_fields(source);
    free(self);
}

struct source *coverage_check(struct source *inner, const struct scope *scope)
{
    static const struct source_ops ops = {.next = next,
                                          .stop = stop,
                                          .progress = progress,
                                          .close = close_source,
                                          .add_event = add_event};
    uint32_t event = source_time_event(&inner->info);
    if (scope_is_system_wide(scope) || event == inner->info.events.count)
        return inner;
    const struct perf_event_attr *attr = &inner->info.events.items[event].attr;
    if (scope->cpus.count && !(inner->ops->tally && event_is_clock(attr)))
        return inner;
    struct checked_source *self =
        NEW(struct checked_source, .source = {.ops = &ops, .info = inner->info}, .inner = inner,
            .event = event, .attr = attr, .has_real_time = !scope->cpus.count,
            .next_reading = clock_now() + INTERVAL, .lock = PTHREAD_MUTEX_INITIALIZER);
    memset(&self->source.info.events, 0, sizeof self->source.info.events);
    vec_each (each, &inner->info.events)
        vec_push(&self->source.info.events, *each);
    take_news(self);
    cpu_meter_start(&self->meter, scope);
    take_reading(self);
    self->first = self->most;
    return &self->source;
}
