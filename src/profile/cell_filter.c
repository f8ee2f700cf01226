#include "profile/cell_filter.h"

#include "base/clock.h"

/* A bucket that has decayed below this many samples cannot change any figure that is shown. */
#define NEGLIGIBLE_SAMPLES 0.03

static bool allows_name(const string_vec *list, const char *name, const char *other_name)
{
    vec_each (listed, list)
        if ((name && !strcmp(*listed, name)) || (other_name && !strcmp(*listed, other_name)))
            return true;
    return !list->count;
}

unsigned filter_keys(const struct filter *filter)
{
    unsigned keys = 0;
    for (enum label label = 0; label < LABEL_COUNT; label++)
        keys |= filter->labels[label].count ? KEY_OF(label) : 0;
    return keys;
}

bool filter_allows_context(const struct filter *filter, const struct context *context)
{
    for (enum label label = 0; label < LABEL_COUNT; label++)
        if (filter->labels[label].count &&
            !vec_has(&filter->labels[label], context->labels.of[label]))
            return false;
    return context->event == filter->event;
}

bool filter_allows_leaf(const struct filter *filter, const struct frames *leaf)
{
    const struct function *function = leaf->items[filter->no_inline ? leaf->count - 1 : 0].function;
    return (!filter->kernel_only || object_is_kernel(function->object)) &&
           allows_name(&filter->dsos, function->object->name, function->object->path) &&
           (allows_name(&filter->symbols, function->name, function->full_name) ||
            allows_name(&filter->symbols, function->linkage_name, NULL));
}

struct cell_filter cell_filter_make(const struct profile *profile, const struct filter *filter)
{
    struct cell_filter cell_filter = {profile, filter,
                                      xcalloc(profile->contexts.count, sizeof(bool)), NULL, true};
    for (size_t i = 0; i < profile->contexts.count; i++) {
        cell_filter.contexts[i] = filter_allows_context(filter, &profile->contexts.items[i]);
        cell_filter.allows_all &= cell_filter.contexts[i];
    }
    if (filter->kernel_only || filter->dsos.count || filter->symbols.count) {
        const struct locations *locations = profile->locations;
        cell_filter.allows_all = false;
        cell_filter.leaves = xcalloc(locations->frames.count, sizeof(bool));
        for (size_t i = 0; i < locations->frames.count; i++)
            cell_filter.leaves[i] = locations->frames.items[i] &&
                                    filter_allows_leaf(filter, locations->frames.items[i]);
    }
    return cell_filter;
}

void cell_filter_free(struct cell_filter *cell_filter)
{
    free(cell_filter->contexts);
    free(cell_filter->leaves);
}

double cell_filter_bucket_factor(const struct cell_filter *cell_filter, const struct bucket *bucket)
{
    const struct filter *filter = cell_filter->filter;
    uint64_t start = bucket->time.start;
    if (filter->range.end && !time_range_holds(filter->range, start))
        return 0;
    if (filter->decay_from <= start)
        return 1;
    double factor = decay_after((filter->decay_from - start) / TICK_NS * TICK_NS);
    return factor * bucket->total.samples < NEGLIGIBLE_SAMPLES ? 0 : factor;
}

struct weight cell_filter_sum(const struct cell_filter *cell_filter, const struct bucket *bucket)
{
    if (cell_filter->allows_all)
        return bucket->total;
    struct weight sum = {0};
    vec_each (cell, &bucket->cells)
        if (cell_filter_allows(cell_filter, cell))
            weight_add(&sum, cell_weight(cell, 1));
    return sum;
}

struct weight profile_sum(struct profile *profile, const struct filter *filter)
{
    struct cell_filter cell_filter = cell_filter_make(profile, filter);
    struct weight sum = {0};
    vec_each (bucket, &profile->store->cells.buckets) {
        double factor = cell_filter_bucket_factor(&cell_filter, bucket);
        struct weight part =
            factor > 0 ? cell_filter_sum(&cell_filter, bucket) : (struct weight){0};
        weight_add(&sum, (struct weight){part.samples * factor, part.period * factor});
    }
    cell_filter_free(&cell_filter);
    return sum;
}
