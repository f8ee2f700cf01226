/* A flow graph as basic blocks, with the edges that its jump tables add, and with dominators. To
 * follow values, every way into a block must be known, or the block must count as open. */
#pragma once

#include "code/accesses/effect.h"
#include "code/flow/graph.h"
#include "code/reader.h"

/* A jump table is a block too, without nodes, between its jumps and its targets. */
struct basic_block {
    uint32_t first, end; /* nodes */
    u32_vec sources, targets;
    bool is_open;  /* control may come from anywhere: a caller, an exception, an unread table */
    uint32_t rank; /* from 1, in reverse postorder */
    uint32_t dominator;            /* NO_INDEX if it has none */
    uint32_t tree_first, tree_end; /* in a preorder of the tree of dominators */
    uint32_t visit;                /* the last walk that came by */
};

struct blocks {
    VEC(struct basic_block) list; /* by address, and then the tables */
    u32_vec of_node;
    u32_vec order; /* by rank */
    uint32_t walks;
};

/* There is an effect for each node. */
struct blocks blocks_find(struct code_reader *reader, const struct flow_graph *graph,
                          const struct effect *effects);
void blocks_free(struct blocks *blocks);

static inline struct basic_block *block_of(const struct blocks *blocks, uint32_t node)
{
    return &blocks->list.items[blocks->of_node.items[node]];
}

/* Whether every path to `later` passes `earlier`, or the two are one. */
static inline bool block_dominates(const struct basic_block *earlier,
                                   const struct basic_block *later)
{
    return later->tree_first >= earlier->tree_first && later->tree_first < earlier->tree_end;
}

/* Walks back along every path from the nodes of `block` before `end`, and gives `judge` each run of
 * nodes on the way. True if it blocked all of the paths, soon enough and without finding anything.
 */
bool blocks_close_paths(struct blocks *blocks, const struct basic_block *block, uint32_t end,
                        enum verdict (*judge)(uint32_t first, uint32_t end, void *context),
                        void *context);
