/* A backward jump need not be a loop, and a loop's code need not be in one piece, so a loop is a
 * strongly connected set of instructions. Cutting the edges to its entries leaves the loops inside
 * it (Steensgaard's nesting).
 *
 * All indirect jumps lead to one extra vertex, the hub, which leads to the orphans. */
#include "code/flow/steps.h"

enum { LOOP_DEPTH_MAX = 6 };

struct vertex {
    uint32_t loop; /* innermost so far */
    uint32_t order, low, next_edge;
    bool is_entry; /* of its loop */
    bool is_stacked;
};

struct loop_search {
    struct flow_graph *graph;
    struct vertex *vertices; /* one for each node, and then the hub */
    uint32_t hub;
    u32_vec path, stack; /* of Tarjan's search */
    uint32_t next_order;
};

/* Where a vertex's edge with this number leads; NO_INDEX past its last. */
static uint32_t edge_from(const struct loop_search *search, uint32_t from, uint32_t number)
{
    const struct flow_graph *graph = search->graph;
    if (from == search->hub)
        return number < graph->orphans.count ? graph->orphans.items[number] : NO_INDEX;
    const struct flow_node *node = &graph->nodes.items[from];
    if (number != node->goes_on)
        return number ? NO_INDEX : from + 1;
    return node->flow == FLOW_JUMP && !node->has_target ? search->hub : node->jump;
}

static void enter(struct loop_search *search, uint32_t index)
{
    struct vertex *vertex = &search->vertices[index];
    vertex->order = vertex->low = ++search->next_order;
    vertex->next_edge = 0;
    vertex->is_stacked = true;
    vec_push(&search->path, index);
    vec_push(&search->stack, index);
}

/* Takes the component whose root is `root` off the stack. */
static void close_component(struct loop_search *search, uint32_t root)
{
    struct flow_graph *graph = search->graph;
    bool is_loop = vec_last(&search->stack) != root ||
                   (root != search->hub && !search->vertices[root].is_entry &&
                    graph->nodes.items[root].jump == root);
    struct flow_loop loop = {.outer = search->vertices[root].loop, .first = root};
    uint32_t member;
    do {
        member = search->stack.items[--search->stack.count];
        search->vertices[member].is_stacked = false;
        if (is_loop)
            search->vertices[member].loop = (uint32_t)graph->loops.count;
        loop.first = MIN(loop.first, member);
    } while (member != root);
    if (is_loop)
        vec_push(&graph->loops, loop);
}

static void search_from(struct loop_search *search, uint32_t start)
{
    enter(search, start);
    while (search->path.count) {
        uint32_t index = vec_last(&search->path);
        struct vertex *vertex = &search->vertices[index];
        uint32_t to = edge_from(search, index, vertex->next_edge++);
        if (to != NO_INDEX) {
            const struct vertex *next = &search->vertices[to];
            if (next->is_entry || next->loop != vertex->loop)
                continue;
            if (!next->order)
                enter(search, to);
            else if (next->is_stacked)
                vertex->low = MIN(vertex->low, next->order);
            continue;
        }
        if (--search->path.count) {
            struct vertex *parent = &search->vertices[vec_last(&search->path)];
            parent->low = MIN(parent->low, vertex->low);
        }
        if (vertex->low == vertex->order)
            close_component(search, index);
    }
}

/* Marks the entries of the loops from `first_new` on. One that is entered only from outside the
 * graph is taken to start at its lowest instruction. */
static void mark_entries(struct loop_search *search, uint32_t first_new)
{
    const struct flow_graph *graph = search->graph;
    AUTO_FREE bool *has_entry = xcalloc(graph->loops.count, sizeof *has_entry);
    for (uint32_t from = 0; from <= search->hub; from++)
        for (uint32_t edge = 0, to; (to = edge_from(search, from, edge)) != NO_INDEX; edge++) {
            uint32_t loop = search->vertices[to].loop;
            if (loop != NO_INDEX && loop >= first_new && loop != search->vertices[from].loop)
                search->vertices[to].is_entry = has_entry[loop] = true;
        }
    for (size_t loop = first_new; loop < graph->loops.count; loop++)
        if (!has_entry[loop])
            search->vertices[graph->loops.items[loop].first].is_entry = true;
}

/* A cold part lies below its function, but that is not where a reader looks for the loop. */
static void move_starts_to_entries(struct loop_search *search, uint32_t first_new)
{
    struct flow_graph *graph = search->graph;
    AUTO_FREE uint32_t *parts = xcalloc(graph->loops.count, sizeof *parts);
    for (uint32_t i = search->hub; i--;) {
        uint32_t loop = search->vertices[i].loop;
        if (loop == NO_INDEX || loop < first_new)
            continue;
        if (search->vertices[i].is_entry && !parts[loop])
            parts[loop] = graph->nodes.items[i].part;
        if (i >= parts[loop])
            graph->loops.items[loop].first = i;
    }
}

static bool share_a_loop(const struct flow_graph *graph, uint32_t a, uint32_t b)
{
    while (a != b && a != NO_INDEX && b != NO_INDEX) {
        uint32_t *inner = a > b ? &a : &b;
        *inner = graph->loops.items[*inner].outer;
    }
    return a == b && a != NO_INDEX;
}

void flow_graph_find_loops(struct flow_graph *graph)
{
    struct loop_search search = {.graph = graph, .hub = (uint32_t)graph->nodes.count};
    search.vertices = xcalloc(search.hub + 1, sizeof *search.vertices);
    for (uint32_t i = 0; i <= search.hub; i++)
        search.vertices[i].loop = NO_INDEX;

    for (unsigned depth = 0; depth < LOOP_DEPTH_MAX; depth++) {
        uint32_t first_new = (uint32_t)graph->loops.count;
        for (uint32_t i = 0; i <= search.hub; i++)
            search.vertices[i].order = 0;
        for (uint32_t i = 0; i <= search.hub; i++)
            if (!search.vertices[i].order)
                search_from(&search, i);
        if (graph->loops.count == first_new)
            break;
        mark_entries(&search, first_new);
        move_starts_to_entries(&search, first_new);
    }
    for (uint32_t i = 0; i < search.hub; i++) {
        struct flow_node *nodes = graph->nodes.items, *node = &nodes[i];
        node->loop = search.vertices[i].loop;
        if (node->jump >= node->part && node->jump <= i &&
            share_a_loop(graph, node->loop, nodes[node->jump].loop))
            node->closes_loop = nodes[node->jump].is_loop_head = true;
    }
    free(search.vertices);
    vec_free(&search.path);
    vec_free(&search.stack);
}
