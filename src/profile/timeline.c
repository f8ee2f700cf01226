#include "profile/timeline.h"

#include <poll.h>

#include "profile/cell_filter.h"
#include "profile/frame_table.h"

/* An answer is a list of rows: an index into `links`, or one of these. */
enum { NOT_ASKED, NO_ROW, FIRST_LINK };

struct row_link {
    uint32_t row, rest;
    double sum; /* of the cells with this answer, in the bucket at hand */
};

struct row_finder {
    const struct profile *profile;
    unsigned keys;
    uint32_t event;
    bool no_inline, counts_callers;
    location_id *own_leaves; /* among own code */
    struct row_key_map rows;
    VEC(struct row_link) links;
    struct index_map longer; /* by list and row: the list with that row */
    /* The answers: an array by place or by context, unless the keys need both. The place is a stack
     * if callers count, and else its leaf. */
    uint32_t *by_one;
    struct index_map by_both;
    u32_vec unanswered;
    bool (*lacks_rows)[2]; /* by location, and whether only own frames count; as far as known */
};

static uint32_t with_row(struct row_finder *finder, uint32_t list, uint32_t row)
{
    uint32_t *longer = index_map_insert(&finder->longer, (uint64_t)list << 32 | row, NULL);
    for (uint32_t at = list; !*longer && at != NO_ROW; at = finder->links.items[at].rest)
        if (finder->links.items[at].row == row)
            *longer = list;
    if (!*longer) {
        *longer = (uint32_t)finder->links.count;
        vec_push(&finder->links, (struct row_link){.row = row, .rest = list});
    }
    return *longer;
}

static uint32_t with_frames(struct row_finder *finder, uint32_t list, location_id location,
                            bool only_own, uint32_t context)
{
    if (finder->lacks_rows[location][only_own])
        return list;
    const struct frames *frames =
        only_own
            ? own_frames(authorship_of(finder->profile->authorship, location), finder->no_inline)
            : finder->profile->locations->frames.items[location];
    if (!frames)
        return list;
    uint32_t first = finder->no_inline ? frames->count - 1 : 0;
    bool has_row = false;
    for (uint32_t i = first; i < (finder->counts_callers ? frames->count : first + 1); i++) {
        struct row_key key = row_key_of_frame(&frames->items[i], finder->keys);
        key.touched = row_key_touched(finder->profile, finder->event, location, finder->keys);
        key.labels = labels_among(&finder->profile->contexts.items[context].labels, finder->keys);
        const uint32_t *row = row_key_map_find(&finder->rows, key);
        list = row ? with_row(finder, list, *row) : list;
        has_row |= row != NULL;
    }
    finder->lacks_rows[location][only_own] = !has_row && !(finder->keys & KEYS_OF_LABELS);
    return list;
}

static uint32_t *answer_at(struct row_finder *finder, uint32_t place, uint32_t context)
{
    bool by_place = finder->keys & ~KEYS_OF_LABELS, by_context = finder->keys & KEYS_OF_LABELS;
    return by_place && by_context
               ? index_map_insert(&finder->by_both, (uint64_t)context << 32 | place, NULL)
               : &finder->by_one[by_place ? place : context];
}

static location_id leaf_of(const struct row_finder *finder, stack_id stack)
{
    return stacks_leaf(&finder->profile->store->cells.stacks, finder->profile->locations, stack);
}

static uint32_t rows_of_leaf(struct row_finder *finder, const struct cell *cell)
{
    location_id own = finder->own_leaves ? finder->own_leaves[cell->stack] : 0;
    stack_id stack = finder->keys & ~KEYS_OF_LABELS ? cell->stack : STACK_ROOT;
    location_id leaf = own ?: leaf_of(finder, stack);
    uint32_t *answer = answer_at(finder, leaf, cell->context);
    if (*answer == NOT_ASKED)
        *answer = with_frames(finder, NO_ROW, leaf, own, cell->context);
    return *answer;
}

static uint32_t rows_of_stack(struct row_finder *finder, const struct cell *cell)
{
    const struct stack_node *nodes = finder->profile->store->cells.stacks.nodes.items;
    uint32_t list = NOT_ASKED;
    for (uint32_t stack = cell->stack; stack && !(list = *answer_at(finder, stack, cell->context));
         stack = nodes[stack].parent)
        vec_push(&finder->unanswered, stack);
    list = list ?: NO_ROW;
    for (; finder->unanswered.count; finder->unanswered.count--) {
        uint32_t stack = vec_last(&finder->unanswered);
        bool has_own = finder->own_leaves && finder->own_leaves[stack];
        /* Library frames count only in a stack without own ones. */
        if (has_own && !finder->own_leaves[nodes[stack].parent])
            list = NO_ROW;
        list = with_frames(finder, list, leaf_of(finder, stack), has_own, cell->context);
        *answer_at(finder, stack, cell->context) = list;
    }
    return list;
}

