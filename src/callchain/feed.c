#include "callchain/feed.h"

#include <stdatomic.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/thread.h"
#include "callchain/batcher.h"
#include "callchain/bursts.h"
#include "callchain/rewriter.h"
#include "callchain/waits/ledger.h"
#include "capture/target/titles.h"
#include "symbols/find/perf_cache.h"

enum {
    /* Batches start small, for a quick first screen, and double up to a size that stays in cache.
     */
    FIRST_BATCH_BYTES = 4 << 10,
    BATCH_BYTES = 256 << 10,
    RECORDING_QUEUE_BYTES = 4 * BATCH_BYTES,
    /* A live source cannot wait, so past this its samples count as lost. */
    LIVE_QUEUE_BYTES = 128 << 20,
    ATTACHMENT_BYTES = 256, /* a guess */
};

/* How long the reader waits for the queue's producer: as it goes, and for its last records. */
#define FLUSH_PATIENCE (20 * NS_PER_MS)
#define LAST_PATIENCE (10 * NS_PER_SECOND)
/* How late a live source that does not tell the time may give a record. */
#define SOURCE_DELAY_MAX (150 * NS_PER_MS)

struct feed {
    struct source *source;
    struct feed_options options;
    struct spool *spool;
    struct batcher batcher; /* these five are the reader's */
    struct rewriter rewriter;
    struct bursts bursts;
    struct ledger *ledger;  /* NULL unless the plan has elapsed time */
    struct titles *titles;  /* or NULL */
    uint64_t kept_until;    /* the newest time that has been kept */
    struct call_gate *gate; /* NULL until calls matter */
    /* The newest time in the prober's queue when the source last rested. */
    uint64_t queued_before_rest;
    const char *subject;        /* by which samples are being labelled, or NULL */
    double replaced, replacing; /* the periods of the source's samples, and of the labeller's */
    pthread_t reader;
    int wakeup;
    atomic_bool is_closing;
    atomic_size_t queued_bytes; /* changed under the lock */
    pthread_mutex_t lock;       /* for the rest */
    pthread_cond_t has_room;
    VEC(struct batch *) batches;
    size_t taken; /* from the start of those */
    bool source_has_ended;
    VEC(struct object *) sampled; /* by id; NULL for those that are in no stack */
};

static size_t batch_bytes(const struct batch *batch)
{
    return batch->samples.count * sizeof *batch->samples.items +
           batch->frames.count * sizeof *batch->frames.items +
           batch->attachments.count * ATTACHMENT_BYTES;
}

static void note_sampled_objects(struct feed *feed, const struct batch *batch)
{
    vec_each (place, &batch->locations) {
        if (place->object->id >= feed->sampled.count)
            vec_resize(&feed->sampled, place->object->id + (size_t)1);
        feed->sampled.items[place->object->id] = place->object;
    }
}

/* NULL marks the end. */
static void queue_batch(struct feed *feed, struct batch *batch)
{
    pthread_mutex_lock(&feed->lock);
    if (feed->taken == feed->batches.count)
        wakeup_signal(feed->wakeup);
    if (batch) {
        note_sampled_objects(feed, batch);
        vec_push(&feed->batches, batch);
        feed->queued_bytes += batch_bytes(batch);
    }
    feed->source_has_ended = !batch;
    while (!feed->source->info.is_live && batch && !feed->is_closing &&
           feed->queued_bytes >= RECORDING_QUEUE_BYTES)
        pthread_cond_wait(&feed->has_room, &feed->lock);
    pthread_mutex_unlock(&feed->lock);
}

static void send_batch(struct feed *feed, bool is_final)
{
    if (feed->spool)
        spool_add_notes(feed->spool, &feed->source->notes);
    if (feed->options.observer)
        observer_add_notes(feed->options.observer, &feed->source->notes);
    if (feed->options.labeller.context)
        feed->options.labeller.add_notes(feed->options.labeller.context, &feed->source->notes);
    for (struct batch *batch; (batch = batcher_take(&feed->batcher, is_final));)
        queue_batch(feed, batch);
    if (is_final)
        queue_batch(feed, NULL);
}

static bool batch_is_full(const struct batcher *batcher, size_t limit)
{
    return batch_bytes(batcher->batch) + (batcher->crew ? crew_load(batcher->crew) : 0) >= limit;
}

static void write_record(struct feed *feed, const struct record *record)
{
    if (feed->options.writer && !writer_add(feed->options.writer, record))
        feed->source->ops->stop(feed->source);
}

static void write_table_mmaps(struct feed *feed, const struct record *record,
                              const struct mapping *mapping)
{
    AUTO_FREE record_vec tables = {0};
    rewriter_table_mmaps(record, mapping, &tables);
    vec_each (table, &tables)
        write_record(feed, table);
}

