#include "code/flow/graph.h"

#include "base/map.h"
#include "base/text.h"

enum { MAX_FUNCTION_BYTES = 8 << 20 };

static bool is_packed(const char *text)
{
    static const char *const stems[] = {"padd", "psub", "pmul", "pmadd", "pmin",
                                        "pmax", "addp", "subp", "mulp",  "divp"};
    const char *mnemonic = text + (*text == 'v');
    for (size_t i = 0; i < COUNT_OF(stems); i++)
        if (text_starts_with(mnemonic, stems[i]))
            return true;
    return strstr(text, ".4s") || strstr(text, ".2d") || strstr(text, ".8h"); /* aarch64 */
}

static void decode_range(struct code_graph *graph, struct disassembler *disassembler,
                         struct object *object, struct elf_range range)
{
    graph->is_cut |= range.end.v - range.start.v > MAX_FUNCTION_BYTES;
    range.end.v = MIN(range.end.v, range.start.v + MAX_FUNCTION_BYTES);
    struct bytes code = object_code(object, range);
    struct instruction instruction;
    while (graph->nodes.count < MAX_FUNCTION_BYTES / 4 &&
           disassembler_next(disassembler, &code, &range.start, &instruction)) {
        const char *text = instruction.text;
        vec_push(&graph->nodes,
                 (struct code_node){
                     .address = instruction.address.v,
                     .target = instruction.target.v,
                     .mnemonic = hash_bytes(text, strcspn(text, " ")),
                     .size = instruction.size,
                     .flow = instruction.flow,
                     .has_target = instruction.has_target,
                     .has_data = instruction.has_data,
                     .is_packed = is_packed(text),
                     .is_padding = strstr(text, "nop") || text_starts_with(text, "int3") ||
                                   text_starts_with(text, "xchg %ax,"),
                 });
    }
    graph->is_cut |= graph->nodes.count == MAX_FUNCTION_BYTES / 4;
}

static int compare_nodes(const void *a, const void *b)
{
    return COMPARE(((const struct code_node *)a)->address, ((const struct code_node *)b)->address);
}

static void link_jumps(struct code_graph *graph)
{
    vec_each (node, &graph->nodes) {
        uint32_t index = node - graph->nodes.items;
        if (node->flow != FLOW_JUMP && node->flow != FLOW_BRANCH)
            continue;
        if (!node->has_target) {
            vec_push(&graph->indirect_jumps, index);
            continue;
        }
        struct code_node *target = (struct code_node *)code_graph_at(graph, node->target);
        if (target) {
            vec_push(&target->sources, index);
            target->is_jumped_to = true;
            target->is_loop_head |= target <= node;
        }
    }
}

static void link_neighbours(struct code_graph *graph, uint64_t entry)
{
    bool falls_through = false;
    vec_each (node, &graph->nodes) {
        if (falls_through && node[-1].address + node[-1].size == node->address)
            vec_push(&node->sources, node - 1 - graph->nodes.items);
        bool is_unreached = !node->sources.count && node->address != entry;
        node->is_orphan = is_unreached && !node->is_padding;
        graph->has_orphans |= node->is_orphan;
        falls_through = node->flow != FLOW_JUMP && node->flow != FLOW_RETURN &&
                        node->flow != FLOW_TRAP && !(is_unreached && node->is_padding);
    }
}

struct code_graph *code_graph_new(struct object *object, const elf_range_vec *ranges,
                                  uint64_t entry)
{
    struct code_graph *graph = xcalloc(1, sizeof *graph);
    struct disassembler *disassembler;
    struct error *error = disassembler_new(object_arch(object), SYNTAX_ATT, &disassembler);
    if (error) {
        error_free(error);
        return graph;
    }
    vec_each (range, ranges)
        decode_range(graph, disassembler, object, *range);
    disassembler_free(disassembler);
    if (ranges->count > 1)
        vec_sort(&graph->nodes, compare_nodes);
    link_jumps(graph);
    link_neighbours(graph, entry);
    return graph;
}

void code_graph_free(struct code_graph *graph)
{
    if (!graph)
        return;
    vec_each (node, &graph->nodes)
        vec_free(&node->sources);
    vec_free(&graph->nodes);
    vec_free(&graph->indirect_jumps);
    free(graph);
}

static int locate(const void *key, const void *item)
{
    uint64_t address = *(const uint64_t *)key;
    const struct code_node *node = item;
    return address < node->address ? -1 : address - node->address >= node->size;
}

const struct code_node *code_graph_at(const struct code_graph *graph, uint64_t address)
{
    if (!graph->nodes.count)
        return NULL;
    return bsearch(&address, graph->nodes.items, graph->nodes.count, sizeof(struct code_node),
                   locate);
}

bool code_node_starts_block(const struct code_graph *graph, const struct code_node *node)
{
    return node == graph->nodes.items || node->is_jumped_to || node->is_orphan ||
           node[-1].flow == FLOW_BRANCH;
}

bool code_graph_runs_straight(const struct code_graph *graph, uint64_t from, uint64_t to)
{
    const struct code_node *node = code_graph_at(graph, to);
    while (node && node->address > from && node->sources.count == 1 && !node->is_jumped_to)
        node--;
    return node && node->address == from;
}

bool code_node_is_join(const struct code_graph *graph, const struct code_node *node)
{
    return node->is_jumped_to && graph->nodes.items + vec_last(&node->sources) + 1 == node &&
           !node[-1].is_padding;
}

const struct code_node *code_node_loop_end(const struct code_graph *graph,
                                           const struct code_node *node)
{
    for (const struct code_node *later = node; later <= &vec_last(&graph->nodes); later++) {
        if (later->flow == FLOW_BRANCH && later->has_target && later->target <= node->address &&
            later->target >= graph->nodes.items->address)
            return later;
        if (later->flow == FLOW_RETURN || later->flow == FLOW_JUMP)
            break;
    }
    return NULL;
}

static void queue_sources(const struct code_graph *graph, const struct code_node *node, bool *seen,
                          u32_vec *pending)
{
    vec_each (source, node->is_orphan ? &graph->indirect_jumps : &node->sources) {
        if (!seen[*source])
            vec_push(pending, *source);
        seen[*source] = true;
    }
}

bool code_graph_search_back(const struct code_graph *graph, uint64_t address,
                            enum verdict (*judge)(uint64_t address, void *context), void *context)
{
    const struct code_node *node = code_graph_at(graph, address);
    if (!node)
        return false;
    bool *seen = xcalloc(graph->nodes.count, sizeof *seen);
    u32_vec pending = {0};
    enum verdict verdict = WALK_ON;
    queue_sources(graph, node, seen, &pending);
    for (size_t i = 0; i < pending.count && verdict != WALK_FOUND; i++) {
        node = &graph->nodes.items[pending.items[i]];
        verdict = judge(node->address, context);
        if (verdict == WALK_ON)
            queue_sources(graph, node, seen, &pending);
    }
    vec_free(&pending);
    free(seen);
    return verdict == WALK_FOUND;
}
