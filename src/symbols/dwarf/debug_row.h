/* A row of a line table, in full. */
#pragma once

#include <stdbool.h>

#include "base/vec.h"

struct debug_row {
    uint64_t address;
    uint32_t file, line, column;
    uint32_t order; /* in the table as it was written */
    bool is_statement, ends_prologue;
};

typedef VEC(struct debug_row) debug_row_vec;