static void keep_record(struct feed *feed, const struct record *record,
                        const struct mapping *mapping)
{
    if (record->kind == RECORD_SAMPLE && feed->options.raw_stacks)
        record = rewriter_raw_sample(&feed->rewriter, record, &feed->options.plan->info);
    else if (record->kind == RECORD_SAMPLE)
        record = rewriter_sample(&feed->rewriter, record, feed->batcher.unwinder);
    else if (record->kind == RECORD_MMAP)
        record = rewriter_mmap(&feed->rewriter, record, mapping);
    if (feed->spool)
        spool_add(feed->spool, record);
    write_record(feed, record);
    if (mapping && feed->options.raw_stacks && !object_is_kernel(mapping->object))
        write_table_mmaps(feed, record, mapping);
}

/* The record's event has the plan's number, or is a watch's. */
static void take_record(struct feed *feed, const struct record *record,
                        const struct perf_event_attr *attr, bool is_kept)
{
    struct record loss;
    if (record->kind == RECORD_SAMPLE && feed->queued_bytes > LIVE_QUEUE_BYTES) {
        record_drop(record);
        loss = *record;
        loss.kind = RECORD_LOST;
        loss.lost = 1;
        loss.loss = LOSS_UNREAD;
        record = &loss;
    }
    const struct mapping *mapping = batcher_add(&feed->batcher, record, attr);
    if (is_kept && (feed->spool || feed->options.writer)) {
        feed->kept_until = MAX(feed->kept_until, record->time);
        keep_record(feed, record, mapping);
    }
}

static void take_title(void *context, pid_t pid, const char *line)
{
    struct feed *feed = context;
    take_record(feed,
                &(struct record){.kind = RECORD_COMMAND_LINE,
                                 .time = feed->kept_until,
                                 .pid = pid,
                                 .tid = pid,
                                 .cpu = -1,
                                 .command_line = line},
                NULL, true);
}

/* A live source's time has a value exactly while there is a subject. In a recording, each subject
 * begins a batch. */
static void take_with_subject(struct feed *feed, const struct record *record,
                              const struct perf_event_attr *attr)
{
    if (record->kind != RECORD_SAMPLE || !record->sample.details)
        return take_record(feed, record, attr, true);
    if (feed->options.labeller.is_awaited)
        return;
    if (!feed->options.labeller.context) {
        const char *subject = record->sample.details->subject;
        if (subject && subject != feed->subject)
            send_batch(feed, false);
        feed->subject = subject ?: feed->subject;
        return take_record(feed, record, attr, true);
    }
    struct record copy = *record;
    struct sample_details details = *record->sample.details;
    label_value *value = &details.labels.of[LABEL_VALUE];
    *value = feed->subject ? *value ?: value_mark(MARK_UNREADABLE) : 0;
    details.subject = feed->subject;
    copy.sample.details = &details;
    take_record(feed, &copy, attr, true);
}

static void take_from_gate(void *context, const struct record *record,
                           const struct perf_event_attr *attr)
{
    take_with_subject(context, record, attr);
}

static struct call_gate *open_gate(struct feed *feed)
{
    return feed->gate =
               feed->gate
                   ?: call_gate_new(feed->options.within, &feed->batcher, take_from_gate, feed);
}

/* For all but the prober's records. */
static void offer_record(struct feed *feed, const struct record *record,
                         const struct perf_event_attr *attr)
{
    if (feed->gate)
        call_gate_take(feed->gate, record, attr);
    else
        take_with_subject(feed, record, attr);
}

static void take_from_ledger(void *context, const struct record *record)
{
    struct feed *feed = context;
    offer_record(feed, record, &feed->options.plan->info.events.items[record->event].attr);
}

static void take_from_source(struct feed *feed, struct record *record)
{
    if (record->kind == RECORD_SAMPLE && bursts_cover(&feed->bursts, record->time))
        return;
    if (record->event & ADDED_EVENT) {
        record->event &= ~ADDED_EVENT;
        take_record(feed, record, &feed->source->info.events.items[0].attr, false);
        return;
    }
    if (feed->ledger)
        ledger_add(feed->ledger, record);
    const struct perf_event_attr *attr = &feed->source->info.events.items[record->event].attr;
    uint32_t number = feed->options.plan->of_source.items[record->event].number;
    record->event = number == NO_EVENT ? 0 : number;
    if (record->kind == RECORD_SAMPLE ? number != NO_EVENT && !record->sample.was_queued
                                      : number != NO_EVENT || record->kind != RECORD_COVERAGE)
        offer_record(feed, record, attr);
    if (feed->titles)
        titles_follow(feed->titles, record);
}

