#include "code/flow/graph.h"

#include "base/map.h"
#include "code/flow/steps.h"

enum { RANGE_BYTES_MAX = 8 << 20, NODES_MAX = 2 << 20, BYTES_PER_NODE = 4 /* about */ };

void flow_graph_add(struct flow_graph *graph, const struct instruction *instruction, bool is_entry)
{
    const struct flow_node *last = graph->nodes.count ? &vec_last(&graph->nodes) : NULL;
    bool adjoins = last && !is_entry && last->address + last->size == instruction->address.v;
    vec_push(&graph->nodes,
             (struct flow_node){
                 .address = instruction->address.v,
                 .target = instruction->target.v,
                 .mnemonic = hash_bytes(instruction->text, strcspn(instruction->text, " ")),
                 .part = adjoins ? last->part : graph->nodes.count,
                 .size = instruction->size,
                 .flow = instruction->flow,
                 .has_target = instruction->has_target,
                 .has_data = instruction->has_data,
                 .is_padding = instruction->is_padding,
                 .vector = instruction->vector,
                 .is_entry = is_entry,
             });
}

static void link_jumps(struct flow_graph *graph)
{
    struct flow_node *nodes = graph->nodes.items;
    vec_each (node, &graph->nodes) {
        const struct flow_node *target =
            flow_jumps(node->flow) && node->has_target ? flow_graph_at(graph, node->target) : NULL;
        node->jump = target ? target - nodes : NO_INDEX;
        if (target)
            nodes[node->jump].is_jumped_to = true;
        else if (node->flow == FLOW_JUMP && !node->has_target)
            vec_push(&graph->indirect_jumps, node - nodes);
    }
}

/* Padding that nothing reaches leads nowhere, so that the code after it can be an orphan. */
static void link_neighbours(struct flow_graph *graph)
{
    bool is_reached = false;
    vec_each (node, &graph->nodes) {
        is_reached |= node->is_entry || node->is_jumped_to;
        node->is_orphan = !is_reached && !node->is_padding;
        if (node->is_orphan)
            vec_push(&graph->orphans, node - graph->nodes.items);
        is_reached = node->goes_on =
            (is_reached || node->is_orphan) && node != &vec_last(&graph->nodes) &&
            node[1].part == node->part && node->flow != FLOW_JUMP && node->flow != FLOW_RETURN &&
            node->flow != FLOW_TRAP && !node->never_returns;
    }
}

/* All the lists share one array, since a node has at most two edges. */
static void list_sources(struct flow_graph *graph)
{
    struct flow_node *nodes = graph->nodes.items;
    uint32_t *next = graph->sources = xcalloc(2 * graph->nodes.count + 1, sizeof *next);
    vec_each (node, &graph->nodes)
        if (node->jump != NO_INDEX)
            nodes[node->jump].sources.capacity++;
    vec_each (node, &graph->nodes) {
        node->sources.items = next;
        if (node > nodes && node[-1].goes_on)
            next[node->sources.count++] = node - 1 - nodes;
        next += node->sources.capacity += node->sources.count;
    }
    vec_each (node, &graph->nodes) {
        u32_vec *sources = node->jump == NO_INDEX ? NULL : &nodes[node->jump].sources;
        if (sources)
            sources->items[sources->count++] = node - nodes;
    }
}

void flow_graph_link(struct flow_graph *graph, struct object *object)
{
    link_jumps(graph);
    flow_graph_mark_calls(graph, object);
    link_neighbours(graph);
    list_sources(graph);
    flow_graph_find_loops(graph);
    flow_graph_describe_loops(graph);
}

static struct flow_graph read_nodes(struct object *object, const elf_range_vec *ranges,
                                    uint64_t entry, enum asm_syntax syntax)
{
    struct flow_graph graph = {0};
    struct disassembler *disassembler = NULL;
    error_free(disassembler_new(object_arch(object), syntax, &disassembler));
    AUTO_FREE elf_range_vec merged = {0};
    ranges_merge(ranges, &merged);
    vec_each (range, &merged) {
        graph.is_cut |= range->end.v - range->start.v > RANGE_BYTES_MAX;
        range->end.v = MIN(range->end.v, range->start.v + RANGE_BYTES_MAX);
        struct bytes code = disassembler ? object_code(object, *range) : (struct bytes){0};
        vec_reserve(&graph.nodes, graph.nodes.count + code.size / BYTES_PER_NODE);
        for (struct instruction next; graph.nodes.count < NODES_MAX &&
                                      disassembler_next(disassembler, &code, &range->start, &next);)
            flow_graph_add(&graph, &next, next.address.v == entry);
        graph.is_cut |= code.size > 0;
    }
    disassembler_free(disassembler);
    return graph;
}

