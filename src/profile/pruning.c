#include "profile/pruning.h"

#include <malloc.h>

#include "profile/store.h"

enum {
    BUCKETS_FEW = 48,   /* old ones that are kept for the timeline */
    LEAF_PRIVILEGE = 8, /* cells with different leaves merge only up to this part of the grain */
    GRAIN_MAX = 1 << 30,
    /* Recent ticks may have so many times the limit in stack nodes. So may old ones whose stacks
     * share so little that they have under 1/DEEP_LIMITS of the cells. */
    DEEP_LIMITS = 4,
};

struct pruning pruning_make(size_t limit)
{
    return (struct pruning){
        .limit = limit, .most_cells = limit, .most_nodes = limit, .grains = {2, 2}};
}

struct usage {
    uint8_t *ages; /* by stack: a bit for each age that needs it */
    size_t nodes[AGES], cells[AGES];
    double samples[AGES];
};

static enum bucket_age age_of(const struct cells *cells, const struct bucket *bucket)
{
    return bucket < cells->buckets.items + cells_count_old_buckets(cells) ? AGE_OLD : AGE_RECENT;
}

static struct usage measure_usage(const struct cells *cells)
{
    struct usage usage = {.ages = xcalloc(cells->stacks.nodes.count, 1)};
    vec_each (bucket, &cells->buckets) {
        enum bucket_age age = age_of(cells, bucket);
        usage.cells[age] += bucket->cells.count;
        usage.samples[age] += bucket->total.samples;
        vec_each (cell, &bucket->cells)
            usage.ages[cell->stack] |= 1 << age;
    }
    for (size_t id = cells->stacks.nodes.count - 1; id > STACK_ROOT; id--) {
        usage.ages[cells->stacks.nodes.items[id].parent] |= usage.ages[id];
        for (enum bucket_age age = 0; age < AGES; age++)
            usage.nodes[age] += usage.ages[id] >> age & 1;
    }
    return usage;
}

/* An event with fewer samples gets a finer grain, so that a probe's few hits keep their callers
 * beside hours of CPU time. The caller frees the result, which is by context. */
static uint32_t *share_grain(struct profile *profile, uint32_t grain)
{
    uint64_t most = 1;
    vec_each (event, &profile->events)
        most = MAX(most, event->samples);
    uint32_t *grains = xcalloc(profile->contexts.count, sizeof *grains);
    for (size_t i = 0; i < profile->contexts.count; i++) {
        struct profile_event *event = &profile->events.items[profile->contexts.items[i].event];
        grains[i] = (uint32_t)((double)event->samples / (double)most * grain);
        event->grain = MAX(event->grain, grains[i]);
    }
    return grains;
}

static void merge_pair(struct pruning *pruning, struct cell *held, const struct cell *cell)
{
    held->count += cell->count;
    held->period += cell->period;
    unsigned __int128 draw = hash_mix(0, ++pruning->draws);
    if ((uint64_t)(draw * held->period >> 64) < cell->period)
        held->stack = cell->stack;
}

static void thin_bucket(struct profile *profile, struct bucket *bucket, const uint32_t *grains,
                        bool by_leaf)
{
    struct cells *cells = &profile->store->cells;
    AUTO_FREE struct index_map lightest = {0}; /* by context and leaf: a kept cell, plus one */
    uint32_t kept = 0;
    vec_each (cell, &bucket->cells) {
        uint32_t grain = grains[cell->context] / (by_leaf ? 1 : LEAF_PRIVILEGE);
        if (cell->count < grain) {
            location_id leaf =
                by_leaf ? stacks_leaf(&cells->stacks, profile->locations, cell->stack) : 0;
            uint32_t *at = index_map_insert(&lightest, (uint64_t)cell->context << 32 | leaf, NULL);
            struct cell *held = *at ? &bucket->cells.items[*at - 1] : NULL;
            if (held && held->count + cell->count <= grain &&
                held->period <= UINT64_MAX - cell->period) {
                merge_pair(&profile->store->pruning, held, cell);
                continue;
            }
            if (!held || cell->count < held->count)
                *at = kept + 1;
        }
        bucket->cells.items[kept++] = *cell;
    }
    cells_shorten_bucket(cells, bucket, kept);
}

