/* Compilers turn a function's last call of itself into a loop, which skips its entry. */
#include "code/scopes/place.h"

struct recursion_search {
    struct host_function *host;
    const struct line_row *entry;
};

static enum verdict judge_marker(const struct line_row *row, void *context)
{
    const struct recursion_search *search = context;
    if (!row->is_statement || row->file != search->entry->file)
        return WALK_ON;
    if (row->line <= search->entry[1].line)
        return WALK_BLOCKED;
    return row_function(search->host, row) == search->host->root->function ? WALK_FOUND : WALK_ON;
}

/* All the statements of a macro have one column, so a loop's later parts pass for its first. */
static bool starts_macro(const struct code_unit *unit, const struct line_row *row)
{
    return row < &vec_last(&unit->rows) && row[1].is_statement && row[1].line == row->line &&
           row[1].column == row->column;
}

static bool first_statement_follows_a_later_one(struct host_function *host)
{
    const struct code_unit *unit = host->unit;
    size_t index = unit_first_row(unit, host->root->entry);
    while (index < unit->rows.count && !unit->rows.items[index].is_statement)
        index++;
    if (index + 1 >= unit->rows.count)
        return false;
    struct recursion_search search = {host, &unit->rows.items[index]};
    const struct line_row *first = search.entry + 1;
    if (!first->is_statement || first->address != host->root->entry ||
        first->file != search.entry->file || first->line <= search.entry->line ||
        starts_macro(unit, first))
        return false;
    row_vec rows = host_rows_of_line(host, first->line);
    vec_each (row, &rows)
        if ((*row)->is_statement && (*row)->file == first->file && (*row)->line == first->line &&
            (*row)->column == first->column && *row != first &&
            host_search_rows_back(host, *row, judge_marker, &search, WALK_ON))
            return true;
    return false;
}

bool place_is_in_looped_recursion(const struct code_place *place)
{
    struct host_function *host = place->host;
    if (!host || !host->marks_statements || place->function != scope_function(host->root))
        return false;
    if (!host->is_recursion_known)
        host->has_looped_recursion = first_statement_follows_a_later_one(host);
    host->is_recursion_known = true;
    return host->has_looped_recursion;
}
