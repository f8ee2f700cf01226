/* What can be told of an unknown from the way that it came about. */
#pragma once

#include "code/accesses/symbolic.h"

/* A join that is `start` plus some multiple of `stride`, as the pointer or the counter of a loop.
 */
struct induction {
    atom start;
    int64_t offset; /* of its first value */
    int64_t stride; /* negative if it only falls; 0 if it never moves */
    bool is_choice; /* it has several first values */
};

bool induction_of(const struct symbolic_run *run, atom join, struct induction *out);

/* Whether two joins of one block always differ by `*distance`, which is the second less the first.
 */
bool joins_are_parallel(const struct symbolic_run *run, atom first, atom second, int64_t *distance);

/* An unknown that was read from memory: by one instruction, or by one on each path to a join. */
struct loaded_from {
    struct symbolic_sum address;
    int64_t size;
    unsigned count;
    uint32_t nodes[8];
};

bool loaded_from(const struct symbolic_run *run, atom unknown, struct loaded_from *out);
/* Whether nothing is seen to write there on the way from the loads to `node`. */
bool load_is_current(struct symbolic_run *run, const struct loaded_from *load, uint32_t node);

/* The bits of its memory operand that the code goes on to use; 0 if not known. */
uint64_t bits_touched(const struct symbolic_run *run, uint32_t node);

/* Whether the code goes on to use what a node loads as an address. */
bool load_is_followed(const struct symbolic_run *run, uint32_t node);
