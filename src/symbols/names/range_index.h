/* Finds the innermost of many address ranges that may nest or overlap. Zero is the empty index.
 * Add, finish, and then look up from any thread. */
#pragma once

#include <stdbool.h>

#include "base/address.h"
#include "base/vec.h"

struct indexed_range {
    uint64_t start, end;
    uint32_t value;
    uint32_t enclosing; /* the nearest earlier range that is still open at `start` */
};

typedef VEC(struct indexed_range) range_index;

/* Empty ranges are left out. */
void range_index_add(range_index *index, uint64_t start, uint64_t end, uint32_t value);
/* Of the ranges that start together, the shortest wins, and then the greatest value. */
void range_index_finish(range_index *index);
const struct indexed_range *range_index_find(const range_index *index, uint64_t address);
/* The first range that starts after `address`; NULL if there is none. */
const struct indexed_range *range_index_after(const range_index *index, uint64_t address);
/* Of the ranges that hold `address`, the one with the greatest value. */
const struct indexed_range *range_index_find_greatest(const range_index *index, uint64_t address);
