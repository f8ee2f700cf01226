#include "capture/perfdata/spool.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#include "capture/perf/decode.h"
#include "capture/perfdata/encode.h"
#include "capture/perfdata/scratch.h"
#include "capture/perfdata/stream.h"
#include "capture/perfdata/writer.h"

/* Every record goes into the newest of a few segments, and the oldest segment is dropped whole.
 * All but samples also go into the history, whose start stands in for the dropped segments. */
enum { SEGMENTS = 7, PENDING_MAX = 64 << 10, RESIDENT_LIMIT = 1 << 20 };

struct log {
    int fd;
    uint64_t size; /* of whole records */
};

struct segment {
    struct log log;
    uint64_t history_before;
    u64_vec samples; /* by event */
};

struct spool {
    struct source_info info;
    struct encoder encoder;
    uint64_t log_cap;

    pthread_mutex_t lock; /* for all that follows */
    /* Once it is closed, what is pending stays in memory as its end. */
    bool is_closed;
    struct error *error; /* why, if its files failed */
    struct log history;
    VEC(struct segment) segments;
    struct buf pending, pending_history;
    u64_vec pending_samples;                  /* by event */
    u64_vec dropped_samples, refused_samples; /* by event: for the cap, and once closed */
    uint64_t samples;
    bool has_last_event; /* some sample is of it */
};

static void move_counts(u64_vec *from, u64_vec *to)
{
    for (size_t event = 0; event < from->count; event++) {
        to->items[event] += from->items[event];
        from->items[event] = 0;
    }
}

static void drop_oldest_segment(struct spool *spool)
{
    struct segment *oldest = spool->segments.items;
    move_counts(&oldest->samples, &spool->dropped_samples);
    vec_free(&oldest->samples);
    close(oldest->log.fd);
    vec_remove(&spool->segments, 0);
}

static struct error *begin_segment(struct spool *spool)
{
    struct segment segment = {.history_before = spool->history.size};
    struct error *error = scratch_open(&segment.log.fd);
    if (error)
        return error;
    if (spool->segments.count == SEGMENTS)
        drop_oldest_segment(spool);
    vec_resize(&segment.samples, spool->info.events.count);
    vec_push(&spool->segments, segment);
    return NULL;
}

struct spool *spool_new(const struct source_info *info, uint64_t cap_bytes)
{
    struct spool *spool = NEW(struct spool, .info = *info, .log_cap = cap_bytes / (SEGMENTS + 1),
                              .lock = PTHREAD_MUTEX_INITIALIZER);
    memset(&spool->info.events, 0, sizeof spool->info.events);
    vec_each (event, &info->events)
        vec_push(&spool->info.events, *event);
    encoder_init(&spool->encoder, info, false);
    vec_resize(&spool->pending_samples, info->events.count);
    vec_resize(&spool->dropped_samples, info->events.count);
    vec_resize(&spool->refused_samples, info->events.count);
    spool->error = scratch_open(&spool->history.fd) ?: begin_segment(spool);
    return spool;
}

void spool_free(struct spool *spool)
{
    if (!spool)
        return;
    while (spool->segments.count)
        drop_oldest_segment(spool);
    if (spool->history.fd >= 0)
        close(spool->history.fd);
    vec_free(&spool->segments);
    vec_free(&spool->info.events);
    encoder_free(&spool->encoder);
    error_free(spool->error);
    buf_free(&spool->pending);
    buf_free(&spool->pending_history);
    vec_free(&spool->pending_samples);
    vec_free(&spool->dropped_samples);
    vec_free(&spool->refused_samples);
    free(spool);
}

static struct error *append(struct log *log, const struct buf *records)
{
    int code = file_write_all(log->fd, records->data, records->length);
    if (code)
        return error_errno(code, "cannot write a temporary file in %s", scratch_directory());
    log->size += records->length;
    return NULL;
}

static void write_pending(struct spool *spool)
{
    spool->error = spool->error ?: append(&spool->history, &spool->pending_history) ?: append(&vec_last(&spool->segments).log, &spool->pending);
    spool->is_closed = spool->error;
    if (spool->is_closed)
        return;
    move_counts(&spool->pending_samples, &vec_last(&spool->segments).samples);
    buf_truncate(&spool->pending, 0);
    buf_truncate(&spool->pending_history, 0);
    if (vec_last(&spool->segments).log.size < spool->log_cap)
        return;
    /* Tasks and mappings are never dropped, so too many of them are the end. */
    spool->is_closed =
        (spool->history.size > spool->log_cap && spool->segments.count == SEGMENTS) ||
        (spool->error = begin_segment(spool));
}

static void add_pending(struct spool *spool, const struct record *record)
{
    size_t start = spool->pending.length;
    encode_record(&spool->encoder, record, &spool->pending);
    if (record->kind == RECORD_SAMPLE)
        spool->pending_samples.items[record->event]++;
    else if (record->kind != RECORD_THROTTLE && record->kind != RECORD_SWITCH)
        buf_add(&spool->pending_history, spool->pending.data + start,
                spool->pending.length - start);
    if (spool->pending.length >= PENDING_MAX)
        write_pending(spool);
}

void spool_add(struct spool *spool, const struct record *record)
{
    pthread_mutex_lock(&spool->lock);
    spool->samples += record->kind == RECORD_SAMPLE;
    spool->has_last_event |= record->event + 1 == spool->info.events.count;
    if (!spool->is_closed)
        add_pending(spool, record);
    else if (record->kind == RECORD_SAMPLE)
        spool->refused_samples.items[record->event]++;
    pthread_mutex_unlock(&spool->lock);
}

