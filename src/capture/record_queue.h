/* Records from a producer with a thread of its own, such as the prober, on their way to the reader,
 * which merges them into its source's by time. Neither side waits for the other for long. */
#pragma once

#include "capture/record.h"

struct queued_record {
    struct record record;               /* with copies of its chain, registers, stack and labels */
    const struct perf_event_attr *attr; /* how a sample was taken; it outlives the queue */
};

struct record_queue;

struct record_queue *record_queue_new(void);
void record_queue_free(struct record_queue *queue);

/* The producer's side. */

/* Records come in time order, but bursts may come late, and overtake the rest. A path or a name
 * must be interned. Returns false, with the attachment freed, if the reader is too far behind. */
bool record_queue_push(struct record_queue *queue, const struct record *record,
                       const struct perf_event_attr *attr);
/* Everything before `time` has been pushed. At first, and while nothing can come, it is UINT64_MAX.
 */
void record_queue_advance(struct record_queue *queue, uint64_t time);
/* A wakeup that asks for that call. The producer clears it. */
int record_queue_fd(const struct record_queue *queue);

/* The reader's side. */

/* Has the producer push all that it has, unless it is past `time`. Waits at most `patience`. */
void record_queue_flush(struct record_queue *queue, uint64_t time, uint64_t patience);
/* The next record up to `time`, valid until the next call; or NULL. */
const struct queued_record *record_queue_next(struct record_queue *queue, uint64_t time);
/* The time of the newest record that has been pushed. */
uint64_t record_queue_newest(const struct record_queue *queue);
