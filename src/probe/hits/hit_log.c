#include "probe/hits/hit_log.h"

#include <math.h>

#include "base/clock.h"
#include "base/map.h"

/* A hit that weighs less than this, beside the newest, has decayed away. */
#define LEAST_WEIGHT 0.005

void hit_log_add(struct hit_log *log, hit_vec *hits)
{
    vec_each (hit, hits) {
        vec_push(&log->hits, *hit);
        log->weight += hit_weight(*hit);
    }
    hits->count = 0;
    size_t excess = 0;
    for (; log->hits.count - excess > HITS_KEPT ||
           (log->weight > HIT_BYTES_KEPT && excess + 1 < log->hits.count);
         excess++) {
        log->weight -= hit_weight(log->hits.items[excess]);
        hit_free(log->hits.items[excess]);
    }
    log->hits.count -= excess;
    if (excess)
        memmove((void *)log->hits.items, (void *)(log->hits.items + excess),
                log->hits.count * sizeof(void *));
    log->dropped += excess;
}

void hit_log_clear(struct hit_log *log)
{
    hits_free(&log->hits);
    log->dropped = log->weight = 0;
}

MAP_DEFINE(value_weights, uint64_t, struct common_value);

static bool is_quantity(const struct value *value)
{
    enum value_kind kind = value->type->kind;
    return !value->missing &&
           (kind == VALUE_INTEGER || kind == VALUE_FLOAT || kind == VALUE_CHAR) &&
           isfinite(value_number(value));
}

static void rank(struct value_summary *summary, struct common_value entry)
{
    size_t at = summary->common_count;
    summary->common_count = MIN(at + 1, COMMON_VALUES);
    for (; at > 0 && summary->common[at - 1].share < entry.share; at--)
        if (at < COMMON_VALUES)
            summary->common[at] = summary->common[at - 1];
    if (at < COMMON_VALUES)
        summary->common[at] = entry;
}

static void fill_histogram(struct value_summary *summary, const struct value_weights *weights)
{
    long double least = value_number(summary->least);
    long double range = value_number(summary->greatest) - least;
    bool is_whole = summary->least->type->kind != VALUE_FLOAT;
    summary->has_histogram = range > 0;
    range += is_whole;
    summary->bin_count = is_whole && range < HISTOGRAM_BINS ? (size_t)range : HISTOGRAM_BINS;
    map_each (slot, weights) {
        if (!summary->has_histogram || !is_quantity(slot->value.value))
            continue;
        size_t bin =
            (size_t)((value_number(slot->value.value) - least) * summary->bin_count / range);
        summary->bins[MIN(bin, summary->bin_count - 1)] += slot->value.share;
    }
}

struct value_summary hit_log_summarise(const struct hit_log *log, size_t value)
{
    struct value_summary summary = {0};
    if (!log->hits.count)
        return summary;
    const struct hit *newest = vec_last(&log->hits);
    struct value_weights weights = {0};
    double total = 0;
    for (size_t i = log->hits.count; i-- > 0;) {
        const struct hit *hit = log->hits.items[i];
        uint64_t age = newest->time - MIN(hit->time, newest->time); /* CPUs can be out of step */
        double weight = decay_after(age);
        if (weight < LEAST_WEIGHT)
            break;
        struct common_value *entry =
            value_weights_insert(&weights, value_hash(&hit->values[value]), NULL);
        entry->value = &hit->values[value];
        entry->share += weight;
        total += weight;
    }
    map_each (slot, &weights) {
        const struct value *seen = slot->value.value;
        slot->value.share /= total;
        rank(&summary, slot->value);
        if (!is_quantity(seen))
            continue;
        if (!summary.least || value_number(seen) < value_number(summary.least))
            summary.least = seen;
        if (!summary.greatest || value_number(seen) > value_number(summary.greatest))
            summary.greatest = seen;
    }
    summary.last = &newest->values[value];
    summary.distinct = weights.count;
    if (summary.least)
        fill_histogram(&summary, &weights);
    value_weights_free(&weights);
    return summary;
}
