#include "profile/cells.h"

#include "base/clock.h"

enum {
    PREFETCH_FROM_STACKS = 1024, /* fewer stay in the cache anyway */
    BUCKETS_MAX = 512,
    CREDIT_PER_CELL = 16,
    RECENT_TICKS = 96, /* by then decay has left a few millionths of a bucket */
};

void cells_init(struct cells *cells)
{
    *cells = (struct cells){0};
    stacks_init(&cells->stacks);
}

void cells_free(struct cells *cells)
{
    vec_each (bucket, &cells->buckets)
        vec_free(&bucket->cells);
    vec_free(&cells->buckets);
    vec_free(&cells->finder.first_of_stack);
    index_map_free(&cells->finder.others);
    stacks_free(&cells->stacks);
}

void cells_forget(struct cells *cells, const bool *contexts)
{
    cells->count = 0;
    vec_each (bucket, &cells->buckets) {
        vec_keep_if(cell, &bucket->cells, !contexts[cell->context]);
        cells->count += bucket->cells.count;
        bucket->total = (struct weight){0};
        vec_each (cell, &bucket->cells)
            weight_add(&bucket->total, (struct weight){cell->count, (double)cell->period});
    }
    if (cells->count)
        return;
    struct cells old = *cells;
    cells_init(cells);
    cells->keeps_ticks = old.keeps_ticks;
    cells->grid = old.keeps_ticks ? TICK_NS : old.grid;
    cells_free(&old);
}

/* Where the number of the bucket's cell for this pair is kept. It may name any cell, or none. */
static uint32_t *place_of(struct cells *cells, const struct bucket *bucket, const struct cell *cell)
{
    u32_vec *firsts = &cells->finder.first_of_stack;
    if (cell->stack >= firsts->count)
        vec_resize(firsts, MAX(cells->stacks.nodes.count, (size_t)cell->stack + 1));
    uint32_t *first = &firsts->items[cell->stack];
    const struct cell *held = *first < bucket->cells.count ? &bucket->cells.items[*first] : NULL;
    if (!held || held->stack != cell->stack || held->context == cell->context)
        return first;
    return index_map_insert(&cells->finder.others, (uint64_t)cell->context << 32 | cell->stack,
                            NULL);
}

static bool can_take(const struct cell *held, const struct cell *cell)
{
    return held->stack == cell->stack && held->context == cell->context &&
           held->count <= UINT32_MAX - cell->count && held->period <= UINT64_MAX - cell->period;
}

static void add_to_bucket(struct cells *cells, struct bucket *bucket, const struct cell *cell)
{
    uint32_t *at = place_of(cells, bucket, cell);
    weight_add(&bucket->total, (struct weight){cell->count, (double)cell->period});
    if (*at < bucket->cells.count && can_take(&bucket->cells.items[*at], cell)) {
        bucket->cells.items[*at].count += cell->count;
        bucket->cells.items[*at].period += cell->period;
    } else {
        *at = (uint32_t)bucket->cells.count;
        vec_push(&bucket->cells, *cell);
        cells->count++;
    }
}

static void trim(struct bucket *bucket)
{
    bucket->cells.capacity = bucket->cells.count;
    bucket->cells.items =
        xreallocarray(bucket->cells.items, bucket->cells.count, sizeof(struct cell));
}

/* Joins the cells of some neighbouring buckets, which it frees. */
static struct bucket join_buckets(struct cells *cells, struct bucket *first, size_t count)
{
    struct bucket joined = {.time = {first->time.start, first[count - 1].time.end}};
    for (struct bucket *bucket = first; bucket < first + count; bucket++) {
        vec_each (cell, &bucket->cells)
            add_to_bucket(cells, &joined, cell);
        joined.grain = MAX(joined.grain, bucket->grain);
        cells->count -= bucket->cells.count;
        vec_free(&bucket->cells);
    }
    index_map_free(&cells->finder.others);
    trim(&joined);
    return joined;
}

