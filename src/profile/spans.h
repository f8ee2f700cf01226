/* Takes in the samples that stand for a span of time. Private to src/profile. */
#pragma once

#include "profile/cells.h"

struct context_merge {
    uint32_t from, into;
};

/* A wait that is not over has a context of its own, which is changed once its waker is known. Such
 * contexts are then merged into the usual ones in bulk, and used again. */
struct spans {
    spread_cell_vec coming;      /* of the batch at hand */
    struct index_map unfinished; /* contexts, by event and thread */
    VEC(struct context_merge) finished;
    u32_vec spare_contexts;
    uint32_t first_waking;  /* of the current input */
    uint64_t named_version; /* of the locations, when these many wakings were named */
    size_t named_wakings;
};

void spans_take_wakings(struct profile *profile, const struct batch *batch);
/* `frames` is the cell's stack, leaf first. The cell shows only after spans_flush(). */
void spans_add(struct profile *profile, const struct batch_span *part, struct cell cell,
               const location_id *frames, size_t depth);
void spans_flush(struct profile *profile);
void spans_free(struct profile *profile);
