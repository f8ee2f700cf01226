/* Gathers a source's records into batches. One thread at a time. */
#pragma once

#include "callchain/crew.h"

MAP_DEFINE(context_numbers, struct context, uint32_t);

/* The fields are for reading. */
struct batcher {
    struct source *source;
    struct processes *processes;
    struct location_cache *cache;
    struct unwinder *unwinder;
    struct crew *crew;   /* NULL if each sample is unwound as it is added */
    struct batch *batch; /* the one being filled */
    struct context_numbers contexts;
    struct context last_context;
    uint32_t last_context_number, context_count;
    struct index_map wakings; /* by a hash of their name and stack */
    struct labels running;    /* what holds for a sample without details */
    note_vec notes;           /* all that have been found */
    size_t notes_sent;        /* how many of those have gone out in batches */
    size_t source_notes;      /* how many of the source's are among them */
};

/* The source and the store are borrowed. */
void batcher_init(struct batcher *batcher, struct source *source, struct object_store *objects);
void batcher_free(struct batcher *batcher);
/* Before the first record. Samples are then unwound later and on other threads, so nobody else may
 * use the unwinder. See crew_new(). */
void batcher_use_crew(struct batcher *batcher, bool omits_repeats);

/* `attr` is how a sample was taken, or NULL if its event says so. The batch takes its
 * attachment. Returns what processes_apply() does. */
const struct mapping *batcher_add(struct batcher *batcher, const struct record *record,
                                  const struct perf_event_attr *attr);
/* What has been gathered, now the caller's; NULL if that is nothing. With a crew, batches come some
 * calls later, so call it until it gives NULL. */
struct batch *batcher_take(struct batcher *batcher, bool is_final);
