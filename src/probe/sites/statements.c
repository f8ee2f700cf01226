#include "probe/sites/statements.h"

#include "probe/sites/exits.h"

/* Telling copies from continuations walks the function once for each row. */
enum { MAX_WEIGHED_ROWS = 2000 };

/* The rows of one statement within one instance. */
struct statement {
    struct host_function *host;
    struct code_scope *instance;
    row_vec rows;          /* by address */
    bool restarts_on_next; /* having passed another statement, it runs anew */
};

static bool is_other_statement(const struct statement *statement, const struct line_row *row)
{
    const struct line_row *own = statement->rows.items[0];
    if (!statement->restarts_on_next || !row->is_statement)
        return false;
    if (row->file == own->file && row->line == own->line &&
        (row->column == own->column || !statement->host->marks_statements))
        return false;
    struct code_scope *instance = row_instance(statement->host, row);
    if (instance != statement->instance)
        return !scope_is_within(instance, statement->instance);
    /* What it calls is part of it, even if no instance is left to show for the call. */
    return same_source(row_function(statement->host, row), row_function(statement->host, own));
}

static enum verdict judge_row(const struct line_row *row, void *context)
{
    const struct statement *statement = context;
    return vec_has(&statement->rows, row)       ? WALK_BLOCKED
           : is_other_statement(statement, row) ? WALK_FOUND
                                                : WALK_ON;
}

/* Whether a run of the statement can begin at this row, rather than only go on there. */
static bool begins_at(struct statement *statement, const struct line_row *row)
{
    if (statement->rows.count == 1 || statement->rows.count > MAX_WEIGHED_ROWS)
        return row->is_statement || statement->rows.count == 1;
    return host_search_rows_back(statement->host, row, judge_row, statement, WALK_FOUND);
}

/* A hash of the mnemonics of the row's instructions. */
static uint64_t row_shape(const struct statement *statement, const struct line_row *row)
{
    const struct flow_graph *graph = host_graph(statement->host);
    const struct code_unit *unit = statement->host->unit;
    uint64_t end = row + 1 < unit->rows.items + unit->rows.count ? row[1].address : UINT64_MAX;
    uint64_t shape = 0;
    for (const struct flow_node *node = flow_graph_at(graph, row->address);
         node && node < graph->nodes.items + graph->nodes.count && node->address < end; node++)
        if (!node->is_padding)
            shape = hash_mix(shape, node->mnemonic);
    return shape;
}

static bool are_alike(const struct statement *statement, const struct line_row *a,
                      const struct line_row *b)
{
    return a->file == b->file && a->line == b->line && a->column == b->column &&
           row_shape(statement, a) == row_shape(statement, b);
}

static bool follow_alike(const struct statement *statement, const struct line_row *a,
                         const struct line_row *b)
{
    const struct line_row *start = statement->host->unit->rows.items;
    return a > start && b > start && a[-1].line && a[-1].line != a->line &&
           are_alike(statement, a - 1, b - 1);
}

/* Without markers, an unrolled copy shows only as a row from the same column that has the same
 * instructions, or that comes after the same instructions of another line. */
static void add_unrolled(struct statement *statement, const struct line_row *first, row_vec *starts)
{
    struct statement alike = *statement;
    alike.rows = (row_vec){0};
    alike.restarts_on_next = true;
    vec_each (row, &statement->rows)
        if ((*row)->column == first->column &&
            (are_alike(statement, *row, first) || follow_alike(statement, *row, first)))
            vec_push(&alike.rows, *row);
    vec_each (row, &alike.rows)
        if (*row != first && begins_at(&alike, *row))
            vec_push(starts, *row);
    vec_free(&alike.rows);
}

/* Whether control goes from `row` to `later` without a choice on the way. */
static bool leads_to(const struct statement *statement, const struct line_row *row,
                     const struct line_row *later)
{
    enum { MAX_STEPS = 64 };
    const struct flow_graph *graph = host_graph(statement->host);
    const struct flow_node *node = flow_graph_at(graph, row->address);
    for (int step = 0; node && step < MAX_STEPS; step++) {
        node = flow_node_next(graph, node);
        if (node && node->address == later->address)
            return true;
    }
    return false;
}

