#include "probe/hits/hit_log.h"

#include <math.h>

#include "base/clock.h"
#include "base/map.h"

/* A hit that weighs less than this, beside the newest, has decayed away. */
#define LEAST_WEIGHT 0.005

enum { LEAST_LOGARITHMIC_RATIO = 100 };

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

typedef VEC(struct common_value) quantity_vec;

static int compare_quantities(const void *a, const void *b)
{
    return COMPARE(value_number(((const struct common_value *)a)->value),
                   value_number(((const struct common_value *)b)->value));
}

/* The least value that this part of the weight does not exceed. */
static const struct value *percentile(const quantity_vec *sorted, double part)
{
    double left = 0;
    vec_each (quantity, sorted)
        left += quantity->share * part;
    vec_each (quantity, sorted)
        if ((left -= quantity->share) < 1e-12)
            return quantity->value;
    return vec_last(sorted).value;
}

/* It is logarithmic where equal bins would put half of the weight into the first, and the positive
 * numbers span two powers of ten. Zero then goes with the least of those. */
static void fill_histogram(struct value_summary *summary, quantity_vec *quantities)
{
    vec_sort(quantities, compare_quantities);
    summary->least = quantities->items[0].value;
    summary->median = percentile(quantities, 0.5);
    summary->p99 = percentile(quantities, 0.99);
    summary->greatest = vec_last(quantities).value;
    long double least = value_number(summary->least), greatest = value_number(summary->greatest);
    if (!(summary->has_histogram = greatest > least))
        return;
    bool is_whole = summary->least->type->kind != VALUE_FLOAT;
    long double range = greatest - least + is_whole;
    size_t zeros = vec_bisect(quantity, quantities, value_number(quantity->value) <= 0);
    long double lowest = least < 0 ? greatest : value_number(quantities->items[zeros].value);
    summary->bin_count = is_whole && range < HISTOGRAM_BINS ? (size_t)range : HISTOGRAM_BINS;
    summary->is_logarithmic = least >= 0 && greatest >= LEAST_LOGARITHMIC_RATIO * lowest &&
                              value_number(summary->median) < least + range / HISTOGRAM_BINS;
    vec_each (quantity, quantities) {
        long double number = value_number(quantity->value);
        long double place = summary->is_logarithmic
                                ? (logl(MAX(number, lowest)) - logl(lowest)) * HISTOGRAM_BINS /
                                      (logl(greatest) - logl(lowest))
                                : (number - least) * summary->bin_count / range;
        summary->bins[place < summary->bin_count ? (size_t)place : summary->bin_count - 1] +=
            quantity->share;
    }
}

struct value_summary hit_log_summarise(const struct hit_log *log, size_t value)
{
    struct value_summary summary = {0};
    if (!log->hits.count)
        return summary;
    const struct hit *newest = vec_last(&log->hits);
    struct value_weights weights = {0};
    double total = 0, sampled = 0;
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
        sampled += hit->is_sampled ? weight : 0;
    }
    AUTO_FREE quantity_vec quantities = {0};
    map_each (slot, &weights) {
        slot->value.share /= total;
        rank(&summary, slot->value);
        if (is_quantity(slot->value.value))
            vec_push(&quantities, slot->value);
    }
    summary.last = &newest->values[value];
    summary.distinct = weights.count;
    summary.is_sampled = sampled > total / 100;
    if (quantities.count)
        fill_histogram(&summary, &quantities);
    value_weights_free(&weights);
    return summary;
}
