/* The rows of the process list: a table's processes, filtered, ordered and nested. */
#pragma once

#include "capture/target/process_table.h"

enum process_order { BY_CPU, BY_MEMORY, BY_PID, BY_COMMAND };

enum { PROCESS_DEPTH_MAX = 64 }; /* deeper ones are not indented further */

struct process_row {
    const struct listed_process *process;
    uint32_t depth;
    uint64_t continues; /* bit N: its ancestor at depth N + 1, or itself, has a later sibling */
};

typedef VEC(struct process_row) process_row_vec;

/* In a tree, siblings stand in the order of the first of their descendants. */
void process_rows_make(const struct process_table *table, enum process_order order, bool as_tree,
                       const char *search, process_row_vec *out);