static void sum_by_row(struct row_finder *finder, const struct cell_filter *cell_filter,
                       const struct bucket *bucket, double *sums)
{
    enum { AHEAD = 16 };
    const struct stack_node *nodes = finder->profile->store->cells.stacks.nodes.items;
    const struct cell *cells = bucket->cells.items;
    for (size_t i = 0, count = bucket->cells.count; i < count; i++) {
        __builtin_prefetch(&nodes[cells[MIN(i + AHEAD, count - 1)].stack]);
        if (!cell_filter_allows(cell_filter, &cells[i]))
            continue;
        uint32_t list = (finder->counts_callers ? rows_of_stack : rows_of_leaf)(finder, &cells[i]);
        finder->links.items[list].sum += (double)cells[i].period;
    }
    /* A list comes after its rest. */
    for (struct row_link *link = &vec_last(&finder->links);
         link >= finder->links.items + FIRST_LINK; link--) {
        sums[link->row] += link->sum;
        finder->links.items[link->rest].sum += link->sum;
        link->sum = 0;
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

bool timeline_of_rows(struct profile *profile, const struct filter *filter, unsigned keys,
                      enum row_order weight, const struct row_key *rows, size_t row_count,
                      struct time_range range, double *periods, size_t columns, int interrupt_fd)
{
    if (!row_count || !columns)
        return true;
    memset(periods, 0, row_count * columns * sizeof *periods);
    struct cell_filter cell_filter = cell_filter_make(profile, filter);
    struct row_finder finder = {.profile = profile,
                                .keys = keys,
                                .event = filter->event,
                                .no_inline = filter->no_inline,
                                .counts_callers = weight == ORDER_BY_TOTAL &&
                                                  keys & ~KEYS_OF_LABELS && !(keys & KEYS_OF_DATA)};
    vec_resize(&finder.links, FIRST_LINK);
    if (filter->own_code && keys & ~KEYS_OF_LABELS)
        finder.own_leaves = stacks_find_own_leaves(profile, filter->no_inline);
    for (uint32_t row = 0; keys && row < row_count; row++)
        *row_key_map_insert(&finder.rows, rows[row], NULL) = row;
    size_t places = finder.counts_callers ? profile->store->cells.stacks.nodes.count
                                          : profile->locations->frames.count;
    finder.by_one = xcalloc(MAX(places, profile->contexts.count), sizeof *finder.by_one);
    double *sums = xcalloc(row_count, sizeof *sums);
    finder.lacks_rows = xcalloc(profile->locations->frames.count, 2);
    bool is_interrupted = false;
    vec_each (bucket, &profile->store->cells.buckets) {
        /* The newest bucket is only filled as far as the last sample. */
        struct time_range time = {MAX(bucket->time.start, profile->span.start),
                                  MIN(bucket->time.end, profile->span.end)};
        if (MAX(time.start, range.start) >= MIN(time.end, range.end))
            continue;
        is_interrupted =
            interrupt_fd >= 0 && poll(&(struct pollfd){interrupt_fd, POLLIN, 0}, 1, 0) > 0;
        if (is_interrupted)
            break;
        memset(sums, 0, row_count * sizeof *sums);
        if (keys)
            sum_by_row(&finder, &cell_filter, bucket, sums);
        else
            sums[0] = cell_filter_sum(&cell_filter, bucket).period;
        spread(sums, row_count, time, range, periods, columns);
    }
    free(sums);
    row_key_map_free(&finder.rows);
    free(finder.own_leaves);
    free(finder.by_one);
    index_map_free(&finder.by_both);
    index_map_free(&finder.longer);
    vec_free(&finder.links);
    vec_free(&finder.unanswered);
    free(finder.lacks_rows);
    cell_filter_free(&cell_filter);
    return !is_interrupted;
}

void timeline_of_filter(struct profile *profile, const struct filter *filter,
                        struct time_range range, double *periods, size_t columns)
{
    timeline_of_rows(profile, filter, 0, ORDER_BY_SELF, NULL, 1, range, periods, columns, -1);
}
