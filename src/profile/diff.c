#include "profile/diff.h"

#include <math.h>

#include "base/intern.h"
#include "base/map.h"
#include "base/text.h"

#define NOISE_STANDARD_ERRORS 3.0

enum { OLD_SIDE = 1, NEW_SIDE = 2, BOTH_SIDES = 3 };

MAP_DEFINE(named_key_map, struct named_key, uint32_t);
MAP_DEFINE(function_by_name, const char *, const struct function *);

struct diff_names {
    struct index_map object_sides; /* by interned name */
    struct index_map namesakes;    /* a set of interned function names */
};

static void learn_names(struct diff_names *names, const struct rows *rows, unsigned side)
{
    struct function_by_name seen = {0};
    vec_each (row, &rows->list) {
        if (row->key.object)
            *index_map_insert(&names->object_sides, (uintptr_t)row->key.object->name, NULL) |= side;
        const struct function *function = row->key.function;
        if (!function)
            continue;
        const struct function **first = function_by_name_insert(&seen, function->name, NULL);
        if (*first && *first != function && (*first)->object == function->object)
            index_map_insert(&names->namesakes, (uintptr_t)function->name, NULL);
        *first = function;
    }
    function_by_name_free(&seen);
}

static const char *base_name(const char *path)
{
    return path ? intern(path_base_name(path)) : NULL;
}

struct named_key diff_name_key(const struct diff *diff, const struct row_key *key)
{
    const struct diff_names *names = diff->names;
    struct named_key named = {.file = base_name(key->file),
                              .touched = touched_by_name(key->touched),
                              .line = key->line,
                              .labels = key->labels};
    if (key->object) {
        const uint32_t *sides = index_map_find(&names->object_sides, (uintptr_t)key->object->name);
        /* Folded input does not say which object a function is in. */
        bool may_be_renamed =
            key->function && ((sides && *sides != BOTH_SIDES) || !object_has_name(key->object));
        named.object = may_be_renamed ? NULL : key->object->name;
    }
    if (key->function) {
        named.function = key->function->name;
        if (index_map_find(&names->namesakes, (uintptr_t)named.function)) {
            named.signature = key->function->full_name;
            named.declared_in = base_name(key->function->file);
        }
    }
    return named;
}

static bool is_cpu_time(const struct profile_event *event)
{
    return !strcmp(event->name, "cpu-clock") || !strcmp(event->name, "task-clock");
}

bool periods_are_comparable(const struct selection *before, const struct selection *after)
{
    const struct profile_event *old = selection_event(before), *new = selection_event(after);
    return old->name && new->name &&
           (old->name == new->name || (is_cpu_time(old) && is_cpu_time(new)));
}

static void compare_shares(struct change *change, double old_count, double new_count)
{
    double pooled =
        (change->old_share * old_count + change->new_share * new_count) / (old_count + new_count);
    double variance = MAX(0, pooled * (1 - pooled)) * (1 / old_count + 1 / new_count);
    change->noise = NOISE_STANDARD_ERRORS * sqrt(variance);
}

/* Had nothing changed, each side would have counted the same time in steps of its own period. */
static void compare_periods(struct change *change, struct weight old_whole, struct weight new_whole)
{
    double old_step = old_whole.period / old_whole.samples;
    double new_step = new_whole.period / new_whole.samples;
    double variance = change->old.period * new_step + change->new.period *old_step;
    change->noise =
        NOISE_STANDARD_ERRORS * sqrt(variance) / MAX(old_whole.period, new_whole.period);
}

/* Samples only share out a total that is known, to about one of them. */
static double variance_of_part(struct weight part, struct weight whole)
{
    double step = whole.period / whole.samples;
    return step * (step + part.period * MAX(1 - part.period / whole.period, 0));
}

static void compare_parts(struct change *change, struct weight old_whole, struct weight new_whole)
{
    double variance =
        variance_of_part(change->old, old_whole) + variance_of_part(change->new, new_whole);
    change->noise =
        NOISE_STANDARD_ERRORS * sqrt(variance) / MAX(old_whole.period, new_whole.period);
}

static struct weight per_second(struct weight weight, double seconds)
{
    return (struct weight){weight.samples, seconds > 0 ? weight.period / seconds : weight.period};
}

struct change change_between(const struct selection *before, const struct selection *after,
                             struct measure measure, struct weight old, struct weight new)
{
    struct weight old_whole = per_second(before->total, measure.old_seconds);
    struct weight new_whole = per_second(after->total, measure.new_seconds);
    struct change change = {.old = per_second(old, measure.old_seconds),
                            .new = per_second(new, measure.new_seconds),
                            .old_share = selection_share(before, old),
                            .new_share = selection_share(after, new)};
    double whole = MAX(old_whole.period, new_whole.period);
    change.rise = measure.is_absolute && whole > 0 ? (change.new.period - change.old.period) / whole
                                                   : change.new_share - change.old_share;
    if (old_whole.samples <= 0 || new_whole.samples <= 0 || whole <= 0)
        return change;
    if (measure.is_absolute && before->has_exact_total && after->has_exact_total)
        compare_parts(&change, old_whole, new_whole);
    else if (measure.is_absolute)
        compare_periods(&change, old_whole, new_whole);
    else
        compare_shares(&change, old_whole.samples, new_whole.samples);
    if (old.period < before->total.period || new.period < after->total.period)
        change.noise *= sqrt(1 + MAX(before->blur, after->blur));
    change.is_beyond_noise = fabs(change.rise) > change.noise + 1e-9;
    return change;
}

struct change diff_change(const struct diff *diff, struct weight old, struct weight new)
{
    return change_between(diff->old->selection, diff->new->selection, diff->measure, old, new);
}

