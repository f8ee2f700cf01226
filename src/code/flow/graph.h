/* A function's instructions, the ways that control can pass between them, and its loops. One thread
 * makes a graph; then it never changes.
 *
 * The targets of indirect jumps are not known, so each is taken to lead to every orphan. */
#pragma once

#include "code/disassembly/disassembler.h"
#include "symbols/function.h"

#define NO_INDEX UINT32_MAX

struct flow_node {
    uint64_t address, target;
    uint32_t mnemonic; /* a hash */
    uint32_t part;     /* the first of the adjoining nodes that it is among */
    uint32_t jump;     /* where a jump or a branch leads, if that is in the graph; else NO_INDEX */
    uint32_t loop;     /* innermost, or NO_INDEX */
    uint8_t size;
    enum flow flow;
    bool has_target, has_data, is_padding; /* as in struct instruction, and so is the next */
    struct vector_use vector;
    bool never_returns; /* it is a call of which that is known */
    bool is_entry;      /* control comes here from outside the graph */
    bool goes_on;       /* the next node can run after it */
    bool is_orphan;     /* nothing leads here, unless an indirect jump or an exception does */
    bool is_jumped_to;  /* directly */
    bool closes_loop;   /* it jumps back, within its part and within a loop */
    bool is_loop_head;  /* such a jump leads here */
    u32_vec sources; /* what can run just before it: its neighbour, then jumps in order; borrowed */
};

enum loop_style {
    LOOP_SCALAR,
    LOOP_PARTLY_VECTORISED, /* it has a vectorised loop in it, or scalar arithmetic or calls too */
    LOOP_VECTORISED,
};

static inline const char *loop_style_name(enum loop_style style)
{
    return style == LOOP_SCALAR       ? "scalar"
           : style == LOOP_VECTORISED ? "vectorised"
                                      : "partly vectorised";
}

struct flow_loop {
    uint32_t outer; /* or NO_INDEX; always a lower index */
    uint32_t first; /* its lowest node in the part where it is entered */
    enum loop_style style;
    uint8_t vector_bytes; /* of its widest arithmetic; in a scalar loop, of its widest move, or 0 */
    uint8_t lanes;        /* how many numbers that is; 0 if they differ in size */
};

/* Zero is the empty graph. */
struct flow_graph {
    VEC(struct flow_node) nodes; /* by address */
    VEC(struct flow_loop) loops;
    u32_vec indirect_jumps, orphans;
    uint32_t *sources;
    bool is_cut; /* the function is too large, and its end is left out */
};

/* It has no nodes if the code cannot be read. Blocks. */
struct flow_graph flow_graph_read(struct object *object, const elf_range_vec *ranges,
                                  uint64_t entry);
/* The same without mnemonics, which is faster. The calls that end at `dead_ends` never return. */
struct flow_graph flow_graph_read_bare(struct object *object, const elf_range_vec *ranges,
                                       uint64_t entry, const u64_vec *dead_ends);
/* For those who decode the code themselves: add each instruction, by address, and then link. */
void flow_graph_add(struct flow_graph *graph, const struct instruction *instruction, bool is_entry);
void flow_graph_link(struct flow_graph *graph, struct object *object);
void flow_graph_free(struct flow_graph *graph);

/* The instruction that holds `address`, or NULL. */
const struct flow_node *flow_graph_at(const struct flow_graph *graph, uint64_t address);
/* Whether the code from `from` runs straight on to `to`, with no way in between. */
bool flow_graph_runs_straight(const struct flow_graph *graph, uint64_t from, uint64_t to);

/* What runs after it if there is no choice; NULL after a branch, or if that is not known. */
const struct flow_node *flow_node_next(const struct flow_graph *graph,
                                       const struct flow_node *node);
/* Whether the instruction before runs on into it, with no padding, and a jump arrives too. */
bool flow_node_is_join(const struct flow_graph *graph, const struct flow_node *node);
/* The first branch back over it that it runs on to, if that closes a loop; else NULL. */
const struct flow_node *flow_node_loop_end(const struct flow_node *node);

enum verdict { WALK_ON, WALK_BLOCKED, WALK_FOUND };

/* Walks back along every path to `address`, and tells whether `judge` found anything. */
bool flow_graph_search_back(const struct flow_graph *graph, uint64_t address,
                            enum verdict (*judge)(uint64_t address, void *context), void *context);
