#include "code/scopes/recursion.h"

#include "base/text.h"
#include "code/scopes/host.h"

struct walk {
    struct finder *finder;
    struct host *host;
    const struct row *entry;
};

/* Judges the markers at `address` that come before index `end`, last first. */
static enum verdict judge_markers(const struct walk *walk, uint64_t address, size_t end)
{
    const struct row *rows = walk->host->unit->rows.items;
    for (; end && rows[end - 1].address == address; end--) {
        const struct row *row = &rows[end - 1];
        if (!row->is_statement || row->file != walk->entry->file)
            continue;
        if (row->line <= walk->entry[1].line)
            return WALK_BLOCKED;
        if (row_function(walk->finder, walk->host, row) == walk->host->root->function)
            return WALK_FOUND;
    }
    return WALK_ON;
}

static enum verdict judge_instruction(uint64_t address, void *context)
{
    const struct walk *walk = context;
    return judge_markers(walk, address, unit_first_row(walk->host->unit, address + 1));
}

/* All the statements of a macro have one column, so a loop's later parts pass for its first. */
static bool starts_macro(const struct unit *unit, const struct row *row)
{
    return row < &vec_last(&unit->rows) && row[1].is_statement && row[1].line == row->line &&
           row[1].column == row->column;
}

static bool first_statement_follows_a_later_one(struct finder *finder, struct host *host)
{
    const struct unit *unit = host->unit;
    size_t index = unit_first_row(unit, host->root->entry);
    while (index < unit->rows.count && !unit->rows.items[index].is_statement)
        index++;
    if (index + 1 >= unit->rows.count)
        return false;
    struct walk walk = {finder, host, &unit->rows.items[index]};
    const struct row *first = walk.entry + 1;
    if (!first->is_statement || first->address != host->root->entry ||
        first->file != walk.entry->file || first->line <= walk.entry->line ||
        starts_macro(unit, first))
        return false;
    row_vec rows = host_rows_of_line(host, first->line);
    vec_each (each, &rows) {
        const struct row *row = *each;
        if (!row->is_statement || row->file != first->file || row->line != first->line ||
            row->column != first->column || row == first)
            continue;
        enum verdict verdict = judge_markers(&walk, row->address, row - unit->rows.items);
        if (verdict == WALK_FOUND ||
            (verdict == WALK_ON && flow_graph_search_back(host_graph(finder, host), row->address,
                                                          judge_instruction, &walk)))
            return true;
    }
    return false;
}

bool spot_is_in_looped_recursion(struct finder *finder, const struct spot *spot)
{
    struct host *host = spot->host;
    if (!host || !host->marks_statements || spot->function != scope_function(finder, host->root))
        return false;
    if (!host->is_recursion_known)
        host->has_looped_recursion = first_statement_follows_a_later_one(finder, host);
    host->is_recursion_known = true;
    return host->has_looped_recursion;
}

static bool calls_itself(struct finder *finder, const struct host *host,
                         const struct flow_node *node)
{
    struct symbol stub;
    const char *name = host->root->function->name;
    return node->has_target &&
           (node->target == host->root->entry ||
            (object_symbol_at(finder->object, (elf_addr){node->target}, &stub) &&
             text_starts_with(stub.name, name) && !strcmp(stub.name + strlen(name), "@plt")));
}

static enum verdict judge_address(uint64_t address, void *wanted)
{
    return address == *(uint64_t *)wanted ? WALK_FOUND : WALK_ON;
}

static bool first_line_is_in_a_loop(struct host *host, const struct flow_graph *graph)
{
    const struct row *first = unit_row_at(host->unit, host->body);
    row_vec rows = first ? host_rows_of_line(host, first->line) : (row_vec){0};
    vec_each (row, &rows) {
        uint64_t address = (*row)->address;
        if ((*row)->line == first->line && (*row)->file == first->file &&
            flow_graph_search_back(graph, address, judge_address, &address))
            return true;
    }
    return false;
}

bool host_lost_self_call(struct finder *finder, struct host *host, size_t written)
{
    if (!written || host->marks_statements)
        return false;
    const struct flow_graph *graph = host_graph(finder, host);
    size_t kept = 0;
    vec_each (node, &graph->nodes)
        kept += calls_itself(finder, host, node);
    vec_each (scope, &host->scopes)
        kept += (*scope)->parent && (*scope)->is_function &&
                scope_function(finder, *scope) == host->root->function;
    return kept < written && first_line_is_in_a_loop(host, graph);
}