/* Namesakes that still cannot be told apart add up. Their totals may overlap, so the larger
 * stands for both. */
static void add_to_side(struct weight *self, struct weight *total, const struct row *row)
{
    weight_add(self, row->self);
    if (row->total.period >= total->period)
        *total = row->total;
    if (self->period > total->period)
        *total = *self;
}

static void join_rows(struct diff *diff, struct named_key_map *places, const struct rows *rows,
                      unsigned side)
{
    vec_each (row, &rows->list) {
        bool is_new;
        uint32_t *place = named_key_map_insert(places, diff_name_key(diff, &row->key), &is_new);
        if (is_new) {
            *place = (uint32_t)diff->list.count;
            vec_push(&diff->list, (struct diff_row){.key = row->key});
        }
        struct diff_row *joined = &diff->list.items[*place];
        if (side == NEW_SIDE) {
            joined->new = joined->new ? joined->new : row;
            add_to_side(&joined->self.new, &joined->total.new, row);
        } else {
            joined->old = joined->old ? joined->old : row;
            add_to_side(&joined->self.old, &joined->total.old, row);
        }
    }
}

struct diff *diff_new(const struct rows *old, const struct rows *new, struct measure measure)
{
    struct diff *diff = xmalloc(sizeof *diff);
    *diff = (struct diff){
        .old = old, .new = new, .measure = measure, .names = xcalloc(1, sizeof *diff->names)};
    diff->measure.is_absolute &= periods_are_comparable(old->selection, new->selection);
    diff->knows_noise = !selection_event(old->selection)->samples_are_assumed &&
                        !selection_event(new->selection)->samples_are_assumed;
    learn_names(diff->names, old, OLD_SIDE);
    learn_names(diff->names, new, NEW_SIDE);
    struct named_key_map places = {0};
    join_rows(diff, &places, new, NEW_SIDE);
    join_rows(diff, &places, old, OLD_SIDE);
    named_key_map_free(&places);
    vec_each (row, &diff->list) {
        row->self = diff_change(diff, row->self.old, row->self.new);
        row->total = diff_change(diff, row->total.old, row->total.new);
    }
    diff_sort(diff, ORDER_BY_SELF);
    return diff;
}

/* Shares sum to one, so a rise often has an equal fall beside it. The rise is the news. */
static int compare_changes(const struct change *a, const struct change *b)
{
    int order = COMPARE(llround(1e12 * fabs(b->rise)), llround(1e12 * fabs(a->rise)));
    order = order ? order : COMPARE(b->rise, a->rise);
    return order ? order : COMPARE(b->new_share, a->new_share);
}

static int compare_by_self(const void *left, const void *right)
{
    const struct diff_row *a = left, *b = right;
    int order = compare_changes(&a->self, &b->self);
    order = order ? order : compare_changes(&a->total, &b->total);
    return order ? order : row_key_compare(&a->key, &b->key);
}

static int compare_by_total(const void *left, const void *right)
{
    const struct diff_row *a = left, *b = right;
    int order = compare_changes(&a->total, &b->total);
    return order ? order : compare_by_self(a, b);
}

void diff_sort(struct diff *diff, enum row_order order)
{
    vec_sort(&diff->list, order == ORDER_BY_SELF ? compare_by_self : compare_by_total);
}

void diff_free(struct diff *diff)
{
    if (!diff)
        return;
    index_map_free(&diff->names->object_sides);
    index_map_free(&diff->names->namesakes);
    free(diff->names);
    vec_free(&diff->list);
    free(diff);
}

/* A heavy node whose total stands still may hide large changes, and a stray sample hides none. */
static int compare_nodes(const void *left, const void *right)
{
    const struct diff_node *a = left, *b = right;
    int order = COMPARE(b->total.is_beyond_noise, a->total.is_beyond_noise);
    if (!order && !a->total.is_beyond_noise)
        order = COMPARE(b->total.new_share, a->total.new_share);
    order = order ? order : compare_changes(&a->total, &b->total);
    return order ? order
                 : row_key_compare(&(a->new ? a->new : a->old)->key,
                                   &(b->new ? b->new : b->old)->key);
}

void diff_pair_nodes(const struct diff *diff, struct call_nodes old, struct call_nodes new,
                     diff_node_vec *out)
{
    static const struct call_node absent;
    size_t first = out->count;
    struct named_key_map unpaired = {0};
    for (size_t i = 0; i < new.count; i++) {
        struct named_key key = diff_name_key(diff, &new.items[i]->key);
        if (!named_key_map_find(&unpaired, key))
            *named_key_map_insert(&unpaired, key, NULL) = (uint32_t)out->count;
        vec_push(out, (struct diff_node){.new = new.items[i]});
    }
    for (size_t i = 0; i < old.count; i++) {
        const uint32_t *place =
            named_key_map_find(&unpaired, diff_name_key(diff, &old.items[i]->key));
        if (place && !out->items[*place].old)
            out->items[*place].old = old.items[i];
        else
            vec_push(out, (struct diff_node){.old = old.items[i]});
    }
    named_key_map_free(&unpaired);
    for (size_t i = first; i < out->count; i++) {
        struct diff_node *pair = &out->items[i];
        const struct call_node *before = pair->old ? pair->old : &absent;
        const struct call_node *after = pair->new ? pair->new : &absent;
        pair->self = diff_change(diff, before->self, after->self);
        pair->total = diff_change(diff, before->total, after->total);
    }
    if (out->count > first)
        qsort(out->items + first, out->count - first, sizeof *out->items, compare_nodes);
}
