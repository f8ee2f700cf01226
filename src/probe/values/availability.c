/* Where else a value can be read, when it cannot be read at a place. */
#include <inttypes.h>

#include "base/intern.h"
#include "probe/sites/finder.h"
#include "probe/values/access.h"

enum { REACH = 25 }; /* lines each way */

/* The first statement of each line around a place, within its instance. */
struct neighbours {
    struct code_place places[2 * REACH + 1]; /* no host where a line has none */
};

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

static const struct neighbours *neighbours_of(struct finder *finder, const struct code_place *place)
{
    void **known = pointer_map_insert(&finder->neighbours, place, NULL);
    if (*known)
        return *known;
    struct neighbours *neighbours = *known = arena_alloc(&finder->code.arena, sizeof *neighbours);
    const struct line_row *firsts[COUNT_OF(neighbours->places)] = {0};
    vec_each (row, &place->host->rows) {
        uint32_t index = (*row)->line + REACH - place->line;
        if (index < COUNT_OF(firsts) && (*row)->file == place->file && (*row)->is_statement &&
            (!firsts[index] ||
             (place->host->marks_statements && (*row)->column < firsts[index]->column)) &&
            row_instance(place->host, *row) == place->instance)
            firsts[index] = *row;
    }
    for (size_t i = 0; i < COUNT_OF(firsts); i++) {
        if (firsts[i])
            neighbours->places[i] = place_at_row(place->host, place->instance, firsts[i]);
        neighbours->places[i].starts_line = true;
    }
    return neighbours;
}

/* The nearest line in a direction, 1 or -1; 0 if there is none. */
static uint32_t nearest_readable(struct finder *finder, const struct code_place *place,
                                 const struct probe_argument *argument, enum value_needs most,
                                 int direction)
{
    const struct code_place *middle = &neighbours_of(finder, place)->places[REACH];
    for (int step = 1; step <= REACH; step++) {
        const struct code_place *other = middle + direction * step;
        if (other->host && is_readable_at(finder, other, argument, most))
            return other->line;
    }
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
