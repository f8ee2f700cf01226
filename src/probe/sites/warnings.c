#include "probe/sites/warnings.h"

#include <inttypes.h>

#include "code/values/storage.h"
#include "code/values/variables.h"
#include "probe/sites/finder.h"
#include "probe/sites/paths.h"
#include "symbols/twins.h"

/* The end of one pass through a loop may have no instruction, and so lie on the start of every
 * pass. It shows as a statement that an earlier line follows at the same address. */
static void warn_of_shared_start(struct finder *finder, const struct code_place *place)
{
    const struct code_unit *unit = place->host->unit;
    size_t end = unit_first_row(unit, place->address + 1);
    for (size_t i = unit_first_row(unit, place->address); place->function && i < end; i++) {
        const struct line_row *row = &unit->rows.items[i];
        if (row->view <= place->view || !row->is_statement || row->file != place->file ||
            row->line >= place->line || row->line < place->function->line)
            continue;
        const struct flow_node *node = flow_graph_at(host_graph(place->host), place->address);
        if (node && node->is_jumped_to)
            finder_warn(finder,
                        "line %" PRIu32 " begins at the same instruction as line %" PRIu32
                        ", so it may be hit when only that line runs",
                        place->line, row->line);
    }
}

static bool has_one_sided_variable(const struct code_place *place)
{
    AUTO_FREE variable_vec variables = {0};
    bool found = false;
    variables_local(place, &variables);
    vec_each (variable, &variables)
        found = found || storage_is_one_sided(place, &variable->die);
    return found;
}

static bool is_less_indented(const struct line_row *row, const struct code_place *place)
{
    return row->file == place->file && row->column < place->column && place->function &&
           row->line > place->function->line;
}

static enum verdict judge_indentation(uint64_t address, void *context)
{
    const struct code_place *place = context;
    const struct line_row *marker = host_marker_at(place->host, address);
    if (!marker)
        return WALK_ON;
    return is_less_indented(marker, place) && marker->line < place->line ? WALK_FOUND
                                                                         : WALK_BLOCKED;
}

/* The last statement of a block shares its address with the one after the block, and a path that
 * never entered the block arrives there. */
static bool ends_skipped_block(const struct code_place *place)
{
    const struct line_row *next = host_marker_at(place->host, place->address);
    return next && next->line > place->line && is_less_indented(next, place) &&
           row_instance(place->host, next) == place->instance &&
           flow_graph_search_back(&place->host->graph, place->address, judge_indentation,
                                  (void *)place);
}

/* A statement just before a loop shares its address with the more indented body. */
static bool lies_on_loop_head(const struct code_place *place)
{
    const struct line_row *next = host_marker_at(place->host, place->address);
    return place_marked_node(place)->is_loop_head && next && next->file == place->file &&
           next->line > place->line && next->column > place->column &&
           row_instance(place->host, next) == place->instance;
}

static void warn_of_join(struct finder *finder, const struct code_place *place)
{
    const struct flow_node *node = place_marked_node(place);
    if (node && flow_node_is_join(&place->host->graph, node) &&
        (ends_skipped_block(place) || lies_on_loop_head(place) || has_one_sided_variable(place)))
        finder_warn(finder,
                    "line %" PRIu32 " may be hit when it did not run, since it has no instruction "
                    "of its own and lies where paths join; probe a line nearby",
                    place->line);
}

static bool has_packed_loop(const struct code_place *place, const struct line_row *row)
{
    const struct flow_graph *graph = host_graph(place->host);
    for (const struct flow_node *node = flow_graph_at(graph, row->address);
         node && node <= &vec_last(&graph->nodes) &&
         unit_row_at(place->host->unit, node->address) == row;
         node++)
        if (node->vector.work == VECTOR_ARITHMETIC)
            return flow_node_loop_end(node);
    return false;
}

static void warn_of_vectors(struct finder *finder, const struct code_place *place)
{
    row_vec rows = host_rows_of_line(place->host, place->line);
    vec_each (row, &rows)
        if ((*row)->line == place->line && (*row)->file == place->file &&
            scope_touches(place->instance, (*row)->address) && has_packed_loop(place, *row))
            finder_warn(finder,
                        "line %" PRIu32 " is in a vectorized loop, so most of its runs may not be "
                        "hit; build with -fno-tree-vectorize to see them all",
                        place->line);
}

static void warn_of_recursion(struct finder *finder, const struct code_place *place)
{
    finder_warn(finder,
                "%s seems to call itself by a loop, so its hits do not follow its calls; build "
                "with -fno-optimize-sibling-calls",
                place->name);
}

