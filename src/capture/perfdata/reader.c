#include "capture/perfdata/reader.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/thread.h"
#include "capture/perfdata/damage.h"
#include "capture/perfdata/deferred.h"
#include "capture/perfdata/header.h"
#include "capture/perfdata/input.h"
#include "capture/perfdata/off_cpu.h"
#include "capture/perfdata/order.h"

enum {
    SLICE_BYTES = 256 << 10, /* read between two looks at what can be passed on */
    /* Past either of these the oldest records go on, though older ones may still come. */
    BUFFERED_MAX = 256 << 20,
    RUNS_MAX = 1 << 20,
    /* With stack copies, mapping the file costs as much as unwinding it. */
    KEPT_BEHIND_COPIES = 8 << 20,
};

/* One file or pipe of the recording. */
struct part {
    const char *name;
    struct stream stream;
    bool has_ended;
    /* It holds one CPU's records, which are nearly in order and need no marks between rounds. */
    bool is_one_buffer;
    uint64_t newest, newest_before_round;
    uint64_t safe_time; /* nothing older than this is still to come from it */
};

struct reader {
    struct source source;
    struct perfdata_input input;
    struct header header;
    struct data_section data;
    VEC(struct part) parts;
    struct order order;
    struct deferred deferred;
    uint32_t off_cpu_event; /* plus one */
    struct sample_details off_cpu_details;

    bool is_open;       /* the events are fixed */
    bool is_past_setup; /* a record has come that follows all news of the events */
    bool is_in_group, said_idle, has_ended, is_crowded;
    uint64_t safe_time;   /* of all parts */
    uint64_t forced_time; /* of the last record that went on early, for lack of room */
    size_t buffered;
    struct omissions omissions;

    int stop_fd;
    atomic_bool is_stopped;
    _Atomic uint64_t bytes_done;
    uint64_t bytes_total;
};

/* A CPU's buffer may be written just before another's older records arrive, so what a round makes
 * safe is only the time that had been reached before the last one. */
static void finish_round(struct part *part)
{
    part->safe_time = part->newest_before_round;
    part->newest_before_round = part->newest;
}

static void read_own_record(struct reader *reader, struct part *part, const struct raw_record *raw)
{
    if (raw->type == TYPE_FINISHED_ROUND)
        finish_round(part);
    reader->omissions.has_aux_trace |= raw->type == TYPE_AUXTRACE;
    reader->is_past_setup |= raw->type == TYPE_FINISHED_ROUND || raw->type == TYPE_FINISHED_INIT;
    if (reader->source.error || (reader->is_open && raw->type != TYPE_BUILD_ID))
        return;
    reader->source.error = header_read_record(&reader->header, raw);
    if (reader->header.events.count)
        reader->order.ignores_time = !reader->header.events.items[0].attr.sample_id_all;
}

/* Queues some more of a part. Returns false if it has nothing for now. */
static bool read_slice(struct reader *reader, struct part *part)
{
    size_t size = 0;
    for (struct raw_record raw; size < SLICE_BYTES; size += raw.bytes.size) {
        enum stream_status status = stream_next(&part->stream, &raw);
        if (status == STREAM_WAIT)
            return size > 0;
        if (status == STREAM_END) {
            part->has_ended = true;
            damage_note_stream(&reader->source.notes, part->name, &part->stream, &reader->data);
            stream_free(&part->stream);
            break;
        }
        if (raw.type >= TYPE_ATTR) {
            read_own_record(reader, part, &raw);
        } else {
            uint64_t time = order_add(&reader->order, &raw);
            part->newest = MAX(part->newest, time);
            reader->omissions.is_misordered |= time && time < reader->forced_time;
            reader->is_past_setup |= raw.type == PERF_RECORD_SAMPLE;
        }
    }
    if (part->is_one_buffer)
        finish_round(part);
    return true;
}

/* The part that holds the others back; NULL once they have all ended. */
static struct part *slowest_part(struct reader *reader)
{
    struct part *slowest = NULL;
    vec_each (part, &reader->parts)
        if (!part->has_ended && (!slowest || part->safe_time < slowest->safe_time))
            slowest = part;
    return slowest;
}

static bool is_crowded(const struct reader *reader)
{
    /* Every part needs a few buffers just to be read. */
    return reader->buffered > BUFFERED_MAX + reader->parts.count * 4 * SLICE_BYTES ||
           reader->order.heap.count > RUNS_MAX;
}

static void take_stock(struct reader *reader)
{
    const struct part *slowest = slowest_part(reader);
    reader->safe_time = slowest ? slowest->safe_time : UINT64_MAX;
    reader->is_crowded = is_crowded(reader);
    reader->omissions.was_short_of_buffers |= reader->buffered > BUFFERED_MAX;
    uint64_t done = 0;
    vec_each (part, &reader->parts)
        done += part->stream.position;
    reader->bytes_done = reader->bytes_total ? MIN(done, reader->bytes_total) : done;
}