static struct time_range slot_around(const struct cells *cells, uint64_t time, uint64_t width)
{
    if (!width)
        return (struct time_range){0, UINT64_MAX};
    uint64_t into = (time % width + width - cells->origin % width) % width;
    return (struct time_range){time - MIN(into, time), time + MIN(width - into, UINT64_MAX - time)};
}

size_t cells_count_old_buckets(const struct cells *cells)
{
    size_t recent = cells->keeps_ticks ? RECENT_TICKS : 0;
    return cells->buckets.count - MIN(recent, cells->buckets.count);
}

void cells_coarsen(struct cells *cells, size_t wanted)
{
    struct bucket *buckets = cells->buckets.items;
    for (;; cells->grid *= 2) {
        size_t old = cells_count_old_buckets(cells), kept = 0;
        for (size_t first = 0, end; first < cells->buckets.count; first = end) {
            uint64_t slot_end = slot_around(cells, buckets[first].time.start, cells->grid).end;
            for (end = first + 1; end < old && buckets[end].time.start < slot_end;)
                end++;
            buckets[kept++] = end - first == 1 ? buckets[first]
                                               : join_buckets(cells, &buckets[first], end - first);
        }
        cells->buckets.count = kept;
        if (cells_count_old_buckets(cells) <= wanted)
            break;
    }
    cells->open = 0;
    index_map_free(&cells->finder.others);
}

/* Without this, a bucket that is added to once more gets second cells for its pairs. */
static void find_cells_again(struct cells *cells)
{
    struct bucket *bucket = &cells->buckets.items[cells->open];
    if (bucket->cells.count > cells->credit)
        return;
    cells->credit -= bucket->cells.count;
    for (uint32_t i = 0; i < bucket->cells.count; i++)
        *place_of(cells, bucket, &bucket->cells.items[i]) = i;
}

static __attribute__((noinline)) void open_bucket(struct cells *cells, uint64_t time)
{
    if (cells->buckets.count)
        trim(&cells->buckets.items[cells->open]);
    else
        cells->origin = time;
    index_map_free(&cells->finder.others);
    if (cells->buckets.count >= BUCKETS_MAX)
        cells_coarsen(cells, BUCKETS_MAX * 5 / 8);

    size_t at = cells->buckets.count;
    while (at > 0 && cells->buckets.items[at - 1].time.end > time)
        at--;
    cells->open = at;
    if (at < cells->buckets.count && time_range_holds(cells->buckets.items[at].time, time)) {
        find_cells_again(cells);
        return;
    }
    struct time_range slot = slot_around(cells, time, cells->keeps_ticks ? TICK_NS : cells->grid);
    if (at > 0)
        slot.start = MAX(slot.start, cells->buckets.items[at - 1].time.end);
    if (at < cells->buckets.count)
        slot.end = MIN(slot.end, cells->buckets.items[at].time.start);
    vec_resize(&cells->buckets, cells->buckets.count + 1);
    struct bucket *bucket = &cells->buckets.items[at];
    memmove(bucket + 1, bucket, (cells->buckets.count - 1 - at) * sizeof *bucket);
    *bucket = (struct bucket){.time = slot};
}

void cells_prefetch(const struct cells *cells, const struct cell *coming, size_t count)
{
    const u32_vec *firsts = &cells->finder.first_of_stack;
    if (firsts->count < PREFETCH_FROM_STACKS || !cells->buckets.count)
        return;
    const struct bucket *open = &cells->buckets.items[cells->open];
    for (const struct cell *cell = coming; cell < coming + count; cell++)
        __builtin_prefetch(&firsts->items[MIN(cell->stack, firsts->count - 1)]);
    for (const struct cell *cell = coming; cell < coming + count; cell++)
        if (cell->stack < firsts->count && firsts->items[cell->stack] < open->cells.count)
            __builtin_prefetch(&open->cells.items[firsts->items[cell->stack]], 1);
}

