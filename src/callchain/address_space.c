/* The sorted mappings are kept in short runs, which never change and which copies of a space share.
 * One array would be moved whole for each mapping, since the kernel hands out falling addresses,
 * and copied whole for each fork. */
#include "callchain/address_space.h"

enum { RUN_LENGTH_MAX = 128, PIECES_MAX = 3 };

struct mapping_run {
    uint32_t users;
    uint32_t count; /* at least 1 */
    struct mapping items[];
};

struct mapping_position {
    size_t run, item;
};

static struct mapping_run *run_new(const struct mapping *items, size_t count)
{
    struct mapping_run *run = xmalloc(sizeof *run + count * sizeof *items);
    *run = (struct mapping_run){.users = 1, .count = (uint32_t)count};
    memcpy(run->items, items, count * sizeof *items);
    return run;
}

static void run_release(struct mapping_run *run)
{
    if (--run->users == 0)
        free(run);
}

struct address_space *address_space_new(const struct address_space *model, uint32_t serial)
{
    struct address_space *space = NEW(struct address_space, .serial = serial, .users = 1);
    if (model) {
        space->mapping_count = model->mapping_count;
        vec_reserve(&space->runs, model->runs.count + 1);
        vec_each (run, &model->runs)
            (*vec_push(&space->runs, *run))->users++;
    }
    return space;
}

void address_space_release(struct address_space *space)
{
    if (!space || --space->users)
        return;
    vec_each (run, &space->runs)
        run_release(*run);
    vec_free(&space->runs);
    free(space);
}

/* Of the first mapping that ends above `address`, or else just past the last. There is a run. */
static struct mapping_position first_ending_after(const struct address_space *space,
                                                  run_addr address)
{
    size_t earlier = vec_bisect(run, &space->runs, vec_last(*run).end.v <= address.v);
    size_t run = MIN(earlier, space->runs.count - 1);
    return (struct mapping_position){
        run, vec_bisect(mapping, space->runs.items[run], mapping->end.v <= address.v)};
}

static const struct mapping *mapping_at(const struct address_space *space,
                                        struct mapping_position at)
{
    const struct mapping_run *run = space->runs.items[at.run];
    return at.item < run->count ? &run->items[at.item] : NULL;
}

const struct mapping *address_space_find(const struct address_space *space, run_addr address)
{
    if (!space || !space->runs.count)
        return NULL;
    const struct mapping *next = mapping_at(space, first_ending_after(space, address));
    return next && next->start.v <= address.v ? next : NULL;
}

static size_t count_between(const struct address_space *space, struct mapping_position from,
                            struct mapping_position to)
{
    size_t count = to.item;
    for (size_t run = from.run; run < to.run; run++)
        count += space->runs.items[run]->count;
    return count - from.item;
}

/* Puts `pieces` in place of the mappings from `from` up to `to`, by making their runs anew. */
static void replace(struct address_space *space, struct mapping_position from,
                    struct mapping_position to, const struct mapping *pieces, size_t piece_count)
{
    struct mapping items[2 * RUN_LENGTH_MAX + PIECES_MAX], *end = items;
    const struct mapping_run *first = space->runs.items[from.run],
                             *last = space->runs.items[to.run];
    end = mempcpy(end, first->items, from.item * sizeof *items);
    end = mempcpy(end, pieces, piece_count * sizeof *items);
    end = mempcpy(end, last->items + to.item, (last->count - to.item) * sizeof *items);
    for (size_t run = from.run; run <= to.run; run++)
        run_release(space->runs.items[run]);

    size_t count = (size_t)(end - items), made = howmany(count, RUN_LENGTH_MAX);
    size_t later = space->runs.count - (to.run + 1);
    vec_reserve(&space->runs, from.run + made + later);
    struct mapping_run **runs = space->runs.items;
    if (from.run + made != to.run + 1)
        memmove(runs + from.run + made, runs + to.run + 1, later * sizeof(struct mapping_run *));
    space->runs.count = from.run + made + later;
    for (size_t i = 0; i < made; i++) {
        size_t start = i * count / made;
        runs[from.run + i] = run_new(items + start, (i + 1) * count / made - start);
    }
}

bool address_space_cover(struct address_space *space, const struct mapping *added,
                         uint32_t spare_serial)
{
    if (!space->runs.count) {
        if (added->object)
            vec_push(&space->runs, run_new(added, 1));
        space->mapping_count = space->runs.count;
        return true;
    }
    struct mapping_position from = first_ending_after(space, added->start);
    struct mapping_position to = first_ending_after(space, added->end);
    const struct mapping *below = mapping_at(space, from), *above = mapping_at(space, to);
    struct mapping pieces[PIECES_MAX];
    size_t count = 0;
    if (below && below->start.v < added->start.v)
        pieces[count++] =
            (struct mapping){below->start, added->start, below->offset, below->object};
    if (added->object)
        pieces[count++] = *added;
    if (above && above->start.v < added->end.v) {
        pieces[count++] = (struct mapping){added->end, above->end,
                                           mapping_offset(above, added->end), above->object};
        to.item++;
    }
    size_t displaced = count_between(space, from, to);
    size_t kept = MIN(count, MAPPINGS_MAX - (space->mapping_count - displaced));
    if (displaced)
        space->serial = spare_serial;
    if (displaced || kept)
        replace(space, from, to, pieces, kept);
    space->mapping_count = space->mapping_count - displaced + kept;
    return kept == count;
}
