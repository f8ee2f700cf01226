#include "capture/perf/young_tasks.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/map.h"
#include "capture/events/generic_events.h"

/* Tasks that grow old are rid of the copy when it is opened afresh. */
#define RENEWAL NS_PER_SECOND

enum {
    QUICK_TAG = INT32_MAX,
    SAMPLES_PER_LIFE = 32,  /* what the speed aims at for the mean task */
    SPEED_MAX = 16,         /* times the usual rate */
    QUICK_RATE_MAX = 48000, /* samples a second, over all CPUs */
    PARENTS_MAX = 32,
    /* The speed is chosen anew after so many exits, or so many usual periods of work. */
    WINDOW_EXITS = 16,
    WINDOW_WORK = 512,
};

/* A thread that has the quick copy. */
struct carrier {
    uint64_t since;
    bool has_samples;
    bool is_parent; /* it was opened on this one */
};

MAP_DEFINE(carrier_map, pid_t, struct carrier);

struct young_tasks {
    struct collector *collector;
    struct perf_event_attr attr;
    struct event_variants variants;
    uint32_t event;
    uint64_t period;  /* the usual one: the longest so far, as a hardware event's starts short */
    unsigned speed;   /* 1 while there is no quick copy */
    unsigned ceiling; /* lowered when the reader cannot keep up */
    uint64_t opened_at, quick_samples;
    bool has_lost;
    VEC(struct counter *) counters;
    struct carrier_map carriers;
    pid_vec parents; /* that have started tasks of late, and did not inherit the copy */
    uint64_t window_exits;
    double window_work;
};

struct young_tasks *young_tasks_new(struct collector *collector, const struct perf_event_attr *attr,
                                    const struct event_variants *variants, uint32_t event)
{
    struct young_tasks *young =
        NEW(struct young_tasks, .collector = collector, .attr = *attr, .variants = *variants,
            .event = event, .period = event_nominal_period(attr), .speed = 1, .ceiling = SPEED_MAX);
    young->attr.freq = young->attr.mmap = young->attr.disabled = young->attr.enable_on_exec = 0;
    young->attr.sample_type &= ~(uint64_t)PERF_SAMPLE_PERIOD;
    return young;
}

static void close_copies(struct young_tasks *young)
{
    vec_each (counter, &young->counters)
        collector_remove(young->collector, *counter);
    young->counters.count = 0;
    carrier_map_clear(&young->carriers);
}

void young_tasks_free(struct young_tasks *young)
{
    if (!young)
        return;
    close_copies(young);
    vec_free(&young->counters);
    carrier_map_free(&young->carriers);
    vec_free(&young->parents);
    free(young);
}

void young_tasks_disable(struct young_tasks *young)
{
    for (size_t i = 0; young && i < young->counters.count; i++)
        counter_set_enabled(young->counters.items[i], false);
}

bool young_tasks_own(const struct record *record)
{
    return record->event == QUICK_TAG;
}

/* A young task's first sample has made up for its end. */
uint64_t young_tasks_unsampled(const struct young_tasks *young, pid_t tid, uint64_t period)
{
    const struct carrier *carrier = young ? carrier_map_find(&young->carriers, tid) : NULL;
    return !carrier ? period : carrier->has_samples ? 0 : period / young->speed;
}

static void take_fork(struct young_tasks *young, const struct record *record)
{
    pid_t parent = record->task.parent_tid;
    const struct carrier *carrier = carrier_map_find(&young->carriers, parent);
    if ((!carrier || carrier->is_parent) && !pids_contain(&young->parents, parent)) {
        if (young->parents.count == PARENTS_MAX)
            vec_remove(&young->parents, 0);
        vec_push(&young->parents, parent);
    }
    if (carrier && record->time > carrier->since)
        *carrier_map_insert(&young->carriers, record->tid, NULL) = (struct carrier){0};
}

static bool take_quick_sample(struct young_tasks *young, struct record *record)
{
    struct carrier *carrier = carrier_map_find(&young->carriers, record->tid);
    young->quick_samples++;
    if (!carrier)
        return false;
    /* A sample stands for the time that is nearest to it, so the first also has the task's start.
     */
    if (!carrier->has_samples && !carrier->is_parent)
        record->sample.period += record->sample.period / 2;
    carrier->has_samples = true;
    young->window_work += 1.0 / young->speed;
    return true;
}

bool young_tasks_take(struct young_tasks *young, struct record *record)
{
    if (!young)
        return true;
    bool is_quick = young_tasks_own(record);
    if (is_quick)
        record->event = young->event;
    young->has_lost |= record->kind == RECORD_LOST;
    if (record->kind == RECORD_FORK)
        take_fork(young, record);
    if (record->kind == RECORD_EXIT) {
        young->window_exits++;
        carrier_map_remove(&young->carriers, record->tid);
        vec_keep_if(parent, &young->parents, *parent != record->tid);
    }
    if (record->kind != RECORD_SAMPLE || record->event != young->event)
        return true;
    if (is_quick)
        return take_quick_sample(young, record);
    young->period = MAX(young->period, record->sample.period);
    const struct carrier *carrier = carrier_map_find(&young->carriers, record->tid);
    bool is_wanted = !carrier || !carrier->has_samples;
    young->window_work += is_wanted;
    return is_wanted;
}

static void choose_speed(struct young_tasks *young, bool is_allowed)
{
    uint64_t now = clock_now(), age = now - young->opened_at;
    bool is_too_quick = young->has_lost ||
                        young->quick_samples > QUICK_RATE_MAX * MAX(age, TICK_NS) / NS_PER_SECOND;
    if (young->speed > 1 && is_too_quick)
        young->ceiling = MAX(young->speed / 2, 2);
    double wanted = SAMPLES_PER_LIFE * (double)young->window_exits / (young->window_work + 1);
    young->window_work = 0;
    young->window_exits = 0;
    young->has_lost = false;
    unsigned speed = 1;
    while (is_allowed && 2 * speed <= young->ceiling && 2 * speed <= wanted)
        speed *= 2;
    if (speed <= young->speed && young->speed <= young->ceiling && age < RENEWAL)
        return;
    close_copies(young);
    young->speed = speed;
    young->ceiling = speed > 1 ? young->ceiling : SPEED_MAX;
    young->opened_at = now;
    young->quick_samples = 0;
}

/* A failure, as for a parent that has ended, leaves things as they would be without us. */
static void open_copy(struct young_tasks *young, pid_t parent)
{
    struct counter *counter;
    uint64_t now = clock_now();
    young->attr.sample_period = young->period / young->speed;
    struct error *error = collector_add_to_thread(young->collector, &young->attr, &young->variants,
                                                  QUICK_TAG, parent, &counter);
    *carrier_map_insert(&young->carriers, parent, NULL) =
        (struct carrier){.since = error ? UINT64_MAX : now, .is_parent = true};
    if (!error)
        vec_push(&young->counters, counter);
    error_free(error);
}

void young_tasks_tend(struct young_tasks *young, bool is_allowed)
{
    if (!young)
        return;
    if (young->window_exits >= WINDOW_EXITS || young->window_work >= WINDOW_WORK)
        choose_speed(young, is_allowed);
    vec_each (parent, &young->parents)
        if (young->speed > 1 && young->counters.count < PARENTS_MAX &&
            !carrier_map_find(&young->carriers, *parent))
            open_copy(young, *parent);
}
