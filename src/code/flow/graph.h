/* A function's instructions, and the ways that control can pass between them. Private to
 * src/probe. */
#pragma once

#include "code/disassembly/disassembler.h"
#include "symbols/function.h"

struct code_node {
    uint64_t address, target;
    uint32_t mnemonic; /* a hash */
    uint8_t size;
    enum flow flow;
    bool has_target, has_data;
    bool is_padding;
    bool is_packed; /* arithmetic on several values at once */
    bool is_jumped_to, is_loop_head;
    bool is_orphan;  /* nothing leads here, unless an indirect jump or an exception does */
    u32_vec sources; /* the nodes that can run just before it */
};

struct code_graph {
    VEC(struct code_node) nodes; /* by address; none if the code cannot be read */
    u32_vec indirect_jumps;
    bool has_orphans;
    bool is_cut; /* the function is too large, and its end is left out */
};

struct code_graph *code_graph_new(struct object *object, const elf_range_vec *ranges,
                                  uint64_t entry);
void code_graph_free(struct code_graph *graph);

/* The instruction that holds `address`, or NULL. */
const struct code_node *code_graph_at(const struct code_graph *graph, uint64_t address);
bool code_node_starts_block(const struct code_graph *graph, const struct code_node *node);
/* Whether the code from `from` runs straight on to `to`, with no way in between. */
bool code_graph_runs_straight(const struct code_graph *graph, uint64_t from, uint64_t to);

/* Whether the instruction before runs on into it, with no padding, and a jump arrives too. */
bool code_node_is_join(const struct code_graph *graph, const struct code_node *node);
/* The branch that it runs on to and that goes back to it, or to before it; or NULL. */
const struct code_node *code_node_loop_end(const struct code_graph *graph,
                                           const struct code_node *node);

enum verdict { WALK_ON, WALK_BLOCKED, WALK_FOUND };

/* Walks back along every path to `address`, and tells whether `judge` found anything. */
bool code_graph_search_back(const struct code_graph *graph, uint64_t address,
                            enum verdict (*judge)(uint64_t address, void *context), void *context);
