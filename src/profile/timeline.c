#include "profile/timeline.h"

#include "profile/cell_filter.h"
#include "profile/frame_table.h"

/* An answer is a row plus FIRST_ROW, or one of these. */
enum { NOT_ASKED, NO_ROW, FIRST_ROW };

struct row_finder {
    const struct profile *profile;
    unsigned keys;
    bool no_inline;
    location_id *own_leaves; /* among own code */
    struct row_key_map rows;
    /* The answers: an array by leaf or by context, unless the keys need both. */
    uint32_t *by_one;
    struct index_map by_both;
};

static uint32_t find_row(const struct row_finder *finder, location_id leaf, uint32_t context)
{
    const struct frames *frames = finder->profile->locations->frames.items[leaf];
    if (finder->own_leaves)
        frames = own_frames(authorship_of(finder->profile->authorship, leaf), finder->no_inline)
                     ?: frames;
    if (!frames)
        return NO_ROW;
    struct row_key key =
        row_key_of_frame(&frames->items[finder->no_inline ? frames->count - 1 : 0], finder->keys);
    key.labels = labels_among(&finder->profile->contexts.items[context].labels, finder->keys);
    const uint32_t *row = row_key_map_find(&finder->rows, key);
    return row ? *row + FIRST_ROW : NO_ROW;
}

static uint32_t answer_for(struct row_finder *finder, const struct cell *cell)
{
    bool by_leaf = finder->keys & ~KEYS_OF_LABELS, by_context = finder->keys & KEYS_OF_LABELS;
    location_id leaf = by_leaf ? stacks_leaf(&finder->profile->store->cells.stacks,
                                             finder->profile->locations, cell->stack)
                               : 0;
    if (finder->own_leaves)
        leaf = finder->own_leaves[cell->stack] ?: leaf;
    uint32_t *answer =
        by_leaf && by_context
            ? index_map_insert(&finder->by_both, (uint64_t)cell->context << 32 | leaf, NULL)
            : &finder->by_one[by_leaf ? leaf : cell->context];
    if (*answer == NOT_ASKED)
        *answer = find_row(finder, leaf, cell->context);
    return *answer;
}

static void sum_by_answer(struct row_finder *finder, const struct cell_filter *cell_filter,
                          const struct bucket *bucket, double *sums)
{
    enum { AHEAD = 16 };
    const struct stack_node *nodes = finder->profile->store->cells.stacks.nodes.items;
    const struct cell *cells = bucket->cells.items;
    for (size_t i = 0, count = bucket->cells.count; i < count; i++) {
        __builtin_prefetch(&nodes[cells[MIN(i + AHEAD, count - 1)].stack]);
        if (cell_filter_allows(cell_filter, &cells[i]))
            sums[answer_for(finder, &cells[i])] += (double)cells[i].period;
    }
}

/* Shares each row's sum for one bucket among the columns that the bucket's time overlaps. */
static void spread(const double *sums, size_t row_count, struct time_range time,
                   struct time_range range, double *periods, size_t columns)
{
    double scale = (double)columns / (double)(range.end - range.start);
    double from = (double)(int64_t)(time.start - range.start) * scale;
    double to = from + (double)(time.end - time.start) * scale;
    for (size_t column = (size_t)MAX(from, 0); column < columns && (double)column < to; column++) {
        double part = (MIN(to, (double)column + 1) - MAX(from, (double)column)) / (to - from);
        for (size_t row = 0; row < row_count; row++)
            periods[row * columns + column] += sums[row] * part;
    }
}

void timeline_of_rows(struct profile *profile, const struct filter *filter, unsigned keys,
                      const struct row_key *rows, size_t row_count, struct time_range range,
                      double *periods, size_t columns)
{
    if (!row_count || !columns)
        return;
    memset(periods, 0, row_count * columns * sizeof *periods);
    struct cell_filter cell_filter = cell_filter_make(profile, filter);
    struct row_finder finder = {.profile = profile, .keys = keys, .no_inline = filter->no_inline};
    if (filter->own_code && keys & ~KEYS_OF_LABELS)
        finder.own_leaves = stacks_find_own_leaves(profile, filter->no_inline);
    for (uint32_t row = 0; keys && row < row_count; row++)
        *row_key_map_insert(&finder.rows, rows[row], NULL) = row;
    finder.by_one = xcalloc(MAX(profile->locations->frames.count, profile->contexts.count),
                            sizeof *finder.by_one);
    double *sums = xcalloc(FIRST_ROW + row_count, sizeof *sums); /* by answer */
    vec_each (bucket, &profile->store->cells.buckets) {
        /* The newest bucket is only filled as far as the last sample. */
        struct time_range time = {MAX(bucket->time.start, profile->span.start),
                                  MIN(bucket->time.end, profile->span.end)};
        if (MAX(time.start, range.start) >= MIN(time.end, range.end))
            continue;
        memset(sums + FIRST_ROW, 0, row_count * sizeof *sums);
        if (keys)
            sum_by_answer(&finder, &cell_filter, bucket, sums);
        else
            sums[FIRST_ROW] = cell_filter_sum(&cell_filter, bucket).period;
        spread(sums + FIRST_ROW, row_count, time, range, periods, columns);
    }
    free(sums);
    row_key_map_free(&finder.rows);
    free(finder.own_leaves);
    free(finder.by_one);
    index_map_free(&finder.by_both);
    cell_filter_free(&cell_filter);
}

void timeline_of_filter(struct profile *profile, const struct filter *filter,
                        struct time_range range, double *periods, size_t columns)
{
    timeline_of_rows(profile, filter, 0, NULL, 1, range, periods, columns);
}
