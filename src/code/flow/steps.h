/* The steps of flow_graph_link() that have files of their own. Private to it. */
#pragma once

#include "code/flow/graph.h"

/* Sets `never_returns` on the direct calls of which that is known. */
void flow_graph_mark_calls(struct flow_graph *graph, struct object *object);
/* Fills in all that is said of loops, from the edges. */
void flow_graph_find_loops(struct flow_graph *graph);
