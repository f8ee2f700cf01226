#include "probe/sites/statements.h"

#include "probe/sites/exits.h"
#include "symbols/dwarf/source_file.h"

/* Telling copies from continuations walks the function once for each row. */
enum { MAX_WEIGHED_ROWS = 2000 };

/* The rows of one statement within one instance. */
struct statement {
    struct finder *finder;
    struct host *host;
    struct scope *instance;
    row_vec rows;          /* by address */
    bool restarts_on_next; /* having passed another statement, it runs anew */
};

static bool has_row(const struct statement *statement, const struct row *row)
{
    vec_each (own, &statement->rows)
        if (*own == row)
            return true;
    return false;
}

static bool is_within(const struct scope *scope, const struct scope *outer)
{
    while (scope && scope != outer)
        scope = scope->parent;
    return scope;
}

static bool is_other_statement(const struct statement *statement, const struct row *row)
{
    const struct row *own = statement->rows.items[0];
    if (!statement->restarts_on_next || !row->is_statement)
        return false;
    if (row->file == own->file && row->line == own->line &&
        (row->column == own->column || !statement->host->marks_statements))
        return false;
    struct scope *instance = row_instance(statement->finder, statement->host, row);
    if (instance != statement->instance)
        return !is_within(instance, statement->instance);
    /* What it calls is part of it, even if no instance is left to show for the call. */
    return same_source(row_function(statement->finder, statement->host, row),
                       row_function(statement->finder, statement->host, own));
}

/* Judges the rows at `address` that come before the one at index `end`, last first. */
static enum verdict judge_rows(const struct statement *statement, uint64_t address, size_t end)
{
    const struct row *rows = statement->host->unit->rows.items;
    for (; end > 0 && rows[end - 1].address == address; end--) {
        if (has_row(statement, &rows[end - 1]))
            return WALK_BLOCKED;
        if (is_other_statement(statement, &rows[end - 1]))
            return WALK_FOUND;
    }
    return address == statement->host->root->entry ? WALK_FOUND : WALK_ON;
}

static enum verdict judge_instruction(uint64_t address, void *context)
{
    const struct statement *statement = context;
    return judge_rows(statement, address, unit_first_row(statement->host->unit, address + 1));
}

/* Whether a run of the statement can begin at this row, rather than only go on there. */
static bool begins_at(struct statement *statement, const struct row *row)
{
    if (statement->rows.count == 1 || statement->rows.count > MAX_WEIGHED_ROWS)
        return row->is_statement || statement->rows.count == 1;
    enum verdict verdict =
        judge_rows(statement, row->address, row - statement->host->unit->rows.items);
    if (verdict != WALK_ON)
        return verdict == WALK_FOUND;
    return flow_graph_search_back(host_graph(statement->finder, statement->host), row->address,
                                  judge_instruction, statement);
}

/* A hash of the mnemonics of the row's instructions. */
static uint64_t row_shape(const struct statement *statement, const struct row *row)
{
    const struct flow_graph *graph = host_graph(statement->finder, statement->host);
    const struct unit *unit = statement->host->unit;
    uint64_t end = row + 1 < unit->rows.items + unit->rows.count ? row[1].address : UINT64_MAX;
    uint64_t shape = 0;
    for (const struct flow_node *node = flow_graph_at(graph, row->address);
         node && node < graph->nodes.items + graph->nodes.count && node->address < end; node++)
        if (!node->is_padding)
            shape = hash_mix(shape, node->mnemonic);
    return shape;
}

static bool are_alike(const struct statement *statement, const struct row *a, const struct row *b)
{
    return a->file == b->file && a->line == b->line && a->column == b->column &&
           row_shape(statement, a) == row_shape(statement, b);
}

static bool follow_alike(const struct statement *statement, const struct row *a,
                         const struct row *b)
{
    const struct row *start = statement->host->unit->rows.items;
    return a > start && b > start && a[-1].line && a[-1].line != a->line &&
           are_alike(statement, a - 1, b - 1);
}

/* Without markers, an unrolled copy shows only as a row from the same column that has the same
 * instructions, or that comes after the same instructions of another line. */
