/* On recent kernels the user's part of a chain can come later, in a record of its own. Samples wait
 * here for it. Those that never get it go on with their kernel part. Zero is the empty state. */
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "capture/perf/decode.h"
#include "capture/perfdata/format.h"

/* The samples that one thread took during one stay in the kernel. */
struct deferred_stay {
    uint64_t cookie;
    VEC(struct record) samples; /* they own their chains */
    u64_vec user_chain;
};

typedef VEC(struct deferred_stay) deferred_stay_vec;
MAP_DEFINE(deferred_map, pid_t, deferred_stay_vec);

struct deferred {
    struct deferred_map waiting; /* by thread */
    size_t waiting_bytes;
    deferred_stay_vec ready;
    size_t next_stay, next_sample;
    u64_vec chain; /* of the last sample taken */
};

static inline bool sample_is_deferred(const struct sample_record *sample)
{
    return sample->chain.count >= 2 &&
           word_at(sample->chain.data, sample->chain.count - 2) == CONTEXT_USER_DEFERRED;
}

/* Copies a sample for which sample_is_deferred(). */
void deferred_hold(struct deferred *deferred, const struct record *record);
void deferred_complete(struct deferred *deferred, const struct deferred_chain *chain);
void deferred_give_up_thread(struct deferred *deferred, pid_t tid);
void deferred_give_up_all(struct deferred *deferred);

/* A sample that waits no longer, valid until the next call. */
bool deferred_take(struct deferred *deferred, struct record *out);
void deferred_free(struct deferred *deferred);
