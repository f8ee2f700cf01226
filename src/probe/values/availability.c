/* Where else a value can be read, when it cannot be read at a spot. */
#include <inttypes.h>

#include "code/scopes/host.h"
#include "code/values/variables.h"

enum { REACH = 25 }; /* lines each way */

/* The first statement of each line around a spot, within its instance. */
struct neighbours {
    struct spot spots[2 * REACH + 1]; /* no host where a line has none */
};

static bool is_readable_at(struct finder *finder, const struct spot *spot,
                           const struct probe_argument *argument)
{
    struct reading reading = {finder, spot, &finder->arena};
    struct object_at object;
    struct fetch fetch = {0};
    struct error *error = access_find(&reading, "", argument, &object);
    if (!error)
        error = access_fetch(&reading, object, argument->type, &fetch);
    bool is_readable = !error && !fetch.missing;
    error_free(error);
    return is_readable;
}

static const struct neighbours *neighbours_of(struct finder *finder, const struct spot *spot)
{
    void **known = pointer_map_insert(&finder->neighbours, spot, NULL);
    if (*known)
        return *known;
    struct neighbours *neighbours = *known = arena_alloc(&finder->arena, sizeof *neighbours);
    const struct row *firsts[COUNT_OF(neighbours->spots)] = {0};
    vec_each (row, &spot->host->rows) {
        uint32_t index = (*row)->line + REACH - spot->line;
        if (index < COUNT_OF(firsts) && (*row)->file == spot->file && (*row)->is_statement &&
            (!firsts[index] ||
             (spot->host->marks_statements && (*row)->column < firsts[index]->column)) &&
            row_instance(finder, spot->host, *row) == spot->instance)
            firsts[index] = *row;
    }
    for (size_t i = 0; i < COUNT_OF(firsts); i++) {
        if (firsts[i])
            neighbours->spots[i] = spot_at_row(finder, spot->host, spot->instance, firsts[i]);
        neighbours->spots[i].starts_line = true;
    }
    return neighbours;
}

/* The nearest line in a direction, 1 or -1; 0 if there is none. */
static uint32_t nearest_readable(struct finder *finder, const struct spot *spot,
                                 const struct probe_argument *argument, int direction)
{
    const struct spot *middle = &neighbours_of(finder, spot)->spots[REACH];
    for (int step = 1; step <= REACH; step++) {
        const struct spot *other = middle + direction * step;
        if (other->host && is_readable_at(finder, other, argument))
            return other->line;
    }
    return 0;
}

void availability_advise(struct finder *finder, const struct spot *spot,
                         const struct probe_argument *argument, struct buf *out)
{
    if (!spot->host || !spot->line || spot->kind != SITE_PLAIN)
        return;
    uint32_t before = nearest_readable(finder, spot, argument, -1);
    uint32_t after = nearest_readable(finder, spot, argument, 1);
    if (before && after)
        buf_printf(out, "; available on lines %" PRIu32 " and %" PRIu32, before, after);
    else if (before || after)
        buf_printf(out, "; available on line %" PRIu32, before ? before : after);
}