struct flow_graph flow_graph_read(struct object *object, const elf_range_vec *ranges,
                                  uint64_t entry)
{
    struct flow_graph graph = read_nodes(object, ranges, entry, SYNTAX_ATT);
    flow_graph_link(&graph, object);
    return graph;
}

struct flow_graph flow_graph_read_bare(struct object *object, const elf_range_vec *ranges,
                                       uint64_t entry, const u64_vec *dead_ends)
{
    struct flow_graph graph = read_nodes(object, ranges, entry, SYNTAX_NONE);
    vec_each (end, dead_ends) {
        const struct flow_node *call = flow_graph_at(&graph, *end - 1);
        if (call && call->flow == FLOW_CALL)
            graph.nodes.items[call - graph.nodes.items].never_returns = true;
    }
    flow_graph_link(&graph, object);
    return graph;
}

void flow_graph_free(struct flow_graph *graph)
{
    vec_free(&graph->nodes);
    vec_free(&graph->loops);
    vec_free(&graph->indirect_jumps);
    vec_free(&graph->orphans);
    free(graph->sources);
}

const struct flow_node *flow_graph_at(const struct flow_graph *graph, uint64_t address)
{
    size_t after = vec_bisect(each, &graph->nodes, each->address <= address);
    const struct flow_node *node = after ? &graph->nodes.items[after - 1] : NULL;
    return node && address - node->address < node->size ? node : NULL;
}

bool flow_graph_runs_straight(const struct flow_graph *graph, uint64_t from, uint64_t to)
{
    const struct flow_node *node = flow_graph_at(graph, to);
    while (node && node->address > from && node->sources.count == 1 && !node->is_jumped_to)
        node--;
    return node && node->address == from;
}

const struct flow_node *flow_node_next(const struct flow_graph *graph, const struct flow_node *node)
{
    if (node->flow == FLOW_JUMP)
        return node->jump == NO_INDEX ? NULL : &graph->nodes.items[node->jump];
    return node->goes_on && node->flow != FLOW_BRANCH ? node + 1 : NULL;
}

bool flow_node_is_join(const struct flow_graph *graph, const struct flow_node *node)
{
    return node->is_jumped_to && node > graph->nodes.items && node[-1].goes_on &&
           !node[-1].is_padding;
}

const struct flow_node *flow_node_loop_end(const struct flow_node *node)
{
    for (const struct flow_node *later = node;; later++) {
        if (later->flow == FLOW_BRANCH && later->jump != NO_INDEX && later->jump >= node->part &&
            later->target <= node->address)
            return later->closes_loop ? later : NULL;
        if (!later->goes_on)
            return NULL;
    }
}

static void queue_sources(const struct flow_graph *graph, const struct flow_node *node, bool *seen,
                          u32_vec *pending)
{
    vec_each (source, node->is_orphan ? &graph->indirect_jumps : &node->sources) {
        if (!seen[*source])
            vec_push(pending, *source);
        seen[*source] = true;
    }
}

bool flow_graph_search_back(const struct flow_graph *graph, uint64_t address,
                            enum verdict (*judge)(uint64_t address, void *context), void *context)
{
    const struct flow_node *node = flow_graph_at(graph, address);
    if (!node)
        return false;
    AUTO_FREE bool *seen = xcalloc(graph->nodes.count, sizeof *seen);
    AUTO_FREE u32_vec pending = {0};
    enum verdict verdict = WALK_ON;
    queue_sources(graph, node, seen, &pending);
    for (size_t i = 0; i < pending.count && verdict != WALK_FOUND; i++) {
        node = &graph->nodes.items[pending.items[i]];
        verdict = judge(node->address, context);
        if (verdict == WALK_ON)
            queue_sources(graph, node, seen, &pending);
    }
    return verdict == WALK_FOUND;
}
