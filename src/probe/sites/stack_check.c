#include "probe/sites/stack_check.h"

enum { CHECK_LENGTH_MAX = 10, GROWTH_LENGTH_MAX = 80 }; /* instructions */

bool object_is_go(struct object *object)
{
    return object_debug_section(object, ".go.buildinfo").size ||
           object_debug_section(object, ".gopclntab").size;
}

/* The jump back to the entry that `node` runs straight on to, by way of a call; or NULL. */
static const struct flow_node *end_of_growth(const struct flow_graph *graph,
                                             const struct flow_node *node)
{
    bool has_called = false;
    for (int i = 0; i < GROWTH_LENGTH_MAX && node <= &vec_last(&graph->nodes); i++, node++) {
        if (node->flow != FLOW_NEXT && node->flow != FLOW_CALL)
            return has_called && node->flow == FLOW_JUMP && node->jump == 0 ? node : NULL;
        has_called |= node->flow == FLOW_CALL;
    }
    return NULL;
}

static bool skip_check(const struct flow_graph *graph, struct code_place *place)
{
    for (size_t i = 0; i < CHECK_LENGTH_MAX && i + 1 < graph->nodes.count; i++) {
        const struct flow_node *branch = &graph->nodes.items[i];
        const struct flow_node *end = branch->flow == FLOW_BRANCH && branch->jump != NO_INDEX
                                          ? end_of_growth(graph, &graph->nodes.items[branch->jump])
                                          : NULL;
        if (end && place->address >= branch->target && place->address <= end->address)
            return false;
        if (end && place->address <= branch->address) {
            place->address = branch[1].address;
            place->view = LAST_VIEW;
        }
    }
    return true;
}

static bool keep_place(struct code_place *place)
{
    struct object *object = place->reader->object;
    struct symbol symbol;
    if (place->host)
        return die_language(&place->host->root->die) != DIE_GO ||
               skip_check(host_graph(place->host), place);
    if (!object_symbol_at(object, (elf_addr){place->address}, &symbol))
        return true;
    struct flow_graph graph =
        flow_graph_read(object, &(elf_range_vec){&symbol.range, 1, 1}, symbol.range.start.v);
    bool is_kept = skip_check(&graph, place);
    flow_graph_free(&graph);
    return is_kept;
}

void places_skip_stack_checks(place_vec *places)
{
    if (places->count && object_is_go(places->items->reader->object))
        vec_keep_if(place, places, place->kind != PLACE_PLAIN || keep_place(place));
}