/* Returns false on a timeout or a signal. A timeout of -1 is none. */
static bool wait_for_pipe(const struct reader *reader, int timeout_ms)
{
    struct pollfd fds[] = {{reader->input.pipe, POLLIN, 0}, {reader->stop_fd, POLLIN, 0}};
    return poll(fds, COUNT_OF(fds), timeout_ms) > 0;
}

/* Returns whether the record is to be passed on now. */
static inline bool admit(struct reader *reader, struct record *record)
{
    if (record->kind == RECORD_SAMPLE) {
        if (!sample_is_deferred(&record->sample))
            return true;
        deferred_hold(&reader->deferred, record);
        return false;
    }
    if (record->kind == RECORD_MMAP)
        build_ids_apply(&reader->header.build_ids, record);
    if (record->kind == RECORD_EXIT)
        deferred_give_up_thread(&reader->deferred, record->tid);
    return true;
}

static inline bool decode(struct reader *reader, const struct raw_record *raw, struct record *out)
{
    struct decoder *decoder = reader->header.decoder;
    if (raw->type == TYPE_CALLCHAIN_DEFERRED) {
        struct deferred_chain chain;
        if (decoder_decode_deferred(decoder, raw->bytes, &chain))
            deferred_complete(&reader->deferred, &chain);
        else
            reader->omissions.damaged_records++;
        return false;
    }
    enum decoded decoded = decoder_decode(decoder, raw->bytes, out);
    if (decoded == DECODED_RECORD && out->event + 1 == reader->off_cpu_event &&
        out->kind == RECORD_SAMPLE && !off_cpu_mend(out, &reader->off_cpu_details))
        decoded = DECODED_DAMAGED;
    reader->omissions.damaged_records += decoded == DECODED_DAMAGED;
    if (decoded != DECODED_RECORD)
        return false;
    if (out->kind == RECORD_SAMPLE)
        out->sample.is_lasting = raw->block->map.data && !reader->input.swap;
    reader->is_in_group =
        reader->source.info.events.items[out->event].attr.read_format & PERF_FORMAT_GROUP;
    return admit(reader, out);
}

/* The next record among those that have been read, if its turn has come. */
static bool take_record(struct reader *reader, struct record *out)
{
    for (;;) {
        while (reader->is_in_group) {
            reader->is_in_group = decoder_next_member(reader->header.decoder, out);
            if (reader->is_in_group && admit(reader, out))
                return true;
        }
        if (reader->deferred.ready.count)
            return deferred_take(&reader->deferred, out);
        reader->is_crowded = reader->is_crowded && is_crowded(reader);
        struct raw_record raw;
        if (!order_take(&reader->order, reader->is_crowded ? UINT64_MAX : reader->safe_time, &raw))
            return false;
        if (reader->is_crowded)
            reader->forced_time = decoder_time(reader->header.decoder, raw.bytes);
        if (decode(reader, &raw, out))
            return true;
    }
}

static enum source_status reader_next(struct source *source, struct record *out)
{
    struct reader *reader = (struct reader *)source;
    for (;;) {
        /* What a pipe has brought cannot be had again, so that is passed on even after a stop. */
        bool is_stopped = atomic_load_explicit(&reader->is_stopped, memory_order_relaxed);
        if (is_stopped && reader->input.pipe < 0)
            return SOURCE_END;
        if (take_record(reader, out))
            return SOURCE_RECORD;
        if (reader->has_ended)
            return SOURCE_END;

        struct part *part = is_stopped ? NULL : slowest_part(reader);
        if (!part && reader->safe_time != UINT64_MAX) {
            reader->safe_time = UINT64_MAX;
        } else if (!part) {
            deferred_give_up_all(&reader->deferred);
            damage_note_omissions(&source->notes, &reader->input, &reader->header,
                                  &reader->omissions);
            reader->has_ended = true;
        } else if (read_slice(reader, part)) {
            take_stock(reader);
            reader->said_idle = false;
        } else if (!reader->said_idle || !wait_for_pipe(reader, (int)(TICK_NS / NS_PER_MS))) {
            reader->said_idle = true;
            return SOURCE_IDLE;
        }
    }
}

static void reader_stop(struct source *source)
{
    struct reader *reader = (struct reader *)source;
    reader->is_stopped = true;
    wakeup_signal(reader->stop_fd);
}

static struct source_progress reader_progress(struct source *source)
{
    struct reader *reader = (struct reader *)source;
    return (struct source_progress){.bytes_done = reader->bytes_done,
                                    .bytes_total = reader->bytes_total};
}

