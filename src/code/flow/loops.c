/* Finds loops in the flow of a listing. A backward jump need not be one, and a loop's code need
 * not be in one piece, so a loop is a strongly connected set of instructions. Cutting the edges to
 * its entries leaves the loops inside it (Steensgaard's nesting).
 *
 * The targets of indirect jumps are not known. They all lead to one extra node, the hub, which
 * leads to every instruction that nothing else reaches. */
#include "annotate/listing_steps.h"

#include "base/text.h"

enum { LOOP_DEPTH_MAX = 6 };

struct node {
    uint32_t first_edge, end_edge;
    uint32_t loop; /* innermost so far */
    uint32_t order, low, next_edge;
    bool is_entry; /* of its loop */
    bool is_stacked;
};

struct graph {
    struct listing *listing;
    struct node *nodes;
    uint32_t count; /* the hub is last */
    u32_vec edges;
    u32_vec path, stack; /* of Tarjan's search */
    uint32_t next_order;
};

static bool never_returns(const char *callee)
{
    static const char *const names[] = {
        "abort",          "exit",          "_exit",           "__assert_fail",
        "longjmp",        "__longjmp_chk", "pthread_exit",    "__stack_chk_fail",
        "_Unwind_Resume", "__cxa_throw",   "__cxa_rethrow",   "std::terminate",
        "__chk_fail",     "__libc_fatal",  "malloc_printerr", "panic",
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_starts_with(callee, names[i]) && strchr("@", callee[strlen(names[i])]))
            return true;
    return text_starts_with(callee, "std::__throw_") || text_starts_with(callee, "core::panicking");
}

static bool is_padding(const struct listing_instruction *instruction)
{
    return strstr(instruction->text, "nop") || text_starts_with(instruction->text, "int3");
}

static bool falls_through(const struct listing *listing, uint32_t index)
{
    const struct listing_instruction *instruction = &listing->instructions.items[index];
    if (index + 1 == listing->parts.items[instruction->part].end)
        return false;
    if (instruction->flow == FLOW_CALL)
        return !instruction->target_name || !never_returns(instruction->target_name);
    return instruction->flow == FLOW_NEXT || instruction->flow == FLOW_BRANCH;
}

static void add_edges(struct graph *graph)
{
    const struct listing *listing = graph->listing;
    uint32_t hub = graph->count - 1;
    u32_vec orphans = {0};
    bool is_reached = false; /* from the instruction before */
    for (uint32_t i = 0; i < hub; i++) {
        const struct listing_instruction *instruction = &listing->instructions.items[i];
        is_reached |= instruction->label || i == listing->parts.items[instruction->part].first;
        if (!is_reached && is_padding(instruction))
            continue;
        if (!is_reached)
            vec_push(&orphans, i);
        graph->nodes[i].first_edge = (uint32_t)graph->edges.count;
        is_reached = falls_through(listing, i);
        if (is_reached)
            vec_push(&graph->edges, i + 1);
        if (instruction->jump != NO_INDEX)
            vec_push(&graph->edges, instruction->jump);
        else if (instruction->flow == FLOW_JUMP && !instruction->has_target)
            vec_push(&graph->edges, hub);
        graph->nodes[i].end_edge = (uint32_t)graph->edges.count;
    }
    graph->nodes[hub].first_edge = (uint32_t)graph->edges.count;
    vec_each (orphan, &orphans)
        vec_push(&graph->edges, *orphan);
    graph->nodes[hub].end_edge = (uint32_t)graph->edges.count;
    vec_free(&orphans);
}

static void enter(struct graph *graph, uint32_t index)
{
    struct node *node = &graph->nodes[index];
    node->order = node->low = ++graph->next_order;
    node->next_edge = node->first_edge;
    node->is_stacked = true;
    vec_push(&graph->path, index);
    vec_push(&graph->stack, index);
}

