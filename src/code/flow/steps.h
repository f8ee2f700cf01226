/* The steps of flow_graph_link() that have files of their own. Private to it. */
#pragma once

#include "base/map.h"
#include "code/flow/graph.h"

/* What is known so far of the functions that a graph calls. Set the object, and zero the rest. */
struct callees {
    struct object *object;
    struct disassembler *disassembler;
    struct index_map never_returns; /* by address */
};

/* False for what is no direct call, and in doubt. */
bool call_never_returns(struct callees *callees, const struct flow_node *node);
void callees_free(struct callees *callees);

/* Fills in all that is said of loops, from the edges. */
void flow_graph_find_loops(struct flow_graph *graph);