void spool_add_notes(struct spool *spool, note_vec *notes)
{
    pthread_mutex_lock(&spool->lock);
    const struct loss_info *cap = &loss_infos[LOSS_SPOOL_CAP],
                           *space = &loss_infos[LOSS_SPOOL_SPACE];
    if (spool->error)
        notes_add(notes, space->problem, NULL, space->advice, "later samples cannot be saved: %s",
                  spool->error->message);
    else if (spool->is_closed || vec_any(count, &spool->dropped_samples, *count))
        notes_add(notes, cap->problem, NULL, cap->advice, "%s samples cannot be saved, because %s",
                  spool->is_closed ? "later" : "the oldest", cap->reason);
    pthread_mutex_unlock(&spool->lock);
}

/* What had been spooled at one moment. Its mappings stay valid when a segment is dropped. */
struct backlog {
    VEC(struct block *) blocks;
    VEC(struct record) losses;
    size_t buffered;
    struct source_info info; /* without an event that has stayed dormant */
};

static struct error *add_to_backlog(struct backlog *backlog, int fd, uint64_t size)
{
    struct block *block;
    struct error *error = block_map_file(fd, size, RESIDENT_LIMIT, &block);
    if (!error)
        vec_push(&backlog->blocks, block);
    return error;
}

static void add_losses(struct backlog *backlog, const u64_vec *counts, enum loss loss)
{
    for (uint32_t event = 0; event < counts->count; event++)
        if (counts->items[event])
            vec_push(
                &backlog->losses,
                {.kind = RECORD_LOST, .event = event, .lost = counts->items[event], .loss = loss});
}

static struct error *take_backlog(struct spool *spool, struct backlog *backlog)
{
    backlog->info = spool->info;
    backlog->info.events.count -= spool->info.has_dormant_event && !spool->has_last_event;
    add_losses(backlog, &spool->dropped_samples, LOSS_SPOOL_CAP);
    add_losses(backlog, &spool->refused_samples, spool->error ? LOSS_SPOOL_SPACE : LOSS_SPOOL_CAP);
    struct error *error = NULL;
    if (spool->segments.count)
        error = add_to_backlog(backlog, spool->history.fd, spool->segments.items[0].history_before);
    vec_each (segment, &spool->segments)
        error = error ?: add_to_backlog(backlog, segment->log.fd, segment->log.size);
    if (spool->pending.length) {
        struct block *end = block_new_buffer(spool->pending.length, &backlog->buffered);
        memcpy(end->data, spool->pending.data, end->size);
        vec_push(&backlog->blocks, end);
    }
    return error;
}

/* The block is that `share` of the whole, and comes after the part `before`. */
static void replay(struct block *block, struct decoder *decoder, struct writer *writer,
                   struct progress *progress, double before, double share)
{
    struct stream stream = {.pipe = -1};
    stream_set_range(&stream, block, 0, block->size);
    struct record record;
    size_t done = 0;
    for (struct raw_record raw; stream_next(&stream, &raw) == STREAM_RECORD;) {
        done += raw.bytes.size;
        if (!progress_reach(progress, before + share * (double)done / (double)block->size) ||
            (decoder_decode(decoder, raw.bytes, &record) == DECODED_RECORD &&
             !writer_add(writer, &record)))
            break;
    }
    stream_free(&stream);
}

static struct error *write_backlog(const struct spool *spool, const struct backlog *backlog,
                                   const char *path, struct progress *progress)
{
    struct writer *writer;
    struct error *error = writer_open(path, &backlog->info,
                                      &(struct writer_options){.is_all_or_nothing = true}, &writer);
    if (error)
        return error;
    struct decoder *decoder = decoder_new(false);
    for (uint32_t event = 0; event < spool->encoder.events.count; event++) {
        decoder_add_event(decoder, &spool->encoder.events.items[event].attr);
        decoder_add_id(decoder, event, encoded_id(event));
    }
    vec_each (loss, &backlog->losses)
        writer_add(writer, loss);
    double all = 1, done = 0;
    vec_each (block, &backlog->blocks)
        all += (double)(*block)->size;
    vec_each (block, &backlog->blocks) {
        replay(*block, decoder, writer, progress, done / all, (double)(*block)->size / all);
        done += (double)(*block)->size;
    }
    decoder_free(decoder);
    if (progress_reach(progress, 1))
        return writer_close(writer, NULL);
    writer_discard(writer);
    return error_errno(ECANCELED, "cannot write %s", path);
}

struct error *spool_save(struct spool *spool, const char *path, struct progress *progress,
                         struct shortfall *out)
{
    struct backlog backlog = {0};
    pthread_mutex_lock(&spool->lock);
    struct error *error = take_backlog(spool, &backlog);
    *out = (struct shortfall){0};
    vec_each (loss, &backlog.losses)
        *out = (struct shortfall){out->share + (double)loss->lost / (double)spool->samples,
                                  loss->loss};
    pthread_mutex_unlock(&spool->lock);
    if (!error)
        error = write_backlog(spool, &backlog, path, progress);
    vec_each (block, &backlog.blocks)
        block_release(*block);
    vec_free(&backlog.blocks);
    vec_free(&backlog.losses);
    return error;
}
