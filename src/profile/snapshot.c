#include "profile/snapshot.h"

#include "profile/lives.h"
#include "profile/store.h"
#include "profile/waits.h"

struct profile_copy {
    struct profile profile;
    struct profile_store store;
    struct locations locations;
    struct lives lives;
    bool shares_buckets, shares_stacks;
};

#define map_copy(to, from)                                                                         \
    (*(to) = *(from),                                                                              \
     (to)->slots = vec_items_copied((from)->slots, (from)->capacity, sizeof *(to)->slots))

static void copy_locations(struct locations *to, const struct locations *from)
{
    vec_copy(&to->range_errors, &from->range_errors);
    vec_copy(&to->places, &from->places);
    vec_copy(&to->frames, &from->frames);
    vec_copy(&to->touches.found, &from->touches.found);
    map_copy(&to->twins.untold, &from->twins.untold);
    map_copy(&to->twins.by_call, &from->twins.by_call);
}

static void free_locations(struct locations *locations)
{
    vec_free(&locations->range_errors);
    vec_free(&locations->places);
    vec_free(&locations->frames);
    vec_free(&locations->touches.found);
    twin_locations_free(&locations->twins);
}

static struct waits *copy_waits(const struct waits *from)
{
    struct waits *to = xcalloc(1, sizeof *to);
    vec_copy(&to->wakings, &from->wakings);
    for (size_t i = 0; i < to->wakings.count; i++) {
        vec_copy(&to->wakings.items[i].frames, &from->wakings.items[i].frames);
        vec_copy(&to->wakings.items[i].tids, &from->wakings.items[i].tids);
    }
    map_copy(&to->threads, &from->threads);
    map_each (slot, &to->threads) {
        u32_vec frames = slot->value.frames;
        vec_copy(&slot->value.frames, &frames);
    }
    return to;
}

static void copy_cells(struct profile_copy *snapshot, const struct cells *from, bool adds_stacks)
{
    struct cells *to = &snapshot->store.cells;
    *to = (struct cells){.stacks.nodes = from->stacks.nodes, .buckets = from->buckets};
    if (!snapshot->shares_stacks)
        vec_copy(&to->stacks.nodes, &from->stacks.nodes);
    if (adds_stacks) {
        to->stacks.table_size = from->stacks.table_size;
        to->stacks.table =
            vec_items_copied(from->stacks.table, from->stacks.table_size, sizeof(stack_id));
    }
    if (snapshot->shares_buckets)
        return;
    vec_copy(&to->buckets, &from->buckets);
    for (size_t i = 0; i < to->buckets.count; i++)
        vec_copy(&to->buckets.items[i].cells, &from->buckets.items[i].cells);
}

struct profile *profile_snapshot(struct profile *original, const struct filter *filter,
                                 bool is_final)
{
    twin_locations_update(original->locations, &original->store->cells.stacks);
    /* A query that shortens stacks adds them to the store. */
    struct profile_copy *snapshot =
        NEW(struct profile_copy, .profile = *original, .store.options = original->store->options,
            .shares_buckets = is_final, .shares_stacks = is_final && !filter->max_stack);
    struct profile *profile = &snapshot->profile;
    profile->store = &snapshot->store;
    profile->locations = &snapshot->locations;
    profile->lives = &snapshot->lives;
    profile->authorship = authorship_new(original->store->options.own);
    profile->waits = copy_waits(original->waits);
    vec_copy(&profile->events, &original->events);
    vec_copy(&profile->contexts, &original->contexts);
    vec_copy(&profile->notes, &original->notes);
    copy_locations(profile->locations, original->locations);
    copy_cells(snapshot, &original->store->cells, filter->max_stack);
    return profile;
}

void profile_snapshot_free(struct profile *profile)
{
    struct profile_copy *snapshot = (struct profile_copy *)profile;
    struct cells *cells = &snapshot->store.cells;
    if (!snapshot->shares_stacks)
        stacks_free(&cells->stacks);
    if (!snapshot->shares_buckets) {
        vec_each (bucket, &cells->buckets)
            vec_free(&bucket->cells);
        vec_free(&cells->buckets);
    }
    spans_free(profile);
    free_locations(profile->locations);
    authorship_free(profile->authorship);
    vec_free(&profile->events);
    vec_free(&profile->contexts);
    vec_free(&profile->notes);
    free(snapshot);
}
