#include "probe/calls/tally.h"

#include <math.h>
#include <pthread.h>

#include "base/map.h"
#include "base/text.h"

enum {
    FINE_BITS = 6,     /* a quantile is off by at most one part in two to this power */
    GROUPS_MAX = 4096, /* at this many, the lighter half become one */
};

struct duration_bin {
    uint64_t least, calls, total;
};

struct durations {
    struct call_figures figures;   /* without the quantiles */
    VEC(struct duration_bin) bins; /* in order */
};

struct counted_group {
    uint64_t hash;
    char *value;
    struct durations durations;
};

struct call_tally {
    pthread_mutex_t lock;
    struct durations all, other;
    VEC(struct counted_group) groups;
    struct index_map group_indexes;  /* by hash */
    uint64_t slowest[SLOWEST_CALLS]; /* the least first */
    uint64_t unfinished, tail_calls, overhead;
    struct call_coverage coverage;
};

static void add_bin(struct durations *durations, struct duration_bin more)
{
    size_t at = vec_bisect(bin, &durations->bins, bin->least < more.least);
    if (at == durations->bins.count || durations->bins.items[at].least != more.least) {
        vec_push(&durations->bins, more);
        memmove(durations->bins.items + at + 1, durations->bins.items + at,
                (durations->bins.count - 1 - at) * sizeof more);
        durations->bins.items[at] = (struct duration_bin){.least = more.least};
    }
    durations->bins.items[at].calls += more.calls;
    durations->bins.items[at].total += more.total;
    durations->figures.calls += more.calls;
    durations->figures.total += more.total;
}

/* Before the calls themselves are added. */
static void widen(struct call_figures *figures, uint64_t min, uint64_t max)
{
    figures->min = figures->calls ? MIN(figures->min, min) : min;
    figures->max = MAX(figures->max, max);
}

static void add_duration(struct durations *durations, uint64_t duration)
{
    size_t coarse = MAX(call_bar_of(duration), FINE_BITS + 1) - (FINE_BITS + 1);
    widen(&durations->figures, duration, duration);
    add_bin(durations, (struct duration_bin){duration >> coarse << coarse, 1, duration});
}

static uint64_t quantile(const struct durations *durations, unsigned percent)
{
    uint64_t rank = (durations->figures.calls * percent + 99) / 100, seen = 0;
    vec_each (bin, &durations->bins)
        if ((seen += bin->calls) >= rank)
            return bin->total / bin->calls;
    return 0;
}

static struct call_figures figures_of(const struct durations *durations)
{
    struct call_figures figures = durations->figures;
    figures.p50 = quantile(durations, 50);
    figures.p90 = quantile(durations, 90);
    figures.p99 = quantile(durations, 99);
    return figures;
}

static void free_group(struct counted_group *group)
{
    free(group->value);
    vec_free(&group->durations.bins);
}

static int compare_counted(const void *a, const void *b)
{
    return COMPARE(((const struct counted_group *)b)->durations.figures.total,
                   ((const struct counted_group *)a)->durations.figures.total);
}

static void fold_light_groups(struct call_tally *tally)
{
    vec_sort(&tally->groups, compare_counted);
    for (; tally->groups.count > GROUPS_MAX / 2; tally->groups.count--) {
        struct counted_group *light = &vec_last(&tally->groups);
        widen(&tally->other.figures, light->durations.figures.min, light->durations.figures.max);
        vec_each (bin, &light->durations.bins)
            add_bin(&tally->other, *bin);
        free_group(light);
    }
    index_map_clear(&tally->group_indexes);
    for (uint32_t i = 0; i < tally->groups.count; i++)
        *index_map_insert(&tally->group_indexes, tally->groups.items[i].hash, NULL) = i;
}

static char *name_of(const struct value *value)
{
    AUTO_FREE struct buf text = {0};
    if (value->missing)
        buf_puts(&text, "[unreadable]");
    else if (value->type->kind == VALUE_STRING)
        buf_puts(&text, value->text);
    else
        value_format(&text, value);
    return xstrdup(buf_text(&text));
}

static struct durations *group_of(struct call_tally *tally, const struct value *value)
{
    uint64_t hash = value->missing ? 0 : value_hash(value);
    const uint32_t *known = index_map_find(&tally->group_indexes, hash);
    if (known)
        return &tally->groups.items[*known].durations;
    if (tally->groups.count == GROUPS_MAX)
        fold_light_groups(tally);
    *index_map_insert(&tally->group_indexes, hash, NULL) = (uint32_t)tally->groups.count;
    return &vec_push(&tally->groups, {hash, .value = name_of(value)})->durations;
}

