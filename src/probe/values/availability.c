/* Where else a value can be read, when it cannot be read at a place. */
#include <inttypes.h>

#include "base/intern.h"
#include "probe/sites/finder.h"
#include "probe/values/access.h"

enum { REACH = 25 }; /* lines with code, each way */

/* The first statement of each line around a place, within its instance, in the order of the lines.
 * The instance's first line is always among them, since parameters can be read there. */
typedef VEC(struct code_place) neighbour_vec;

/* Where a variable is a constant, it has only just been set up, and has nothing to show. */
static bool is_readable_at(struct finder *finder, const struct code_place *place,
                           const struct probe_argument *argument, enum value_needs most)
{
    struct fetch fetch;
    struct error *error = access_fetch(finder, place, "", argument, &fetch);
    bool is_readable = !error && !fetch.missing && fetch.unfixed != known_to_caller &&
                       (fetch.read_count || fetch.unfixed) &&
                       fetch_needs(&fetch, finder->code.arch) <= most;
    error_free(error);
    return is_readable;
}

static int compare_lines(const void *a, const void *b)
{
    const struct line_row *left = *(const struct line_row *const *)a,
                          *right = *(const struct line_row *const *)b;
    return COMPARE(left->line, right->line) ?: COMPARE(left->address, right->address) ?: COMPARE(left, right);
}

static const neighbour_vec *neighbours_of(struct finder *finder, const struct code_place *place)
{
    void **known = pointer_map_insert(&finder->neighbours, place, NULL);
    if (*known)
        return *known;
    AUTO_FREE VEC(const struct line_row *) rows = {0}, firsts = {0};
    vec_each (row, &place->host->rows)
        if ((*row)->file == place->file && (*row)->is_statement && (*row)->line &&
            (*row)->line != place->line && row_instance(place->host, *row) == place->instance)
            vec_push(&rows, *row);
    vec_sort(&rows, compare_lines);
    vec_each (row, &rows) {
        if (!firsts.count || vec_last(&firsts)->line != (*row)->line)
            vec_push(&firsts, *row);
        else if (place->host->marks_statements && (*row)->column < vec_last(&firsts)->column)
            vec_last(&firsts) = *row;
    }
    neighbour_vec *neighbours = *known = arena_alloc(&finder->code.arena, sizeof *neighbours);
    neighbours->items =
        arena_alloc(&finder->code.arena, (2 * REACH + 1) * sizeof *neighbours->items);
    size_t middle = vec_bisect(row, &firsts, (*row)->line < place->line);
    for (size_t i = 0; i < MIN(firsts.count, middle + REACH); i++) {
        if (i && i + REACH < middle)
            continue;
        struct code_place *other = &neighbours->items[neighbours->count++];
        *other = place_at_row(place->host, place->instance, firsts.items[i]);
        other->starts_line = true;
    }
    return neighbours;
}

/* The nearest line in a direction, 1 or -1; 0 if there is none. */
static uint32_t nearest_readable(struct finder *finder, const struct code_place *place,
                                 const struct probe_argument *argument, enum value_needs most,
                                 int direction)
{
    const neighbour_vec *others = neighbours_of(finder, place);
    size_t middle = vec_bisect(other, others, other->line < place->line);
    for (size_t i = middle - (direction < 0); i < others->count; i += direction)
        if (is_readable_at(finder, &others->items[i], argument, most))
            return others->items[i].line;
    return 0;
}

void availability_advise(struct finder *finder, const struct code_place *place,
                         const struct probe_argument *argument, enum value_needs most,
                         struct fetch *fetch)
{
    if (!place->host || !place->line || place->kind != PLACE_PLAIN)
        return;
    uint32_t before = nearest_readable(finder, place, argument, most, -1);
    uint32_t after = nearest_readable(finder, place, argument, most, 1);
    if (before && after)
        fetch->advice =
            intern_printf("; available on lines %" PRIu32 " and %" PRIu32, before, after);
    else if (before || after)
        fetch->advice = intern_printf("; available on line %" PRIu32, before ?: after);
    fetch->better_line =
        before && (!after || place->line - before < after - place->line) ? before : after;
}
