/* The steps of flow_graph_link() that have files of their own. Private to it. */
#pragma once

#include "code/flow/graph.h"

/* Sets `never_returns` on the direct calls of which that is known. */
void flow_graph_mark_calls(struct flow_graph *graph, struct object *object);
/* Finds the loops, from the edges. */
void flow_graph_find_loops(struct flow_graph *graph);

/* Fills in how each was compiled. */
void flow_graph_describe_loops(struct flow_graph *graph);