/* One path may do a part of the line early, and then join the others, which begin it later. */
static void drop_lead_ins(const struct statement *statement, row_vec *starts)
{
    for (size_t i = starts->count; i-- > 0 && starts->count < MAX_WEIGHED_ROWS / 10;) {
        const struct line_row *row = starts->items[i];
        bool is_lead_in = false;
        vec_each (later, starts)
            is_lead_in |= *later != row && leads_to(statement, row, *later) &&
                          (row->column != (*later)->column ||
                           row_shape(statement, row) != row_shape(statement, *later));
        if (is_lead_in)
            vec_remove(starts, i);
    }
}

/* Whether the line's rows from `row` on have `column`, and then give way to others by `end`. */
static bool run_has_column(const struct code_unit *unit, const struct line_row *row,
                           uint32_t column, uint64_t end)
{
    bool has_column = false;
    const struct line_row *next = row;
    for (; next <= &vec_last(&unit->rows) && next->line == row->line; next++)
        has_column |= next->column == column;
    return has_column && next <= &vec_last(&unit->rows) && next->address <= end;
}

/* When a loop's first pass is peeled off, the others seem only to go on with what it began. */
static void add_peeled(const struct statement *statement, row_vec *starts)
{
    const struct flow_graph *graph = host_graph(statement->host);
    vec_each (row, &statement->rows) {
        const struct flow_node *node = flow_graph_at(graph, (*row)->address);
        const struct flow_node *end =
            node && (*row)->is_statement ? flow_node_loop_end(node) : NULL;
        bool is_new = end && run_has_column(statement->host->unit, *row, starts->items[0]->column,
                                            end->address);
        vec_each (start, starts)
            is_new =
                is_new && ((*start)->address < end->target || (*start)->address > end->address);
        if (is_new)
            vec_push(starts, *row);
    }
}

static void find_starts(struct statement *statement, row_vec *starts)
{
    bool has_markers = statement->host->marks_statements;
    statement->restarts_on_next = has_markers;
    vec_each (row, &statement->rows)
        if (begins_at(statement, *row))
            vec_push(starts, *row);
    if (!starts->count && statement->rows.count)
        vec_push(starts, statement->rows.items[0]);
    if (has_markers || !statement->host->is_optimized || statement->rows.count < 2)
        return;
    drop_lead_ins(statement, starts);
    for (size_t i = 0, count = starts->count; i < count; i++)
        add_unrolled(statement, starts->items[i], starts);
    if (starts->count && statement->rows.count < MAX_WEIGHED_ROWS / 10)
        add_peeled(statement, starts);
}

/* Where there are markers, they alone count. Otherwise a line is all of its instructions. */
static void collect_rows(struct statement *statement, const char *file, uint32_t line)
{
    struct host_function *host = statement->host;
    row_vec candidates = host_rows_of_line(host, line);
    vec_each (each, &candidates) {
        const struct line_row *row = *each;
        if (row->line == line && row->file == file &&
            (row->is_statement || !host->marks_statements) &&
            row_instance(host, row) == statement->instance)
            vec_push(&statement->rows, row);
    }
}

static uint32_t first_column(const row_vec *rows)
{
    uint32_t column = UINT32_MAX;
    vec_each (row, rows)
        column = MIN(column, (*row)->column);
    return column;
}

static bool has_repeated_rows(const struct statement *statement)
{
    if (statement->host->marks_statements || !statement->host->is_optimized)
        return false;
    const row_vec *rows = &statement->rows;
    const struct flow_graph *graph = rows->count > 1 ? host_graph(statement->host) : NULL;
    for (size_t i = 1; i < MIN(rows->count, (size_t)MAX_WEIGHED_ROWS / 10); i++)
        for (size_t j = 0; j < i; j++)
            if (are_alike(statement, rows->items[i], rows->items[j]) &&
                flow_graph_runs_straight(graph, rows->items[j]->address, rows->items[i]->address))
                return true;
    return false;
}

static uint64_t copy_before(const row_vec *starts, const struct line_row *row)
{
    uint64_t latest = 0;
    vec_each (start, starts)
        if ((*start)->address < row->address)
            latest = MAX(latest, (*start)->address);
    return latest;
}