static bool is_replaced(struct feed *feed, const struct record *record)
{
    const struct feed_labeller *labeller = &feed->options.labeller;
    if (!labeller->context || !(feed->subject || labeller->is_awaited) ||
        record->kind != RECORD_SAMPLE || record->event != source_time_event(&feed->source->info))
        return false;
    feed->replaced += (double)record->sample.period;
    return true;
}

/* The labeller measures nanoseconds. Where the event counts cycles, the samples that it replaces
 * tell how many of those there are to one. */
static void take_from_labeller(struct feed *feed, const struct queued_record *queued)
{
    struct record record = queued->record;
    if (record.kind == RECORD_SUBJECT) {
        if (feed->ledger)
            ledger_settle(feed->ledger);
        send_batch(feed, false);
        feed->subject = feed->batcher.batch->subject = record.subject;
        feed->batcher.batch->begins_subject = true;
        feed->options.labeller.is_awaited = false;
        send_batch(feed, false);
        return;
    }
    feed->replacing += (double)record.sample.period;
    if (!event_is_clock(queued->attr))
        record.sample.period =
            (uint64_t)((double)record.sample.period * feed->replaced / feed->replacing);
    if (record.sample.period)
        take_from_source(feed, &record);
}

static void take_from_queue(struct feed *feed, enum producer producer,
                            const struct queued_record *queued)
{
    const struct record *record = &queued->record;
    if (record->kind == RECORD_CALL)
        call_gate_hear(open_gate(feed), record);
    else if (record->kind == RECORD_BURST)
        bursts_add(&feed->bursts, record->burst);
    else if (producer == PRODUCER_LABELLER)
        take_from_labeller(feed, queued);
    else if (feed->subject && record->kind == RECORD_SAMPLE && record->sample.was_queued)
        record_drop(record); /* it has no value, so ready time goes by the other samples */
    else if (record->kind == RECORD_SAMPLE && producer == PRODUCER_OBSERVER)
        ledger_add_observation(feed->ledger, record, queued->attr);
    else
        take_record(feed, record, queued->attr, producer != PRODUCER_PROBER);
    if (feed->titles && producer == PRODUCER_OBSERVER && record->kind != RECORD_SAMPLE)
        titles_follow(feed->titles, record);
}

/* Takes the queue's records that come before what the source has just given. A queued sample must
 * not see a later exec or exit, so before those the producer is asked for all that it has. */
static void merge_queue(struct feed *feed, enum producer producer, enum source_status status,
                        const struct record *record)
{
    struct record_queue *queue = feed->options.queues[producer];
    uint64_t until = status == SOURCE_END ? UINT64_MAX : record->time;
    bool needs_calls = feed->gate && producer == PRODUCER_PROBER;
    if (status != SOURCE_RECORD || record->kind != RECORD_SAMPLE || needs_calls)
        record_queue_flush(queue, until ?: UINT64_MAX,
                           status == SOURCE_END ? LAST_PATIENCE : FLUSH_PATIENCE);
    if (status == SOURCE_IDLE && producer != PRODUCER_PROBER) {
        until = MAX(until, clock_now() - SOURCE_DELAY_MAX);
    } else if (status == SOURCE_IDLE) {
        until = MAX(until, feed->queued_before_rest);
        feed->queued_before_rest = record_queue_newest(queue);
    }
    for (const struct queued_record *queued; (queued = record_queue_next(queue, until));)
        take_from_queue(feed, producer, queued);
}

static void pass_on(struct feed *feed)
{
    if (feed->titles)
        titles_sweep(feed->titles);
    if (feed->options.writer && !writer_flush(feed->options.writer))
        feed->source->ops->stop(feed->source);
    send_batch(feed, false);
}

static void *read_source(void *argument)
{
    struct feed *feed = argument;
    size_t batch_limit = FIRST_BATCH_BYTES;
    struct record record;
    for (enum source_status status = SOURCE_IDLE; status != SOURCE_END && !feed->is_closing;) {
        record.time = 0;
        status = feed->source->ops->next(feed->source, &record);
        if (status == SOURCE_END)
            observer_stop(feed->options.observer);
        if (status == SOURCE_END && feed->options.labeller.context)
            feed->options.labeller.finish(feed->options.labeller.context);
        for (enum producer producer = 0; producer < PRODUCER_COUNT; producer++)
            if (feed->options.queues[producer])
                merge_queue(feed, producer, status, &record);
        if (status == SOURCE_IDLE)
            pass_on(feed);
        if (status != SOURCE_RECORD || is_replaced(feed, &record))
            continue;
        take_from_source(feed, &record);
        if (batch_is_full(&feed->batcher, batch_limit)) {
            send_batch(feed, false);
            batch_limit = MIN(2 * batch_limit, BATCH_BYTES);
        }
    }
    if (feed->ledger)
        ledger_close(feed->ledger, &feed->source->notes);
    if (feed->gate)
        call_gate_close(feed->gate);
    send_batch(feed, true);
    return NULL;
}

