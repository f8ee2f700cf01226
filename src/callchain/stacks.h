/* Stacks, interned as a prefix tree of locations. A caller's id is always lower than its callee's.
 * One thread. */
#pragma once

#include "callchain/locations.h"

typedef uint32_t stack_id;

enum { STACK_ROOT }; /* the empty stack */

struct stack_node {
    stack_id parent;
    location_id location;
};

struct stacks {
    VEC(struct stack_node) nodes; /* by id */
    stack_id *table;              /* open addressing; STACK_ROOT marks a free slot */
    size_t table_size;
};

/* The location that a stack ends in, as it is shown. */
static inline location_id stacks_leaf(const struct stacks *stacks,
                                      const struct locations *locations, stack_id stack)
{
    const struct stack_node *node = &stacks->nodes.items[stack];
    if (!locations->twins.by_call.count)
        return node->location;
    return twin_location_under(&locations->twins, node->location,
                               stacks->nodes.items[node->parent].location);
}

void stacks_init(struct stacks *stacks);
void stacks_free(struct stacks *stacks);
/* Takes in nodes that were pushed directly, which is quicker where each is known to be new. */
void stacks_index(struct stacks *stacks);

stack_id stacks_child(struct stacks *stacks, stack_id parent, location_id location);
/* `frames` is leaf first. */
stack_id stacks_intern(struct stacks *stacks, const location_id *frames, size_t depth);

enum { STACKS_AT_ONCE = 64 };

struct stack_request {
    const location_id *frames; /* leaf first */
    size_t depth;
    stack_id id; /* the answer */
};

/* The same for up to STACKS_AT_ONCE stacks, and much faster than one by one. */
void stacks_intern_many(struct stacks *stacks, struct stack_request *requests, size_t count);