static void add_lost_exit_places(struct statement *statement, const row_vec *starts, place_vec *out)
{
    AUTO_FREE u64_vec addresses = {0};
    exits_find_unmarked(statement->host, starts, &addresses);
    vec_each (address, &addresses) {
        struct code_place place = vec_last(out);
        place.address = *address;
        place.view = LAST_VIEW;
        place.is_entry = false;
        vec_push(out, place);
    }
}

static void add_statement_places(struct statement *statement, const struct line_row *seed,
                                 uint32_t column, place_vec *out)
{
    AUTO_FREE row_vec starts = {0};
    collect_rows(statement, seed->file, seed->line);
    uint32_t wanted = column ?: first_column(&statement->rows);
    if (column || statement->host->marks_statements)
        vec_keep_if(row, &statement->rows, (*row)->column == wanted);
    find_starts(statement, &starts);
    bool is_unrolled = has_repeated_rows(statement);
    vec_each (row, &starts) {
        struct code_place place = place_at_row(statement->host, statement->instance, *row);
        place.starts_line = !column;
        place.is_unrolled = is_unrolled;
        place.previous_copy = is_unrolled ? copy_before(&starts, *row) : 0;
        vec_push(out, place);
    }
    if (starts.count && statement->host->marks_statements && !statement->instance->parent)
        add_lost_exit_places(statement, &starts, out);
    vec_free(&statement->rows);
}

void region_places(const struct region *region, uint32_t line, uint32_t column, place_vec *out)
{
    AUTO_FREE struct index_map done = {0};
    vec_each (unit, &region->units) {
        vec_each (row, &(*unit)->rows) {
            if (row->line != line || !same_file(row->file, region->file))
                continue;
            struct host_function *host = unit_host_at(*unit, row->address);
            if (!host || !row->is_statement || !region_has(region, host, row))
                continue;
            struct statement statement = {host, .instance = row_instance(host, row)};
            if (set_add(&done, (uintptr_t)statement.instance))
                add_statement_places(&statement, row, column, out);
        }
    }
}

static const struct line_row *entry_row(const struct host_function *host,
                                        const struct code_place *entry)
{
    const struct code_unit *unit = host->unit;
    if (!host->marks_statements)
        return unit_row_at(unit, entry->address);
    for (size_t i = unit_first_row(unit, entry->address);
         i < unit->rows.count && unit->rows.items[i].address == entry->address; i++) {
        const struct line_row *row = &unit->rows.items[i];
        if (row->view == entry->view && row->file == entry->file && row->line == entry->line)
            return row;
    }
    return NULL;
}

void instance_entry_places(struct host_function *host, struct code_scope *instance, place_vec *out)
{
    struct code_place entry = place_at_entry(host, instance);
    vec_push(out, entry);
    const struct line_row *first =
        instance->parent && host->is_optimized ? entry_row(host, &entry) : NULL;
    if (!first || !first->line)
        return;
    struct statement statement = {host, .instance = instance};
    AUTO_FREE row_vec starts = {0};
    collect_rows(&statement, first->file, first->line);
    vec_keep_if(row, &statement.rows, (*row)->column == first->column);
    if (host->marks_statements)
        find_starts(&statement, &starts);
    else if (statement.rows.count > 1)
        add_unrolled(&statement, first, &starts);
    vec_each (row, &starts) {
        entry.address = (*row)->address;
        entry.view = (*row)->view;
        entry.is_unrolled = !host->marks_statements;
        entry.previous_copy =
            entry.is_unrolled ? MAX(copy_before(&starts, *row), first->address) : 0;
        if (*row != first)
            vec_push(out, entry);
    }
    vec_free(&statement.rows);
}

void place_statement_rows(const struct code_place *place, row_vec *out)
{
    struct statement statement = {place->host, .instance = place->instance};
    collect_rows(&statement, place->file, place->line);
    vec_each (row, &statement.rows) {
        bool counts = place->host->marks_statements || (*row)->address == place->address;
        if (!counts) { /* without markers, only the flow of control shows where one begins */
            const struct flow_graph *graph = host_graph(place->host);
            const struct flow_node *node = flow_graph_at(graph, (*row)->address);
            counts = node && (*row)->column &&
                     (node == graph->nodes.items || node->is_jumped_to || node->is_orphan ||
                      node[-1].flow == FLOW_BRANCH);
        }
        if (counts)
            vec_push(out, *row);
    }
    vec_free(&statement.rows);
}