static bool rank_among_slowest(struct call_tally *tally, uint64_t duration)
{
    if (tally->all.figures.calls > SLOWEST_CALLS && duration <= tally->slowest[0])
        return false;
    size_t at = 0;
    for (; at + 1 < SLOWEST_CALLS && tally->slowest[at + 1] < duration; at++)
        tally->slowest[at] = tally->slowest[at + 1];
    tally->slowest[at] = duration;
    return true;
}

struct call_tally *call_tally_new(void)
{
    return NEW(struct call_tally, .lock = PTHREAD_MUTEX_INITIALIZER);
}

void call_tally_free(struct call_tally *tally)
{
    if (!tally)
        return;
    vec_each (group, &tally->groups)
        free_group(group);
    vec_free(&tally->groups);
    index_map_free(&tally->group_indexes);
    vec_free(&tally->all.bins);
    vec_free(&tally->other.bins);
    free(tally);
}

bool call_tally_add(struct call_tally *tally, uint64_t duration, uint64_t overhead,
                    const struct value *value)
{
    pthread_mutex_lock(&tally->lock);
    add_duration(&tally->all, duration);
    if (value)
        add_duration(group_of(tally, value), duration);
    tally->overhead += overhead;
    bool is_slow = rank_among_slowest(tally, duration);
    pthread_mutex_unlock(&tally->lock);
    return is_slow;
}

void call_tally_add_unfinished(struct call_tally *tally, bool was_tail_call)
{
    pthread_mutex_lock(&tally->lock);
    tally->unfinished++;
    tally->tail_calls += was_tail_call;
    pthread_mutex_unlock(&tally->lock);
}

void call_tally_cover(struct call_tally *tally, struct call_coverage coverage)
{
    pthread_mutex_lock(&tally->lock);
    tally->coverage = coverage;
    pthread_mutex_unlock(&tally->lock);
}

static int compare_groups(const void *first, const void *second)
{
    const struct call_group *a = first, *b = second;
    return COMPARE(b->figures.total, a->figures.total) ?: strcmp(a->value, b->value);
}

void call_tally_read(struct call_tally *tally, struct call_summary *summary)
{
    call_summary_free(summary);
    pthread_mutex_lock(&tally->lock);
    *summary = (struct call_summary){figures_of(&tally->all), tally->unfinished, tally->tail_calls,
                                     tally->overhead / MAX(tally->all.figures.calls, 1),
                                     .coverage = tally->coverage};
    vec_each (bin, &tally->all.bins)
        summary->bars[call_bar_of(bin->least)] += bin->calls;
    vec_each (group, &tally->groups)
        vec_push(&summary->groups,
                 {arena_strdup(&summary->arena, group->value), figures_of(&group->durations)});
    if (tally->other.figures.calls)
        vec_push(&summary->groups, {"[other]", figures_of(&tally->other)});
    pthread_mutex_unlock(&tally->lock);
    vec_sort(&summary->groups, compare_groups);
}

uint64_t call_tally_total_from(struct call_tally *tally, uint64_t least)
{
    uint64_t total = 0;
    pthread_mutex_lock(&tally->lock);
    vec_each (bin, &tally->all.bins)
        total += bin->least >= least ? bin->total : 0;
    pthread_mutex_unlock(&tally->lock);
    return total;
}

void call_summary_add_rate(struct buf *out, const struct call_summary *summary)
{
    double rate = call_summary_rate(summary);
    buf_puts(out, summary->coverage.is_sampled ? "≥ " : ""); /* windows slow the calls down */
    if (rate < 10)
        buf_printf(out, "%.1f", rate);
    else
        text_add_grouped(out, (uint64_t)llround(rate));
}

void call_summary_free(struct call_summary *summary)
{
    vec_free(&summary->groups);
    arena_free(&summary->arena);
}

static int compare_slowest(const void *a, const void *b)
{
    return COMPARE((*(struct hit *const *)b)->duration, (*(struct hit *const *)a)->duration);
}

void slowest_calls_add(hit_vec *slowest, struct hit *hit)
{
    vec_push(slowest, hit);
    vec_sort(slowest, compare_slowest);
    if (slowest->count > SLOWEST_CALLS)
        hit_free(slowest->items[--slowest->count]);
}
