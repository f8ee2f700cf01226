#include "capture/record_queue.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/thread.h"
#include "base/vec.h"

enum { QUEUE_BYTES_MAX = 64 << 20 };

struct queue_entry {
    struct queued_record queued;
    STAILQ_ENTRY(queue_entry) link;
    struct sample_details details;
    size_t size;
    uint8_t copies[];
};

struct record_queue {
    int wakeup;
    struct queue_entry *lent; /* the reader's */
    atomic_size_t bytes;
    _Atomic uint64_t newest;
    pthread_mutex_t lock; /* over the rest */
    pthread_cond_t advanced;
    STAILQ_HEAD(, queue_entry) entries;
    uint64_t complete_until;
};

struct record_queue *record_queue_new(void)
{
    struct record_queue *queue = xmalloc(sizeof *queue);
    *queue = (struct record_queue){.wakeup = wakeup_open(),
                                   .lock = PTHREAD_MUTEX_INITIALIZER,
                                   .advanced = PTHREAD_COND_INITIALIZER,
                                   .entries = STAILQ_HEAD_INITIALIZER(queue->entries),
                                   .complete_until = UINT64_MAX};
    return queue;
}

void record_queue_free(struct record_queue *queue)
{
    for (const struct queued_record *left; (left = record_queue_next(queue, UINT64_MAX));)
        record_drop(&left->record);
    close(queue->wakeup);
    free(queue);
}

static void keep_copy(const uint8_t **data, size_t size, uint8_t **room)
{
    *data = size ? memcpy(*room, *data, size) : NULL;
    *room += size;
}

static struct queue_entry *copy_record(const struct record *record)
{
    bool is_sample = record->kind == RECORD_SAMPLE;
    const struct sample_record *from = &record->sample;
    size_t size = is_sample ? 8 * (from->chain.count + from->regs.count) + from->stack.size : 0;
    struct queue_entry *entry = xmalloc(sizeof *entry + size);
    *entry = (struct queue_entry){.queued.record = *record, .size = sizeof *entry + size};
    struct sample_record *sample = &entry->queued.record.sample;
    uint8_t *room = entry->copies;
    if (is_sample) {
        keep_copy(&sample->chain.data, 8 * sample->chain.count, &room);
        keep_copy(&sample->regs.data, 8 * sample->regs.count, &room);
        keep_copy(&sample->stack.data, sample->stack.size, &room);
        sample->branches.count = sample->raw.size = 0;
        if (from->details) {
            entry->details = (struct sample_details){.labels = from->details->labels,
                                                     .span = from->details->span};
            sample->details = &entry->details;
        }
    }
    return entry;
}

bool record_queue_push(struct record_queue *queue, const struct record *record,
                       const struct perf_event_attr *attr)
{
    if (record->kind == RECORD_SAMPLE && queue->bytes > QUEUE_BYTES_MAX) {
        record_drop(record);
        return false;
    }
    struct queue_entry *entry = copy_record(record);
    entry->queued.attr = attr;
    pthread_mutex_lock(&queue->lock);
    queue->bytes += entry->size;
    queue->newest = MAX(queue->newest, record->time);
    if (record->kind == RECORD_BURST)
        STAILQ_INSERT_HEAD(&queue->entries, entry, link);
    else
        STAILQ_INSERT_TAIL(&queue->entries, entry, link);
    pthread_mutex_unlock(&queue->lock);
    return true;
}

void record_queue_advance(struct record_queue *queue, uint64_t time)
{
    pthread_mutex_lock(&queue->lock);
    queue->complete_until = time;
    pthread_cond_signal(&queue->advanced);
    pthread_mutex_unlock(&queue->lock);
}

int record_queue_fd(const struct record_queue *queue)
{
    return queue->wakeup;
}

void record_queue_flush(struct record_queue *queue, uint64_t time, uint64_t patience)
{
    /* A time namespace can put a record's time ahead of our clock. */
    uint64_t now = clock_now(), wanted = MIN(time, now), end = now + patience;
    struct timespec deadline = {(time_t)(end / NS_PER_SECOND), (long)(end % NS_PER_SECOND)};
    pthread_mutex_lock(&queue->lock);
    for (int failure = 0; queue->complete_until < wanted && !failure;) {
        wakeup_signal(queue->wakeup);
        failure =
            pthread_cond_clockwait(&queue->advanced, &queue->lock, CLOCK_MONOTONIC, &deadline);
    }
    pthread_mutex_unlock(&queue->lock);
}

const struct queued_record *record_queue_next(struct record_queue *queue, uint64_t time)
{
    free(queue->lent);
    queue->lent = NULL;
    if (!queue->bytes)
        return NULL;
    pthread_mutex_lock(&queue->lock);
    if (STAILQ_FIRST(&queue->entries)->queued.record.time <= time) {
        queue->lent = STAILQ_FIRST(&queue->entries);
        STAILQ_REMOVE_HEAD(&queue->entries, link);
        queue->bytes -= queue->lent->size;
    }
    pthread_mutex_unlock(&queue->lock);
    return queue->lent ? &queue->lent->queued : NULL;
}

uint64_t record_queue_newest(const struct record_queue *queue)
{
    return queue->newest;
}