static void warn_of_twins(struct finder *finder, const struct code_place *place)
{
    struct twins twins;
    if (object_twins_at(finder->object, (elf_addr){place->address}, &twins))
        finder_warn(finder,
                    "%s and %s have the same code, of which one copy was kept, so calls of any "
                    "such function are hits; %s",
                    twins.shown->full_name, twins.other->full_name, twins_advice(&twins));
}

static void warn_of_place(struct finder *finder, const struct code_place *place, bool is_line)
{
    if (place->is_unrolled)
        finder_warn(finder,
                    "line %" PRIu32 " was unrolled and its copies are not marked, so hits may be "
                    "missed or show another pass's values; build with -fno-unroll-loops",
                    place->line);
    if (place_is_in_looped_recursion(place))
        warn_of_recursion(finder, place);
    if (!is_line)
        return;
    warn_of_shared_start(finder, place);
    if (place->host->is_optimized) {
        warn_of_join(finder, place);
        warn_of_vectors(finder, place);
    }
}

static void warn_of_function_text(struct finder *finder, struct line_places line, bool is_line)
{
    const struct code_place *place = line.places;
    struct function_text text = function_text_read(finder, line.host);
    uint32_t merged = 0;
    if (host_lost_self_call(line.host, text.self_calls))
        warn_of_recursion(finder, place);
    else if (is_line && place->file == line.host->root->file)
        merged = paths_find_merged_return(line, &text);
    if (merged)
        finder_warn(finder,
                    "line %" PRIu32 " may be hit when it did not run, since it seems to share code "
                    "with the return on line %" PRIu32 "; probe the line before, or %%return",
                    place->line, merged);
    vec_free(&text.returns);
}

static void warn_of_lost_path(struct finder *finder, struct line_places line)
{
    const struct code_place *place = line.places;
    uint32_t end = source_block_end(finder_source(finder, place->file), place->line);
    if (paths_miss_places(line, end))
        finder_warn(finder,
                    "line %" PRIu32 " may miss hits, since the compiler left it out or unmarked on "
                    "some path; probe a line nearby",
                    place->line);
}

/* Without markers, a copy whose instructions were all merged into its caller's has no row. */
static void warn_of_lost_copies(struct finder *finder, const place_vec *places)
{
    const struct code_place *first = places->items;
    if (!first->host->is_optimized || first->host->unit->marks_statements || !first->function)
        return;
    size_t found = 0;
    for (size_t i = 0; i < places->count; i++)
        found += first[i].function == first->function &&
                 (!i || first[i].instance != first[i - 1].instance);
    AUTO_FREE function_instance_vec copies = {0};
    reader_instances(&finder->code, first->function, &copies);
    if (found < copies.count)
        finder_warn(finder,
                    "line %" PRIu32 " may miss hits, since it has no code of its own in %zu of the "
                    "%zu copies of %s; probe a line nearby, or build with -fno-inline",
                    first->line, copies.count - found, copies.count, first->name);
}

static struct line_places line_at(const place_vec *places, size_t index)
{
    const struct code_place *first = &places->items[index];
    struct line_places line = {first->host, first, 1};
    while (index + line.count < places->count && first[line.count].instance == first->instance &&
           first[line.count].line == first->line)
        line.count++;
    return line;
}

static void warn_of_limits(struct finder *finder, const struct host_function *host)
{
    if (host && host->is_cut)
        finder_warn(finder,
                    "the function nests over %d scopes, and deeper ones are not read, so a name "
                    "there may stand for an outer variable",
                    MAX_DIE_DEPTH);
    if (host && host->graph.is_cut)
        finder_warn(finder, "the function is too large to read whole, so hits may be missed or "
                            "doubled; probe an offset to be sure");
}

void places_warn(struct finder *finder, const place_vec *places, enum point_kind kind)
{
    enum { MAX_LINES_READ = 50 }; /* a wide glob would read all of a program's source and code */
    bool is_line = kind == POINT_LINE || kind == POINT_PATTERN;
    vec_each (place, places) {
        warn_of_place(finder, place, is_line);
        warn_of_twins(finder, place);
        warn_of_limits(finder, place->host);
    }
    if (kind == POINT_LINE && places->count)
        warn_of_lost_copies(finder, places);
    struct line_places line;
    for (size_t i = 0, read = 0; kind != POINT_OFFSET && i < places->count && read < MAX_LINES_READ;
         i += line.count) {
        line = line_at(places, i);
        const struct code_place *place = line.places;
        if (!line.host || !line.host->is_optimized || place->lost_instance)
            continue;
        bool reads_function = !place->instance->parent && (is_line || !line.host->marks_statements);
        if (reads_function)
            warn_of_function_text(finder, line, is_line);
        if (is_line && place->starts_line)
            warn_of_lost_path(finder, line);
        read += reads_function || is_line;
    }
}
