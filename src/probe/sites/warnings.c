#include "probe/sites/warnings.h"

#include <inttypes.h>

#include "code/scopes/recursion.h"
#include "code/values/storage.h"
#include "code/values/variables.h"
#include "probe/resolve.h"
#include "probe/sites/paths.h"

/* The end of one pass through a loop may have no instruction, and so lie on the start of every
 * pass. It shows as a statement that an earlier line follows at the same address. */
static void warn_of_shared_start(struct finder *finder, const struct spot *spot)
{
    const struct unit *unit = spot->host->unit;
    size_t end = unit_first_row(unit, spot->address + 1);
    for (size_t i = unit_first_row(unit, spot->address); spot->function && i < end; i++) {
        const struct row *row = &unit->rows.items[i];
        if (row->view <= spot->view || !row->is_statement || row->file != spot->file ||
            row->line >= spot->line || row->line < spot->function->line)
            continue;
        const struct flow_node *node = flow_graph_at(host_graph(finder, spot->host), spot->address);
        if (node && node->is_jumped_to)
            finder_warn(finder,
                        "line %" PRIu32 " begins at the same instruction as line %" PRIu32
                        ", so it may be hit when only that line runs",
                        spot->line, row->line);
    }
}

static bool has_one_sided_variable(struct finder *finder, const struct spot *spot)
{
    variable_vec variables = {0};
    bool found = false;
    variables_local(spot, &variables);
    vec_each (variable, &variables)
        found = found || location_is_one_sided(finder, spot, &variable->die);
    vec_free(&variables);
    return found;
}

static bool is_less_indented(const struct row *row, const struct spot *spot)
{
    return row->file == spot->file && row->column < spot->column && spot->function &&
           row->line > spot->function->line;
}

static enum verdict judge_indentation(uint64_t address, void *context)
{
    const struct spot *spot = context;
    const struct row *marker = host_marker_at(spot->host, address);
    if (!marker)
        return WALK_ON;
    return is_less_indented(marker, spot) && marker->line < spot->line ? WALK_FOUND : WALK_BLOCKED;
}

/* The last statement of a block shares its address with the one after the block, and a path that
 * never entered the block arrives there. */
static bool ends_skipped_block(struct finder *finder, struct spot *spot)
{
    const struct row *next = host_marker_at(spot->host, spot->address);
    return next && next->line > spot->line && is_less_indented(next, spot) &&
           row_instance(finder, spot->host, next) == spot->instance &&
           flow_graph_search_back(&spot->host->graph, spot->address, judge_indentation, spot);
}

/* A statement just before a loop shares its address with the more indented body. */
static bool lies_on_loop_head(struct finder *finder, const struct spot *spot)
{
    const struct row *next = host_marker_at(spot->host, spot->address);
    return flow_graph_at(&spot->host->graph, spot->address)->is_loop_head && next &&
           next->file == spot->file && next->line > spot->line && next->column > spot->column &&
           row_instance(finder, spot->host, next) == spot->instance;
}

static void warn_of_join(struct finder *finder, struct spot spot)
{
    spot_prepare_reading(finder, &spot);
    if (spot.is_join && (ends_skipped_block(finder, &spot) || lies_on_loop_head(finder, &spot) ||
                         has_one_sided_variable(finder, &spot)))
        finder_warn(finder,
                    "line %" PRIu32 " may be hit when it did not run, since it has no instruction "
                    "of its own and lies where paths join; probe a line nearby",
                    spot.line);
}

static bool has_packed_loop(struct finder *finder, const struct spot *spot, const struct row *row)
{
    const struct flow_graph *graph = host_graph(finder, spot->host);
    for (const struct flow_node *node = flow_graph_at(graph, row->address);
         node && node <= &vec_last(&graph->nodes) &&
         unit_row_at(spot->host->unit, node->address) == row;
         node++)
        if (node->is_packed)
            return flow_node_loop_end(node);
    return false;
}

static void warn_of_vectors(struct finder *finder, const struct spot *spot)
{
    row_vec rows = host_rows_of_line(spot->host, spot->line);
    vec_each (row, &rows)
        if ((*row)->line == spot->line && (*row)->file == spot->file &&
            scope_touches(spot->instance, (*row)->address) && has_packed_loop(finder, spot, *row))
            finder_warn(finder,
                        "line %" PRIu32 " is in a vectorized loop, so most of its runs may not be "
                        "hit; build with -fno-tree-vectorize to see them all",
                        spot->line);
}

