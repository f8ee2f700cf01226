#include "profile/cell_filter.h"

#include "base/clock.h"
#include "profile/waits.h"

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
    unsigned keys = filter->no_idle ? KEY_TID : 0;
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
    const struct call_range *calls = &filter->calls;
    return context->event == filter->event &&
           (!calls->event ||
            (context->call.event == calls->event && context->call.duration >= calls->least &&
             context->call.duration < calls->below));
}

static const struct function *leaf_function(const struct filter *filter, const struct frames *leaf)
{
    return !leaf ? NULL : filter->no_inline ? frames_host(leaf) : leaf->items[0].function;
}

static bool allows_function(const struct filter *filter, const struct function *function)
{
    return function && allows_name(&filter->dsos, function->object->name, function->object->path) &&
           (allows_name(&filter->symbols, function->name, function->full_name) ||
            allows_name(&filter->symbols, function->linkage_name, NULL));
}

static bool allows_mode(const struct filter *filter, const struct frames *leaf)
{
    return leaf && (!filter->kernel_only || object_is_kernel(frames_host(leaf)->object));
}

bool filter_allows_leaf(const struct filter *filter, const struct frames *leaf,
                        const struct function *own)
{
    return allows_mode(filter, leaf) &&
           (allows_function(filter, leaf_function(filter, leaf)) || allows_function(filter, own));
}

location_id *stacks_find_own_leaves(const struct profile *profile, bool no_inline)
{
    const struct stacks *stacks = &profile->store->cells.stacks;
    location_id *leaves = xcalloc(stacks->nodes.count, sizeof *leaves);
    authorship_update(profile->authorship, profile->locations);
    for (size_t id = STACK_ROOT + 1; id < stacks->nodes.count; id++) {
        struct stack_node node = {stacks->nodes.items[id].parent,
                                  stacks_leaf(stacks, profile->locations, id)};
        leaves[id] = own_frames(authorship_of(profile->authorship, node.location), no_inline)
                         ? node.location
                         : leaves[node.parent];
    }
    return leaves;
}

/* As filter_allows_leaf(), but with each location tested once. */
static bool *test_stacks(const struct profile *profile, const struct filter *filter)
{
    enum { MODE_PASSES = 1, LEAF_PASSES = 2, OWN_PASSES = 4 };
    const struct locations *locations = profile->locations;
    const struct stacks *stacks = &profile->store->cells.stacks;
    AUTO_FREE location_id *own_leaves =
        filter->own_code ? stacks_find_own_leaves(profile, filter->no_inline) : NULL;
    AUTO_FREE uint8_t *results = xcalloc(locations->frames.count, 1);
    for (location_id i = 0; i < locations->frames.count; i++) {
        const struct frames *own =
            own_leaves ? own_frames(authorship_of(profile->authorship, i), filter->no_inline)
                       : NULL;
        results[i] = MODE_PASSES * allows_mode(filter, locations->frames.items[i]) +
                     LEAF_PASSES * allows_function(
                                       filter, leaf_function(filter, locations->frames.items[i])) +
                     OWN_PASSES * allows_function(filter, leaf_function(filter, own));
    }
    bool *passes = xcalloc(stacks->nodes.count, sizeof *passes);
    for (size_t id = STACK_ROOT + 1; id < stacks->nodes.count; id++) {
        uint8_t leaf = results[stacks_leaf(stacks, locations, id)];
        passes[id] = leaf & MODE_PASSES &&
                     (leaf & LEAF_PASSES || (own_leaves && results[own_leaves[id]] & OWN_PASSES));
    }
    return passes;
}

static void leave_out_idle(struct cell_filter *cell_filter)
{
    const struct profile *profile = cell_filter->profile;
    AUTO_FREE struct index_map idle = {0};
    profile_find_idle(profile, cell_filter->filter, &idle);
    for (size_t i = 0; idle.count && i < profile->contexts.count; i++) {
        uint32_t *is_counted =
            cell_filter->contexts[i]
                ? index_map_find(&idle, profile->contexts.items[i].labels.of[LABEL_TID])
                : NULL;
        if (is_counted) {
            cell_filter->contexts[i] = cell_filter->allows_all = false;
            cell_filter->idle_threads += !*is_counted;
            *is_counted = true;
        }
    }
}

/* Clears those of `passes` whose samples touch something else. */
static void test_data(const struct profile *profile, const struct filter *filter, bool *passes)
{
    const struct stacks *stacks = &profile->store->cells.stacks;
    AUTO_FREE location_id *own_leaves =
        filter->own_code ? stacks_find_own_leaves(profile, filter->no_inline) : NULL;
    bool is_exact =
        filter->event < profile->events.count && profile->events.items[filter->event].is_exact;
    for (size_t id = STACK_ROOT + 1; id < stacks->nodes.count; id++) {
        location_id leaf =
            own_leaves && own_leaves[id] ? own_leaves[id] : stacks->nodes.items[id].location;
        struct touched touched = touched_at(profile->locations, leaf, is_exact);
        passes[id] &= (!filter->type.type || touched.type == filter->type.type) &&
                      (!filter->member.type || touched_is_same(touched, filter->member));
    }
}

struct cell_filter cell_filter_make(const struct profile *profile, const struct filter *filter)
{
    struct cell_filter cell_filter = {
        profile, filter, xcalloc(profile->contexts.count, sizeof(bool)), .allows_all = true};
    for (size_t i = 0; i < profile->contexts.count; i++) {
        cell_filter.contexts[i] = filter_allows_context(filter, &profile->contexts.items[i]);
        cell_filter.allows_all &= cell_filter.contexts[i];
    }
    if (filter->no_idle)
        leave_out_idle(&cell_filter);
    if (filter_tests_frames(filter)) {
        cell_filter.allows_all = false;
        cell_filter.stacks = test_stacks(profile, filter);
    }
    if (filter_is_of_data(filter))
        test_data(profile, filter, cell_filter.stacks);
    return cell_filter;
}

void cell_filter_free(struct cell_filter *cell_filter)
{
    free(cell_filter->contexts);
    free(cell_filter->stacks);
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