/* Takes the component whose root is `root` off the stack. */
static void close_component(struct graph *graph, uint32_t root)
{
    struct listing *listing = graph->listing;
    bool is_loop = vec_last(&graph->stack) != root ||
                   (root < listing->instructions.count && !graph->nodes[root].is_entry &&
                    listing->instructions.items[root].jump == root);
    struct flow_loop loop = {graph->nodes[root].loop, root};
    uint32_t member;
    do {
        member = graph->stack.items[--graph->stack.count];
        graph->nodes[member].is_stacked = false;
        if (is_loop)
            graph->nodes[member].loop = (uint32_t)listing->loops.count;
        loop.first = MIN(loop.first, member);
    } while (member != root);
    if (is_loop)
        vec_push(&listing->loops, loop);
}

static void search_from(struct graph *graph, uint32_t start)
{
    enter(graph, start);
    while (graph->path.count) {
        uint32_t index = vec_last(&graph->path);
        struct node *node = &graph->nodes[index];
        if (node->next_edge < node->end_edge) {
            uint32_t to = graph->edges.items[node->next_edge++];
            const struct node *next = &graph->nodes[to];
            if (next->is_entry || next->loop != node->loop)
                continue;
            if (!next->order)
                enter(graph, to);
            else if (next->is_stacked)
                node->low = MIN(node->low, next->order);
            continue;
        }
        if (--graph->path.count) {
            struct node *parent = &graph->nodes[vec_last(&graph->path)];
            parent->low = MIN(parent->low, node->low);
        }
        if (node->low == node->order)
            close_component(graph, index);
    }
}

/* Marks the entries of the loops from `first_new` on. One that is entered only from outside the
 * listing is taken to start at its lowest instruction. */
static void mark_entries(struct graph *graph, uint32_t first_new)
{
    const struct listing *listing = graph->listing;
    bool *has_entry = xcalloc(listing->loops.count, sizeof *has_entry);
    for (const struct node *node = graph->nodes; node < graph->nodes + graph->count; node++)
        for (uint32_t edge = node->first_edge; edge < node->end_edge; edge++) {
            struct node *next = &graph->nodes[graph->edges.items[edge]];
            if (next->loop != NO_INDEX && next->loop >= first_new && next->loop != node->loop)
                next->is_entry = has_entry[next->loop] = true;
        }
    for (size_t loop = first_new; loop < listing->loops.count; loop++)
        if (!has_entry[loop])
            graph->nodes[listing->loops.items[loop].first].is_entry = true;
    free(has_entry);
}

/* A cold part lies below its function, but that is not where a reader looks for the loop. */
static void move_starts_to_entries(struct graph *graph, uint32_t first_new)
{
    struct listing *listing = graph->listing;
    const struct listing_instruction *instructions = listing->instructions.items;
    uint32_t *part_starts = xcalloc(listing->loops.count, sizeof *part_starts);
    for (uint32_t i = (uint32_t)listing->instructions.count; i--;) {
        uint32_t loop = graph->nodes[i].loop;
        if (loop == NO_INDEX || loop < first_new)
            continue;
        if (graph->nodes[i].is_entry && !part_starts[loop])
            part_starts[loop] = listing->parts.items[instructions[i].part].first;
        if (i >= part_starts[loop])
            listing->loops.items[loop].first = i;
    }
    free(part_starts);
}

void listing_find_loops(struct listing *listing)
{
    struct graph graph = {.listing = listing, .count = (uint32_t)listing->instructions.count + 1};
    graph.nodes = xcalloc(graph.count, sizeof *graph.nodes);
    for (uint32_t i = 0; i < graph.count; i++)
        graph.nodes[i].loop = NO_INDEX;
    add_edges(&graph);

    for (unsigned depth = 0; depth < LOOP_DEPTH_MAX; depth++) {
        uint32_t first_new = (uint32_t)listing->loops.count;
        for (uint32_t i = 0; i < graph.count; i++)
            graph.nodes[i].order = 0;
        for (uint32_t i = 0; i < graph.count; i++)
            if (!graph.nodes[i].order)
                search_from(&graph, i);
        if (listing->loops.count == first_new)
            break;
        mark_entries(&graph, first_new);
        move_starts_to_entries(&graph, first_new);
    }
    for (uint32_t i = 0; i < listing->instructions.count; i++)
        listing->instructions.items[i].loop = graph.nodes[i].loop;
    free(graph.nodes);
    vec_free(&graph.edges);
    vec_free(&graph.path);
    vec_free(&graph.stack);
}