static void reader_close(struct source *source)
{
    struct reader *reader = (struct reader *)source;
    deferred_free(&reader->deferred);
    order_free(&reader->order);
    vec_each (part, &reader->parts)
        stream_free(&part->stream);
    vec_free(&reader->parts);
    header_free(&reader->header);
    input_close(&reader->input);
    close(reader->stop_fd);
    source_free_fields(source);
    free(reader);
}

static const struct source_ops reader_ops = {
    .next = reader_next, .stop = reader_stop, .progress = reader_progress, .close = reader_close};

static struct part *add_part(struct reader *reader, const char *name)
{
    struct stream stream = {.swap = reader->input.swap,
                            .buffered = &reader->buffered,
                            .pipe = reader->input.pipe,
                            .position = PIPE_HEADER_SIZE};
    bool is_one_buffer = reader->parts.count > 0;
    return vec_push(&reader->parts,
                    (struct part){.name = name, .stream = stream, .is_one_buffer = is_one_buffer});
}

static struct error *add_files(struct reader *reader)
{
    const struct perfdata_input *input = &reader->input;
    const struct block *first = input->files.items[0].block;
    reader->data = (struct data_section){.start = PIPE_HEADER_SIZE, .end = first->size};
    if (!input->is_pipe_mode) {
        struct error *error = header_read_file(
            &reader->header, (struct bytes){first->data, first->size}, &reader->data);
        if (error)
            return error;
    }
    damage_note_file(&reader->source.notes, input, &reader->header, &reader->data);
    vec_each (file, &input->files) {
        bool is_first = file->block == first;
        size_t end = is_first ? reader->data.end : file->block->size;
        stream_set_range(&add_part(reader, file->name)->stream, file->block,
                         is_first ? reader->data.start : 0, end);
        reader->bytes_total += end;
    }
    return NULL;
}

/* A pipe tells of its events in records, and may name them as late as just before the samples. */
static struct error *read_setup(struct reader *reader)
{
    struct part *part = reader->parts.items;
    while (!reader->is_past_setup && !part->has_ended && !reader->source.error &&
           !is_crowded(reader)) {
        if (read_slice(reader, part))
            continue;
        bool can_do_without = reader->header.events.count && reader->order.queued_bytes;
        if (!wait_for_pipe(reader, can_do_without ? (int)(TICK_NS / NS_PER_MS) : -1)) {
            if (!can_do_without)
                return error_errno(errno, "stopped waiting for its events");
            break;
        }
    }
    struct error *error = reader->source.error;
    reader->source.error = NULL;
    return error;
}

static struct error *read_header(struct reader *reader)
{
    struct header *header = &reader->header;
    header_init(header, reader->input.swap);
    reader->order = (struct order){.decoder = header->decoder, .swap = header->swap};
    struct error *error = NULL;
    if (reader->input.files.count)
        error = add_files(reader);
    else
        add_part(reader, reader->input.name);
    if (!error && reader->input.is_pipe_mode)
        error = read_setup(reader);
    if (!error && !header->events.count)
        error = error_new("it has no events, so its recorder failed to start or it is cut short; "
                          "record it again");
    if (error)
        return error_wrap(error, "cannot read %s", reader->input.name);
    reader->order.ignores_time = !header->events.items[0].attr.sample_id_all;
    header_finish(header, &reader->source.info);
    vec_each (event, &reader->source.info.events) {
        if (event->attr.sample_type & PERF_SAMPLE_STACK_USER && reader->input.files.count == 1)
            reader->input.files.items[0].block->kept_behind = KEPT_BEHIND_COPIES;
        if (event_is_perf_off_cpu(event)) {
            event->attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
            reader->off_cpu_event = (uint32_t)(event - reader->source.info.events.items) + 1;
        }
    }
    reader->source.info.title = reader->input.name;
    reader->source.info.written_at = reader->input.written_at;
    reader->is_open = true;
    take_stock(reader);
    return NULL;
}

struct error *perfdata_open(const char *path, bool force, struct source **out)
{
    struct reader *reader = xcalloc(1, sizeof *reader);
    reader->source.ops = &reader_ops;
    reader->stop_fd = wakeup_open();
    struct error *error = input_open(&reader->input, path, force);
    if (!error)
        error = read_header(reader);
    if (error)
        reader_close(&reader->source);
    else
        *out = &reader->source;
    return error;
}

void perfdata_describe(const struct source *source, struct buf *out)
{
    const struct reader *reader = (const struct reader *)source;
    buf_puts(out, "# recording : ");
    text_add_safe(out, reader->input.name);
    buf_printf(out, " (%s mode, %s-endian)\n", reader->input.is_pipe_mode ? "pipe" : "file",
               reader->input.swap ? "big" : "little");
    header_describe(&reader->header, &source->info, out);
}
