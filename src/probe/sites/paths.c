#include "probe/sites/paths.h"

#include "base/text.h"

enum {
    MAX_STRAIGHT_STEPS = 64,
    MAX_SEARCHES = 16,
    GUARD_LINES = 2, /* how far above a `return` the test that leads to it may be */
};

static bool has_place_at(const struct line_places *line, uint64_t address)
{
    for (size_t i = 0; i < line->count; i++)
        if (line->places[i].address == address)
            return true;
    return false;
}

static enum verdict judge_avoiding(uint64_t address, void *context)
{
    const struct line_places *line = context;
    return has_place_at(line, address)          ? WALK_BLOCKED
           : address == line->host->root->entry ? WALK_FOUND
                                                : WALK_ON;
}

static bool is_reached_without_place(struct line_places *line, uint64_t address)
{
    enum verdict verdict = judge_avoiding(address, line);
    return verdict == WALK_ON
               ? flow_graph_search_back(&line->host->graph, address, judge_avoiding, line)
               : verdict == WALK_FOUND;
}

static bool may_leave(const struct flow_graph *graph, const struct flow_node *node)
{
    if (!flow_jumps(node->flow))
        return node->flow == FLOW_RETURN;
    return node->has_target ? node->jump == NO_INDEX : !graph->orphans.count;
}

static bool is_passed_by_every_call(struct line_places *line)
{
    const struct flow_graph *graph = &line->host->graph;
    bool leaves = false;
    vec_each (node, &graph->nodes) {
        if (may_leave(graph, node) && is_reached_without_place(line, node->address))
            return false;
        leaves |= may_leave(graph, node);
    }
    return leaves;
}

/* Code that the preprocessor or a constant ruled out has no rows, and neither has its test. */
static bool was_compiled(const struct host_function *host, uint32_t line)
{
    vec_each (row, &host->rows)
        if ((*row)->file == host->root->file && (*row)->is_statement && (*row)->line <= line &&
            (*row)->line + GUARD_LINES >= line && (*row)->line > host->root->function->line)
            return true;
    return false;
}

static bool jumps_from_line(const struct line_places *line, uint32_t number)
{
    const struct host_function *host = line->host;
    vec_each (node, &host->graph.nodes) {
        if (node->flow != FLOW_JUMP || !node->has_target || !has_place_at(line, node->target))
            continue;
        const struct line_row *row = unit_row_at(host->unit, node->address);
        if (row && row->file == host->root->file && row->line == number)
            return true;
    }
    return false;
}

uint32_t paths_find_merged_return(struct line_places line, const struct function_text *text)
{
    uint32_t own = line.places->line, earlier = 0;
    if (!text->returns.count || own == text->closing_line)
        return 0;
    host_graph(line.host);
    vec_each (number, &text->returns) {
        if (*number < own && jumps_from_line(&line, *number))
            return *number;
        if (*number < own && !earlier && was_compiled(line.host, *number))
            earlier = *number;
    }
    return earlier && is_passed_by_every_call(&line) ? earlier : 0;
}

enum run_end { AT_PLACE, AT_EXIT, AT_CHOICE };

/* What the code from `address` on comes to first. */
static enum run_end run_from(const struct line_places *line, uint64_t address)
{
    const struct flow_graph *graph = &line->host->graph;
    const struct flow_node *node = flow_graph_at(graph, address);
    for (int step = 0; node && step < MAX_STRAIGHT_STEPS; step++) {
        if (has_place_at(line, node->address))
            return AT_PLACE;
        if (node->is_padding || node->flow == FLOW_BRANCH)
            break;
        if (may_leave(graph, node))
            return AT_EXIT;
        node = flow_node_next(graph, node);
    }
    return AT_CHOICE;
}

/* Whether passing the row means that the line has run. An instruction that was only moved up to
 * run early has a place or a branch ahead of it. */
static bool proves_line(const struct line_places *line, const struct line_row *row,
                        uint32_t last_line)
{
    const struct code_place *place = line->places;
    if (row->file != place->file || row->line < place->line || row->line > last_line)
        return false;
    if (row->line == place->line)
        return line->host->marks_statements && !place->instance->parent && row->has_code &&
               run_from(line, row->address) == AT_EXIT;
    /* A block's last statement often lies where the paths around the block join it. */
    const struct flow_node *node = flow_graph_at(&line->host->graph, row->address);
    if (line->host->marks_statements && row->line == last_line && node && node->sources.count > 1)
        return false;
    return row->is_statement && row_instance(line->host, row) == place->instance &&
           run_from(line, row->address) != AT_PLACE;
}

bool paths_miss_places(struct line_places line, uint32_t block_end)
{
    size_t searches = 0;
    uint32_t last = line.places->line;
    host_graph(line.host);
    vec_each (row, &line.host->rows)
        if ((*row)->is_statement && (*row)->file == line.places->file && (*row)->line <= block_end)
            last = MAX(last, (*row)->line);
    vec_each (row, &line.host->rows) {
        if (!proves_line(&line, *row, last))
            continue;
        if (is_reached_without_place(&line, (*row)->address))
            return true;
        if (++searches == MAX_SEARCHES)
            break;
    }
    return false;
}

static bool calls_itself(const struct host_function *host, const struct flow_node *node)
{
    struct symbol stub;
    const char *name = host->root->function->name;
    return node->has_target &&
           (node->target == host->root->entry ||
            (object_symbol_at(host->unit->tables->reader->object, (elf_addr){node->target},
                              &stub) &&
             text_starts_with(stub.name, name) && !strcmp(stub.name + strlen(name), "@plt")));
}

static bool first_line_is_in_a_loop(struct host_function *host, const struct flow_graph *graph)
{
    const struct line_row *first = unit_row_at(host->unit, host->body);
    row_vec rows = first ? host_rows_of_line(host, first->line) : (row_vec){0};
    vec_each (row, &rows) {
        const struct flow_node *node = flow_graph_at(graph, (*row)->address);
        if ((*row)->line == first->line && (*row)->file == first->file && node &&
            node->loop != NO_INDEX)
            return true;
    }
    return false;
}

bool host_lost_self_call(struct host_function *host, size_t written)
{
    if (!written || host->marks_statements)
        return false;
    const struct flow_graph *graph = host_graph(host);
    size_t kept = 0;
    vec_each (node, &graph->nodes)
        kept += calls_itself(host, node);
    vec_each (scope, &host->scopes)
        kept += (*scope)->parent && (*scope)->is_function &&
                scope_function(*scope) == host->root->function;
    return kept < written && first_line_is_in_a_loop(host, graph);
}
