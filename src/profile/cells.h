/* The cells of a profile, in buckets of time. Private to src/profile. */
#pragma once

#include "base/map.h"
#include "callchain/stacks.h"
#include "profile/profile.h"

/* Packed, because there can be one for each sample. A bucket may hold a pair more than once. */
struct __attribute__((packed, aligned(4))) cell {
    uint32_t context;
    stack_id stack;
    uint32_t count;
    uint64_t period;
};

struct bucket {
    struct time_range time;
    struct weight total;
    uint32_t grain; /* the most samples that pruning has merged into one cell, or 0 */
    VEC(struct cell) cells;
};

/* Finds the cells of one bucket. Most stacks have one context there, and need no hashing. */
struct cell_finder {
    u32_vec first_of_stack;  /* may be stale, so the cell that it names is checked */
    struct index_map others; /* by context and stack */
};

struct cells {
    struct stacks stacks;
    VEC(struct bucket) buckets; /* oldest first, never overlapping */
    size_t count;               /* of cells */

    /* Buckets lie on a grid that gets coarser as the run gets longer. In a live run the newest
     * stay one tick wide, for decay. A grid of 0 is one bucket for all time. */
    uint64_t grid, origin;
    bool keeps_ticks;

    size_t open;               /* the bucket that was added to last */
    struct cell_finder finder; /* of that bucket */
    size_t credit;             /* how many cells may be gone through to make it anew */
};

void cells_init(struct cells *cells);
void cells_free(struct cells *cells);
/* Removes the cells of the marked contexts. */
void cells_forget(struct cells *cells, const bool *contexts);

/* Starts loading the memory that adding these will touch. */
void cells_prefetch(const struct cells *cells, const struct cell *coming, size_t count);
void cells_add(struct cells *cells, uint64_t time, const struct cell *cell);

struct spread_cell {
    struct cell cell;
    struct time_range time; /* may be empty, for a moment */
};

typedef VEC(struct spread_cell) spread_cell_vec;

/* Shares each among the buckets that its time covers, and empties the list. */
void cells_spread(struct cells *cells, spread_cell_vec *list);
/* `new_contexts` has a number for every context. */
void cells_renumber_contexts(struct cells *cells, const uint32_t *new_contexts);

/* Those that decay no longer needs. They come first. */
size_t cells_count_old_buckets(const struct cells *cells);
/* Merges the old buckets onto the grid, doubling that until at most `wanted` of them are left. */
void cells_coarsen(struct cells *cells, size_t wanted);
/* Drops a bucket's cells from `count` on, whose weight the others must have taken. */
void cells_shorten_bucket(struct cells *cells, struct bucket *bucket, size_t count);
/* Drops the stacks that have a zero, which no cell may need. Every stack id changes. */
void cells_keep_stacks(struct cells *cells, const uint8_t *is_kept);
