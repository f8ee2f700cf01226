#include "profile/cell_filter.h"

#include "base/clock.h"

/* A bucket that has decayed below this many samples cannot change any figure that is shown. */
#define NEGLIGIBLE_SAMPLES 0.03

static bool allows_value(const u32_vec *list, label_value value)
{
    vec_each (listed, list)
        if (*listed == value)
            return true;
    return !list->count;
}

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
        if (!allows_value(&filter->labels[label], context->labels.of[label]))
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

struct chooser chooser_make(const struct profile *profile, const struct filter *filter)
{
    struct chooser chooser = {profile, filter, xcalloc(profile->contexts.count, sizeof(bool)), NULL,
                              true};
    for (size_t i = 0; i < profile->contexts.count; i++) {
        chooser.contexts[i] = filter_allows_context(filter, &profile->contexts.items[i]);
        chooser.allows_all &= chooser.contexts[i];
    }
    if (filter->kernel_only || filter->dsos.count || filter->symbols.count) {
        const struct locations *locations = profile->locations;
        chooser.allows_all = false;
        chooser.leaves = xcalloc(locations->frames.count, sizeof(bool));
        for (size_t i = 0; i < locations->frames.count; i++)
            chooser.leaves[i] = locations->frames.items[i] &&
                                filter_allows_leaf(filter, locations->frames.items[i]);
    }
    return chooser;
}

void chooser_free(struct chooser *chooser)
{
    free(chooser->contexts);
    free(chooser->leaves);
}

double chooser_bucket_factor(const struct chooser *chooser, const struct bucket *bucket)
{
    const struct filter *filter = chooser->filter;
    uint64_t start = bucket->time.start;
    if (filter->range.end && !time_range_holds(filter->range, start))
        return 0;
    if (filter->decay_from <= start)
        return 1;
    double factor = decay_after((filter->decay_from - start) / TICK_NS * TICK_NS);
    return factor * bucket->total.samples < NEGLIGIBLE_SAMPLES ? 0 : factor;
}

struct weight chooser_sum(const struct chooser *chooser, const struct bucket *bucket)
{
    if (chooser->allows_all)
        return bucket->total;
    struct weight sum = {0};
    vec_each (cell, &bucket->cells)
        if (chooser_allows(chooser, cell))
            weight_add(&sum, cell_weight(cell, 1));
    return sum;
}

struct weight profile_sum(struct profile *profile, const struct filter *filter)
{
    struct chooser chooser = chooser_make(profile, filter);
    struct weight sum = {0};
    vec_each (bucket, &profile->store->cells.buckets) {
        double factor = chooser_bucket_factor(&chooser, bucket);
        struct weight part = factor > 0 ? chooser_sum(&chooser, bucket) : (struct weight){0};
        weight_add(&sum, (struct weight){part.samples * factor, part.period * factor});
    }
    chooser_free(&chooser);
    return sum;
}