/* A round tries the grain of the round before, and then doubles it. */
static void thin(struct profile *profile, enum bucket_age age)
{
    struct cells *cells = &profile->store->cells;
    struct pruning *pruning = &profile->store->pruning;
    uint32_t grain = pruning->grains[age] <<= pruning->has_tried[age];
    pruning->has_tried[age] = true;
    AUTO_FREE uint32_t *grains = share_grain(profile, grain);
    vec_each (bucket, &cells->buckets) {
        if (age_of(cells, bucket) != age)
            continue;
        size_t before = bucket->cells.count;
        thin_bucket(profile, bucket, grains, true);
        if (grain > LEAF_PRIVILEGE)
            thin_bucket(profile, bucket, grains, false);
        if (bucket->cells.count < before)
            bucket->grain = MAX(bucket->grain, grain);
    }
}

/* Whether a pass could leave fewer than so many cells, but for each context needing its own. */
static bool is_finer_than(const struct pruning *pruning, const struct usage *usage,
                          enum bucket_age age, size_t cell_count)
{
    return pruning->grains[age] < GRAIN_MAX &&
           (!pruning->has_tried[age] || (double)pruning->grains[age] * (double)cell_count <
                                            usage->samples[age] * LEAF_PRIVILEGE);
}

static void merge_buckets(struct cells *cells, struct pruning *pruning)
{
    cells_coarsen(cells, MAX(BUCKETS_FEW, cells_count_old_buckets(cells) / 2));
    pruning->has_few_buckets = cells_count_old_buckets(cells) <= BUCKETS_FEW;
}

static void end_round(struct cells *cells, struct pruning *pruning, const struct usage *usage)
{
    cells_keep_stacks(cells, usage->ages);
    if (usage->nodes[AGE_RECENT] < DEEP_LIMITS * pruning->limit / 2)
        pruning->grains[AGE_RECENT] = MAX(pruning->grains[AGE_RECENT] / 2, 2);
    pruning->most_cells = MAX(pruning->limit, cells->count / 4 * 5);
    pruning->most_nodes = MAX(pruning->limit, cells->stacks.nodes.count / 4 * 5);
    pruning->is_under_way = pruning->has_few_buckets = false;
    pruning->has_tried[AGE_OLD] = pruning->has_tried[AGE_RECENT] = false;
}

void profile_prune(struct profile *profile)
{
    struct cells *cells = &profile->store->cells;
    struct pruning *pruning = &profile->store->pruning;
    pruning->is_under_way |=
        cells->count > pruning->most_cells || cells->stacks.nodes.count > pruning->most_nodes;
    if (!pruning->limit || !pruning->is_under_way)
        return;
    struct usage usage = measure_usage(cells);
    size_t goal = pruning->limit / 4 * 3, old_buckets = cells_count_old_buckets(cells);
    bool lacks_cells = usage.cells[AGE_OLD] > goal,
         is_deep = usage.cells[AGE_OLD] < goal / DEEP_LIMITS;
    bool lacks_nodes = usage.nodes[AGE_OLD] > (is_deep ? DEEP_LIMITS * goal : goal);
    /* Who called matters more than exactly when, so time gives way first. */
    if ((lacks_cells || lacks_nodes) && old_buckets > BUCKETS_FEW && !pruning->has_few_buckets)
        merge_buckets(cells, pruning);
    else if ((lacks_cells || lacks_nodes) &&
             is_finer_than(pruning, &usage, AGE_OLD, lacks_nodes ? 1 : goal / 4))
        thin(profile, AGE_OLD);
    else if (usage.nodes[AGE_RECENT] > DEEP_LIMITS * goal &&
             is_finer_than(pruning, &usage, AGE_RECENT, 1))
        thin(profile, AGE_RECENT);
    else
        end_round(cells, pruning, &usage);
    free(usage.ages);
    /* What was freed lies in the middle of the heap, where it would stay resident. */
    malloc_trim(0);
}
