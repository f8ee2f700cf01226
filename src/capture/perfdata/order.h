/* Puts raw records in time order, keeping file order among equals, without copying them.
 *
 * A recording is made of long stretches that are in order already, one for each time that a CPU's
 * buffer was written out. Only those runs are remembered, and they are merged through a heap. */
#pragma once

#include "base/vec.h"
#include "capture/perf/decode.h"
#include "capture/perfdata/stream.h"

struct run {
    uint64_t time; /* of its first record */
    uint64_t number;
    const uint8_t *next, *end;
    struct block *block; /* held; NULL for no run */
};

/* Start with {.decoder, .swap}. */
struct order {
    const struct decoder *decoder;
    bool swap;
    /* Records keep file order. For recordings whose mappings have no time to be ordered by. */
    bool ignores_time;
    uint64_t queued_bytes;

    VEC(struct run) heap;
    struct run growing;
    uint64_t newest_of_growing, runs_begun;
    struct block *lent; /* held for the last record taken, once its run is over */
};

/* Returns the time that the record is ordered by. */
uint64_t order_add(struct order *order, const struct raw_record *record);

/* Takes the oldest record unless it is newer than `limit`. It is valid until the next call. */
bool order_take(struct order *order, uint64_t limit, struct raw_record *out);

void order_free(struct order *order);