static struct bucket *bucket_at(struct cells *cells, uint64_t time)
{
    if (!cells->buckets.count || !time_range_holds(cells->buckets.items[cells->open].time, time))
        open_bucket(cells, time);
    return &cells->buckets.items[cells->open];
}

__attribute__((flatten)) void cells_add(struct cells *cells, uint64_t time, const struct cell *cell)
{
    add_to_bucket(cells, bucket_at(cells, MIN(time, UINT64_MAX - 1)), cell);
}

static int compare_starts(const void *a, const void *b)
{
    return COMPARE(((const struct spread_cell *)a)->time.start,
                   ((const struct spread_cell *)b)->time.start);
}

/* Takes off the part that lies before `end`. Each part counts as at least one sample. */
static struct cell split_off(struct spread_cell *whole, uint64_t end)
{
    struct cell part = whole->cell;
    if (end < whole->time.end) {
        unsigned __int128 before = end - whole->time.start,
                          length = whole->time.end - whole->time.start;
        part.period = (uint64_t)(part.period * before / length);
        part.count = MAX((uint32_t)((part.count * before + length / 2) / length), 1);
    }
    whole->cell.period -= part.period;
    whole->cell.count = part.period ? MAX(whole->cell.count - part.count, 1) : whole->cell.count;
    whole->time.start = end;
    return part;
}

/* It goes from bucket to bucket, since going back to one is slow. Those that have begun and are not
 * used up yet are kept together, in [first, next). */
void cells_spread(struct cells *cells, spread_cell_vec *list)
{
    struct spread_cell *items = list->items;
    vec_sort(list, compare_starts);
    cells->credit += CREDIT_PER_CELL * list->count;
    for (size_t first = 0, next = 0; first < list->count;) {
        struct bucket *bucket = bucket_at(cells, items[first].time.start);
        while (next < list->count && items[next].time.start < bucket->time.end)
            next++;
        size_t kept = next;
        for (size_t i = next; i-- > first;) {
            struct cell part = split_off(&items[i], bucket->time.end);
            if (part.period)
                add_to_bucket(cells, bucket, &part);
            if (items[i].cell.period)
                items[--kept] = items[i];
        }
        first = kept;
    }
    list->count = 0;
}

void cells_renumber_contexts(struct cells *cells, const uint32_t *new_contexts)
{
    index_map_free(&cells->finder.others);
    vec_each (bucket, &cells->buckets) {
        if (!vec_any(cell, &bucket->cells, new_contexts[cell->context] != cell->context))
            continue;
        vec_each (cell, &bucket->cells)
            cell->context = new_contexts[cell->context];
        *bucket = join_buckets(cells, bucket, 1);
    }
}

void cells_shorten_bucket(struct cells *cells, struct bucket *bucket, size_t count)
{
    cells->count -= bucket->cells.count - count;
    bucket->cells.count = count;
    trim(bucket);
}

void cells_keep_stacks(struct cells *cells, const uint8_t *is_kept)
{
    /* The finder's array is stale from now on, so it lends its memory. */
    vec_resize(&cells->finder.first_of_stack, cells->stacks.nodes.count);
    stack_id *new_ids = cells->finder.first_of_stack.items, kept = 1;
    struct stack_node *nodes = cells->stacks.nodes.items;
    new_ids[STACK_ROOT] = STACK_ROOT;
    for (size_t id = 1; id < cells->stacks.nodes.count; id++) {
        if (is_kept[id]) {
            nodes[kept] = (struct stack_node){new_ids[nodes[id].parent], nodes[id].location};
            new_ids[id] = kept++;
        }
    }
    if (kept < cells->stacks.nodes.count) {
        cells->stacks.nodes.count = kept;
        stacks_index(&cells->stacks);
        vec_each (bucket, &cells->buckets)
            vec_each (cell, &bucket->cells)
                cell->stack = new_ids[cell->stack];
    }
    index_map_free(&cells->finder.others);
    if (cells->buckets.count) {
        cells->credit += cells->buckets.items[cells->open].cells.count;
        find_cells_again(cells);
    }
}
