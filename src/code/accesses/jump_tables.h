/* Where a function's indirect jumps lead. A case that another falls into looks like any other
 * instruction, so the tables must be read. Whatever data the code refers to counts as one, for as
 * long as its entries lead to the function's instructions: an edge too many does no harm. */
#pragma once

#include "code/accesses/effect.h"
#include "code/flow/graph.h"
#include "code/reader.h"

struct jump_table {
    uint64_t address;
    u32_vec jumps, targets; /* nodes */
};

typedef VEC(struct jump_table) jump_table_vec;

/* False if some jump seems to use a table that could not be read. */
bool jump_tables_find(struct code_reader *reader, const struct flow_graph *graph,
                      const struct effect *effects, jump_table_vec *out);
void jump_tables_free(jump_table_vec *tables);
