/* The reader thread: drains a source and some queues, follows their processes, unwinds their
 * samples and hands them over as batches. The functions here belong to the thread that started the
 * feed. */
#pragma once

#include "callchain/batch.h"
#include "callchain/call_gate.h"
#include "capture/perfdata/spool.h"
#include "capture/perfdata/writer.h"
#include "capture/record_queue.h"
#include "capture/waits/event_plan.h"
#include "capture/waits/observer.h"

/* Who has a queue. The prober's records are neither spooled nor written. */
enum producer { PRODUCER_PROBER, PRODUCER_LABELLER, PRODUCER_OBSERVER, PRODUCER_COUNT };

/* From a RECORD_SUBJECT on, the samples in the labeller's queue take the place of the source's
 * samples of time. The reader calls these. */
struct feed_labeller {
    void *context;
    bool is_awaited; /* the source's samples of time do not count before that either */
    void (*finish)(void *context); /* returns once all has been pushed */
    void (*add_notes)(void *context, note_vec *notes);
};

struct feed_options {
    const struct event_plan *plan; /* of the source's events, which batches are numbered by */
    /* Keep the source's records, unwound, in a capped unlinked file for feed_save(). */
    bool spool;
    /* Gets every record, and belongs to the reader thread until the feed is freed. A failed write
     * stops the source. Open it with feed_open_writer(). */
    struct writer *writer;
    bool raw_stacks;    /* as in the writer's options */
    bool omits_repeats; /* a recording's batches may have `repeats` */
    /* For a live source; any may be NULL. */
    struct record_queue *queues[PRODUCER_COUNT];
    struct observer *observer;
    bool reads_titles; /* see capture/target/titles.h */
    struct feed_labeller labeller;
    struct call_gate_options within;
};

struct feed;

/* As writer_open(), for the records that a feed whose plan has this `info` will write. */
MUST_CHECK struct error *feed_open_writer(const char *path, const struct source_info *info,
                                          const struct writer_options *options,
                                          struct writer **out);

/* All that it is given must outlive the feed, which is the source's reading thread.
 */
struct feed *feed_start(struct source *source, struct object_store *objects,
                        const struct feed_options *options);
/* Stops the source, waits for the thread, and drops the batches that were not taken. */
void feed_free(struct feed *feed);

/* From now on it gives the dormant event of its plan. */
void feed_wake_dormant(struct feed *feed);

/* Readable while a batch waits, and once the feed has ended. */
int feed_fd(const struct feed *feed);
/* The oldest batch, now the caller's, or NULL. Does not block. A recording is read only a little
 * ahead of the taker; a live source never waits for it. */
struct batch *feed_take(struct feed *feed);
/* The source has ended and every batch has been taken. The source's error can now be read. */
bool feed_has_ended(struct feed *feed);

/* Writes what has been spooled as a perf.data file. Blocks; any thread. */
MUST_CHECK struct error *feed_save_samples(struct feed *feed, const char *path,
                                           struct progress *progress, struct shortfall *out);
/* Keeps the binaries of the stacks so far in perf's cache, where a recording finds them after a
 * rebuild. Tries them all, and returns the first failure. Blocks; any thread. */
MUST_CHECK struct error *feed_keep_binaries(struct feed *feed);