struct feed *feed_start(struct source *source, struct object_store *objects,
                        const struct feed_options *options)
{
    struct feed *feed = xcalloc(1, sizeof *feed);
    feed->source = source;
    feed->options = *options;
    if (options->spool) {
        struct source_info info = rewriter_info(&options->plan->info, false);
        feed->spool = spool_new(&info, SPOOL_DEFAULT_CAP);
        vec_free(&info.events);
    }
    feed->wakeup = wakeup_open();
    pthread_mutex_init(&feed->lock, NULL);
    pthread_cond_init(&feed->has_room, NULL);
    batcher_init(&feed->batcher, source, objects);
    if (event_plan_derives(options->plan))
        feed->ledger = ledger_new(&(struct ledger_options){
            options->plan, &feed->batcher, options->observer, take_from_ledger, feed});
    if (options->reads_titles)
        feed->titles = titles_new(take_title, feed);
    if (!source->info.is_live && !feed->ledger && !feed->spool && !options->writer)
        batcher_use_crew(&feed->batcher, options->omits_repeats);
    if (options->within.drops_others)
        open_gate(feed);
    feed->reader = thread_start("reader", read_source, feed);
    return feed;
}

void feed_free(struct feed *feed)
{
    if (!feed)
        return;
    pthread_mutex_lock(&feed->lock);
    feed->is_closing = true;
    pthread_cond_signal(&feed->has_room);
    pthread_mutex_unlock(&feed->lock);
    feed->source->ops->stop(feed->source);
    pthread_join(feed->reader, NULL);
    for (size_t i = feed->taken; i < feed->batches.count; i++)
        batch_free(feed->batches.items[i]);
    vec_free(&feed->batches);
    vec_free(&feed->sampled);
    ledger_free(feed->ledger);
    titles_free(feed->titles);
    batcher_free(&feed->batcher);
    rewriter_free(&feed->rewriter);
    if (feed->spool)
        spool_free(feed->spool);
    pthread_cond_destroy(&feed->has_room);
    pthread_mutex_destroy(&feed->lock);
    close(feed->wakeup);
    free(feed);
}

void feed_wake_dormant(struct feed *feed)
{
    ledger_wake_dormant(feed->ledger);
}

int feed_fd(const struct feed *feed)
{
    return feed->wakeup;
}

struct batch *feed_take(struct feed *feed)
{
    struct batch *batch = NULL;
    pthread_mutex_lock(&feed->lock);
    if (feed->taken < feed->batches.count) {
        batch = feed->batches.items[feed->taken++];
        feed->queued_bytes -= batch_bytes(batch);
        if (feed->queued_bytes <= RECORDING_QUEUE_BYTES / 2) /* so that it is woken less often */
            pthread_cond_signal(&feed->has_room);
    }
    if (batch && feed->taken == feed->batches.count) {
        feed->taken = feed->batches.count = 0;
        if (!feed->source_has_ended)
            wakeup_clear(feed->wakeup);
    }
    pthread_mutex_unlock(&feed->lock);
    return batch;
}

bool feed_has_ended(struct feed *feed)
{
    pthread_mutex_lock(&feed->lock);
    bool has_ended = feed->source_has_ended && feed->taken == feed->batches.count;
    pthread_mutex_unlock(&feed->lock);
    return has_ended;
}

struct error *feed_keep_binaries(struct feed *feed)
{
    AUTO_FREE VEC(struct object *) objects = {0};
    pthread_mutex_lock(&feed->lock);
    vec_each (object, &feed->sampled)
        if (*object)
            vec_push(&objects, *object);
    pthread_mutex_unlock(&feed->lock);
    struct error *first = NULL;
    vec_each (object, &objects) {
        struct error *error = perf_cache_keep(*object);
        if (first)
            error_free(error);
        first = first ?: error;
    }
    return first;
}

struct error *feed_save_samples(struct feed *feed, const char *path, struct progress *progress,
                                struct shortfall *out)
{
    if (!feed->spool)
        return error_new("only a live target can be saved as a recording; copy the file instead");
    return spool_save(feed->spool, path, progress, out);
}

struct error *feed_open_writer(const char *path, const struct source_info *info,
                               const struct writer_options *options, struct writer **out)
{
    struct source_info written = rewriter_info(info, options->raw_stacks);
    struct error *error = writer_open(path, &written, options, out);
    vec_free(&written.events);
    return error;
}