static void warn_of_recursion(struct finder *finder, const struct spot *spot)
{
    finder_warn(finder,
                "%s seems to call itself by a loop, so its hits do not follow its calls; build "
                "with -fno-optimize-sibling-calls",
                spot->name);
}

static void warn_of_spot(struct finder *finder, const struct spot *spot, bool is_line)
{
    if (spot->is_unrolled)
        finder_warn(finder,
                    "line %" PRIu32 " was unrolled and its copies are not marked, so hits may be "
                    "missed or show another pass's values; build with -fno-unroll-loops",
                    spot->line);
    if (spot_is_in_looped_recursion(finder, spot))
        warn_of_recursion(finder, spot);
    if (!is_line)
        return;
    warn_of_shared_start(finder, spot);
    if (spot->host->is_optimized) {
        warn_of_join(finder, *spot);
        warn_of_vectors(finder, spot);
    }
}

static void warn_of_function_text(struct finder *finder, struct line_spots line, bool is_line,
                                  const struct source_options *source)
{
    const struct spot *spot = line.spots;
    struct function_text text = function_text_read(finder, line.host, source);
    uint32_t merged = 0;
    if (host_lost_self_call(finder, line.host, text.self_calls))
        warn_of_recursion(finder, spot);
    else if (is_line && spot->file == line.host->root->file)
        merged = paths_find_merged_return(finder, line, &text);
    if (merged)
        finder_warn(finder,
                    "line %" PRIu32 " may be hit when it did not run, since it seems to share code "
                    "with the return on line %" PRIu32 "; probe the line before, or %%return",
                    spot->line, merged);
    vec_free(&text.returns);
}

static void warn_of_lost_path(struct finder *finder, struct line_spots line,
                              const struct source_options *source)
{
    const struct spot *spot = line.spots;
    uint32_t end = source_block_end(finder_source(finder, spot->file, source), spot->line);
    if (paths_miss_spots(finder, line, end))
        finder_warn(finder,
                    "line %" PRIu32 " may miss hits, since the compiler left it out or unmarked on "
                    "some path; probe a line nearby",
                    spot->line);
}

/* Without markers, a copy whose instructions were all merged into its caller's has no row. */
static void warn_of_lost_copies(struct finder *finder, const spot_vec *spots)
{
    const struct spot *first = spots->items;
    if (!first->host->is_optimized || first->host->unit->marks_statements || !first->function)
        return;
    size_t found = 0;
    for (size_t i = 0; i < spots->count; i++)
        found += first[i].function == first->function &&
                 (!i || first[i].instance != first[i - 1].instance);
    function_instance_vec copies = {0};
    finder_instances(finder, first->function, &copies);
    if (found < copies.count)
        finder_warn(finder,
                    "line %" PRIu32 " may miss hits, since it has no code of its own in %zu of the "
                    "%zu copies of %s; probe a line nearby, or build with -fno-inline",
                    first->line, copies.count - found, copies.count, first->name);
    vec_free(&copies);
}

static struct line_spots line_at(const spot_vec *spots, size_t index)
{
    const struct spot *first = &spots->items[index];
    struct line_spots line = {first->host, first, 1};
    while (index + line.count < spots->count && first[line.count].instance == first->instance &&
           first[line.count].line == first->line)
        line.count++;
    return line;
}

static void warn_of_limits(struct finder *finder, const struct host *host)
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

void doubts_warn(struct finder *finder, const spot_vec *spots, enum point_kind kind,
                 const struct source_options *source)
{
    enum { MAX_LINES_READ = 50 }; /* a wide glob would read all of a program's source and code */
    bool is_line = kind == POINT_LINE || kind == POINT_PATTERN;
    vec_each (spot, spots) {
        warn_of_spot(finder, spot, is_line);
        warn_of_limits(finder, spot->host);
    }
    if (kind == POINT_LINE && spots->count)
        warn_of_lost_copies(finder, spots);
    struct line_spots line;
    for (size_t i = 0, read = 0; kind != POINT_OFFSET && i < spots->count && read < MAX_LINES_READ;
         i += line.count) {
        line = line_at(spots, i);
        const struct spot *spot = line.spots;
        if (!line.host || !line.host->is_optimized || spot->lost_instance)
            continue;
        bool reads_function = !spot->instance->parent && (is_line || !line.host->marks_statements);
        if (reads_function)
            warn_of_function_text(finder, line, is_line, source);
        if (is_line && spot->starts_line)
            warn_of_lost_path(finder, line, source);
        read += reads_function || is_line;
    }
}
