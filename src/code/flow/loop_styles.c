#include "code/flow/steps.h"

/* An interpreter is not vectorised for one addition of a pair. */
enum { INSTRUCTIONS_PER_VECTOR_MAX = 24 };

/* Of a loop's own instructions, without those of the loops in it. */
struct loop_tally {
    unsigned instructions, counts[VECTOR_ARITHMETIC + 1], moves;
    uint8_t bytes[VECTOR_ARITHMETIC + 1], moved_bytes, lane_bytes;
    bool has_mixed_lanes, has_calls, has_loops;
    uint8_t inner_bytes; /* of the widest vectorised loop in it */
};

static void tally_node(struct loop_tally *tally, const struct flow_node *node)
{
    struct vector_use use = node->vector;
    tally->instructions++;
    tally->has_calls |= node->flow == FLOW_CALL;
    tally->counts[use.work]++;
    tally->bytes[use.work] = MAX(tally->bytes[use.work], use.bytes);
    tally->moves += use.moves_data;
    tally->moved_bytes = MAX(tally->moved_bytes, use.moves_data ? use.bytes : 0);
    if (use.work != VECTOR_ARITHMETIC)
        return;
    tally->has_mixed_lanes |= tally->lane_bytes && tally->lane_bytes != use.lane_bytes;
    tally->lane_bytes = use.lane_bytes;
}

/* Scalar code negates with a vector's logic, and converts with a vector's subtraction. */
static void describe(struct flow_loop *loop, const struct loop_tally *tally)
{
    bool has_scalars = tally->counts[VECTOR_SCALAR];
    unsigned arithmetic = has_scalars && !tally->moves ? 0 : tally->counts[VECTOR_ARITHMETIC];
    unsigned logic = !has_scalars && tally->moves ? tally->counts[VECTOR_LOGIC] : 0;
    if (tally->inner_bytes) {
        loop->style = LOOP_PARTLY_VECTORISED;
        loop->vector_bytes = tally->inner_bytes;
    } else if ((arithmetic + logic) * INSTRUCTIONS_PER_VECTOR_MAX >= tally->instructions &&
               arithmetic + logic) {
        loop->style = has_scalars || tally->has_calls || tally->has_loops ? LOOP_PARTLY_VECTORISED
                                                                          : LOOP_VECTORISED;
        loop->vector_bytes = tally->bytes[arithmetic ? VECTOR_ARITHMETIC : VECTOR_LOGIC];
        if (arithmetic && !tally->has_mixed_lanes && tally->lane_bytes)
            loop->lanes = loop->vector_bytes / tally->lane_bytes;
    } else if (!tally->has_loops &&
               tally->moves * INSTRUCTIONS_PER_VECTOR_MAX >= tally->instructions) {
        loop->vector_bytes = tally->moved_bytes;
    }
}

void flow_graph_describe_loops(struct flow_graph *graph)
{
    AUTO_FREE struct loop_tally *tallies = xcalloc(graph->loops.count, sizeof *tallies);
    vec_each (node, &graph->nodes)
        if (node->loop != NO_INDEX)
            tally_node(&tallies[node->loop], node);
    for (size_t i = graph->loops.count; i--;) {
        struct flow_loop *loop = &graph->loops.items[i];
        describe(loop, &tallies[i]);
        if (loop->outer == NO_INDEX)
            continue;
        struct loop_tally *outer = &tallies[loop->outer];
        outer->has_loops = true;
        if (loop->style != LOOP_SCALAR)
            outer->inner_bytes = MAX(outer->inner_bytes, loop->vector_bytes);
    }
}
