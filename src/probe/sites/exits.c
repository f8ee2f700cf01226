#include "probe/sites/exits.h"

enum { MAX_EXIT_LENGTH = 24 }; /* instructions */

/* The marker that ran last, if there is just one way here from it and that passes a branch. */
static const struct line_row *test_before(const struct host_function *host,
                                          const struct flow_node *node)
{
    bool has_branched = false;
    for (int step = 0; step < MAX_EXIT_LENGTH && node->sources.count == 1; step++) {
        node = &host->graph.nodes.items[node->sources.items[0]];
        has_branched |= node->flow == FLOW_BRANCH;
        const struct line_row *marker = host_marker_at(host, node->address);
        if (marker)
            return has_branched ? marker : NULL;
    }
    return NULL;
}

/* The instructions before the return that `node` runs straight on to; negative if it does not. */
static ptrdiff_t exit_length(const struct flow_graph *graph, const struct flow_node *node)
{
    for (ptrdiff_t i = 0; i < MAX_EXIT_LENGTH && node + i <= &vec_last(&graph->nodes); i++)
        if (node[i].flow != FLOW_NEXT)
            return node[i].flow == FLOW_RETURN ? i : -1;
    return -1;
}

static bool is_unmarked_copy(const struct host_function *host, const struct flow_node *copy,
                             const struct flow_node *marked, ptrdiff_t length)
{
    for (ptrdiff_t i = 0; i <= length; i++)
        if (copy[i].mnemonic != marked[i].mnemonic || copy[i].size != marked[i].size ||
            host_marker_at(host, copy[i].address) || (i && copy[i].is_jumped_to))
            return false;
    return true;
}

/* Whether each way to `node` passes a branch after another copy of `test`. */
static bool follows_copies(const struct host_function *host, const struct flow_node *node,
                           const struct line_row *test, bool has_branched, int *steps_left)
{
    vec_each (source, &node->sources) {
        const struct flow_node *from = &host->graph.nodes.items[*source];
        const struct line_row *marker = host_marker_at(host, from->address);
        bool branches = has_branched || from->flow == FLOW_BRANCH;
        if (--*steps_left < 0 ||
            (!marker && !follows_copies(host, from, test, branches, steps_left)))
            return false;
        if (marker && (!branches || marker == test || marker->file != test->file ||
                       marker->line != test->line || marker->column != test->column))
            return false;
    }
    return node->sources.count;
}

/* Both must follow copies of one test; the two arms of a single test are different statements. */
static void add_copies(const struct host_function *host, const struct flow_node *marked,
                       u64_vec *out)
{
    const struct flow_graph *graph = &host->graph;
    ptrdiff_t length = exit_length(graph, marked);
    const struct line_row *test = length < 0 ? NULL : test_before(host, marked);
    if (!test)
        return;
    vec_each (node, &graph->nodes) {
        int steps_left = 2 * MAX_EXIT_LENGTH;
        if (node->flow == FLOW_RETURN && node - graph->nodes.items >= length &&
            is_unmarked_copy(host, node - length, marked, length) &&
            follows_copies(host, node - length, test, false, &steps_left))
            vec_push(out, node[-length].address);
    }
}

void exits_find_unmarked(struct host_function *host, const row_vec *markers, u64_vec *out)
{
    const struct flow_graph *graph = host_graph(host);
    vec_each (marker, markers) {
        const struct flow_node *node = flow_graph_at(graph, (*marker)->address);
        if (node && host_marker_at(host, node->address) == *marker)
            add_copies(host, node, out);
    }
}
