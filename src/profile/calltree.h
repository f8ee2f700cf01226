/* Trees of callers or callees over a selection, worked out only as far as they are unfolded.
 * A tree borrows its selection and owns its nodes, which stay where they are. Main thread. */
#pragma once

#include "profile/rows.h"

enum call_direction { CALLERS, CALLEES };

struct calltree_options {
    enum call_direction direction;
    unsigned keys;       /* what tells frames apart: KEY_SYMBOL, maybe with KEY_SRCLINE */
    bool fold_recursion; /* a function that calls itself directly is one frame */
    bool fold_start_up;  /* so is the run of frames that only start a process or a thread */
    bool self_only;      /* for callers of a row: only the stacks that end in it */
    /* For callers of a row: the same chains the other way up, from the outermost frame down to the
     * row's own, under a node without a frame. */
    bool outermost_first;
};

struct call_node {
    struct row_key key;
    /* The node's heaviest frame, and its location. Among callers that is the call site; among
     * callees it is a place inside the callee. NULL in the top of a whole tree. */
    const struct frame *frame;
    location_id location;
    bool inlined;      /* only ever seen inlined here */
    bool has_one_line; /* all of its weight is on `frame`'s line */
    bool has_children;
    bool is_start_up; /* it stands for such a run */
    struct weight total;
    struct weight self; /* what goes no further in this direction: total less the children's */
    struct call_node *parent;
};

struct call_nodes {
    struct call_node **items; /* heaviest first */
    size_t count;
};

struct calltree;

struct calltree *calltree_new(const struct selection *selection,
                              const struct calltree_options *options);
void calltree_free(struct calltree *tree);
/* Frees every node, but keeps what makes the next ones quick to find. */
void calltree_forget(struct calltree *tree);

/* The whole program. Its children are the outermost frames (CALLEES), or the innermost (CALLERS).*/
struct call_node *calltree_top(struct calltree *tree);
/* A node with the row's total; a recursive stack is followed from its outermost match for
 * callees, and its innermost for callers. `rows` is of the tree's selection. For a row that is
 * neither a function nor a line, the node has no frame and its children are those matches. */
struct call_node *calltree_of_row(struct calltree *tree, const struct rows *rows,
                                  const struct row *row);
struct call_nodes calltree_children(struct calltree *tree, struct call_node *shown);

/* How many of a node's frames, from the outermost in, are start-up code. The profile's authorship
 * must be up to date. */
uint32_t selection_start_up(const struct selection *selection, uint32_t node);

/* A new selection of just the stacks that contain a chain of frames, which is how the way to a
 * node is remembered. `path` is caller first, in `options`' keys; `anchored` ties it to the
 * outermost frame (CALLEES) or the innermost (CALLERS), as under calltree_top(). Folded start-up
 * code is no part of a path. */
struct selection *selection_through(const struct selection *selection,
                                    const struct calltree_options *options,
                                    const struct row_key *path, size_t length, bool anchored);