static void add_unrolled(struct statement *statement, const struct row *first, row_vec *starts)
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
static bool leads_to(const struct statement *statement, const struct row *row,
                     const struct row *later)
{
    enum { MAX_STEPS = 64 };
    const struct flow_graph *graph = host_graph(statement->finder, statement->host);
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
        const struct row *row = starts->items[i];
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
static bool run_has_column(const struct unit *unit, const struct row *row, uint32_t column,
                           uint64_t end)
{
    bool has_column = false;
    const struct row *next = row;
    for (; next <= &vec_last(&unit->rows) && next->line == row->line; next++)
        has_column |= next->column == column;
    return has_column && next <= &vec_last(&unit->rows) && next->address <= end;
}

/* When a loop's first pass is peeled off, the others seem only to go on with what it began. */
static void add_peeled(const struct statement *statement, row_vec *starts)
{
    const struct flow_graph *graph = host_graph(statement->finder, statement->host);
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
    struct host *host = statement->host;
    row_vec candidates = host_rows_of_line(host, line);
    vec_each (each, &candidates) {
        const struct row *row = *each;
        if (row->line == line && row->file == file &&
            (row->is_statement || !host->marks_statements) &&
            row_instance(statement->finder, host, row) == statement->instance)
            vec_push(&statement->rows, row);
    }
}

static void keep_column(row_vec *rows, uint32_t column)
{
    size_t kept = 0;
    vec_each (row, rows)
        if ((*row)->column == column)
            rows->items[kept++] = *row;
    rows->count = kept;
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
    const struct flow_graph *graph =
        rows->count > 1 ? host_graph(statement->finder, statement->host) : NULL;
    for (size_t i = 1; i < MIN(rows->count, (size_t)MAX_WEIGHED_ROWS / 10); i++)
        for (size_t j = 0; j < i; j++)
            if (are_alike(statement, rows->items[i], rows->items[j]) &&
                flow_graph_runs_straight(graph, rows->items[j]->address, rows->items[i]->address))
                return true;
    return false;
}

static uint64_t copy_before(const row_vec *starts, const struct row *row)
{
    uint64_t latest = 0;
    vec_each (start, starts)
        if ((*start)->address < row->address)
            latest = MAX(latest, (*start)->address);
    return latest;
}

static void add_lost_exit_spots(struct statement *statement, const row_vec *starts, spot_vec *out)
{
    u64_vec addresses = {0};
    exits_find_unmarked(statement->finder, statement->host, starts, &addresses);
    vec_each (address, &addresses) {
        struct spot spot = vec_last(out);
        spot.address = *address;
        spot.view = LAST_VIEW;
        spot.is_entry = false;
        vec_push(out, spot);
    }
    vec_free(&addresses);
}

static void add_statement_spots(struct statement *statement, const struct row *seed,
                                uint32_t column, spot_vec *out)
{
    row_vec starts = {0};
    collect_rows(statement, seed->file, seed->line);
    if (column || statement->host->marks_statements)
        keep_column(&statement->rows, column ? column : first_column(&statement->rows));
    find_starts(statement, &starts);
    bool is_unrolled = has_repeated_rows(statement);
    vec_each (row, &starts) {
        struct spot spot =
            spot_at_row(statement->finder, statement->host, statement->instance, *row);
        spot.starts_line = !column;
        spot.is_unrolled = is_unrolled;
        spot.previous_copy = is_unrolled ? copy_before(&starts, *row) : 0;
        vec_push(out, spot);
    }
    if (starts.count && statement->host->marks_statements && !statement->instance->parent)
        add_lost_exit_spots(statement, &starts, out);
    vec_free(&starts);
    vec_free(&statement->rows);
}

void region_spots(struct finder *finder, const struct region *region, uint32_t line,
                  uint32_t column, spot_vec *out)
{
    struct pointer_map done = {0};
    vec_each (unit, &region->units) {
        vec_each (row, &(*unit)->rows) {
            if (row->line != line || !same_file(row->file, region->file))
                continue;
            struct host *host = unit_host_at(finder, *unit, row->address);
            if (!host || !row->is_statement || !region_has(finder, region, host, row))
                continue;
            struct statement statement = {finder, host,
                                          .instance = row_instance(finder, host, row)};
            bool is_new;
            pointer_map_insert(&done, statement.instance, &is_new);
            if (is_new)
                add_statement_spots(&statement, row, column, out);
        }
    }
    pointer_map_free(&done);
}

static const struct row *entry_row(const struct host *host, const struct spot *entry)
{
    const struct unit *unit = host->unit;
    if (!host->marks_statements)
        return unit_row_at(unit, entry->address);
    for (size_t i = unit_first_row(unit, entry->address);
         i < unit->rows.count && unit->rows.items[i].address == entry->address; i++) {
        const struct row *row = &unit->rows.items[i];
        if (row->view == entry->view && row->file == entry->file && row->line == entry->line)
            return row;
    }
    return NULL;
}

void instance_entry_spots(struct finder *finder, struct host *host, struct scope *instance,
                          spot_vec *out)
{
    struct spot entry = spot_at_entry(finder, host, instance);
    vec_push(out, entry);
    const struct row *first =
        instance->parent && host->is_optimized ? entry_row(host, &entry) : NULL;
    if (!first || !first->line)
        return;
    struct statement statement = {finder, host, .instance = instance};
    row_vec starts = {0};
    collect_rows(&statement, first->file, first->line);
    keep_column(&statement.rows, first->column);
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
    vec_free(&starts);
    vec_free(&statement.rows);
}

void spot_statement_rows(struct finder *finder, const struct spot *spot, row_vec *out)
{
    struct statement statement = {finder, spot->host, .instance = spot->instance};
    collect_rows(&statement, spot->file, spot->line);
    vec_each (row, &statement.rows) {
        bool counts = spot->host->marks_statements || (*row)->address == spot->address;
        if (!counts) { /* without markers, only the flow of control shows where one begins */
            const struct flow_graph *graph = host_graph(finder, spot->host);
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
