#include "capture/perfdata/stream.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "capture/perfdata/format.h"

enum {
    BUFFER_SIZE = 256 << 10,
    BUFFER_ROOM_MIN = 4 << 10,
    /* Samples differ in at least their time, so even the largest pack less well than this. */
    EXPANSION_MAX = 4096,
    EXPANSION_ALLOWANCE = 64 << 20,
};

void stream_set_range(struct stream *stream, struct block *block, size_t start, size_t end)
{
    stream->outer = (struct window){.block = block_hold(block), .at = start, .end = end};
    stream->position = start;
}

void stream_free(struct stream *stream)
{
    block_release(stream->outer.block);
    block_release(stream->inner.block);
    ZSTD_freeDStream(stream->zstd);
    stream->outer = stream->inner = (struct window){0};
    stream->zstd = NULL;
}

static bool is_text(const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if ((bytes[i] < ' ' || bytes[i] > '~') && bytes[i] != '\n' && bytes[i] != '\t')
            return false;
    return true;
}

static uint64_t payload_size(const struct raw_record *record, bool swap)
{
    struct cursor cursor = cursor_over(record->bytes.data, record->bytes.size, swap);
    cursor_take(&cursor, RECORD_HEADER_SIZE, 1);
    return record->type == TYPE_AUXTRACE ? cursor_u64(&cursor) : cursor_u32(&cursor);
}

/* False if the window needs more bytes, or on a fault. */
static inline __attribute__((always_inline)) bool
split_record(struct stream *stream, struct window *window, struct raw_record *out)
{
    if (window->to_skip) {
        size_t skipped = MIN(window->to_skip, window->end - window->at);
        window->at += skipped;
        window->to_skip -= skipped;
    }
    size_t left = window->end - window->at;
    if (left < RECORD_HEADER_SIZE)
        return false;
    const uint8_t *data = window->block->data + window->at;
    struct cursor header = cursor_over(data, RECORD_HEADER_SIZE, stream->swap);
    uint32_t type = cursor_u32(&header);
    cursor_u16(&header);
    size_t size = cursor_u16(&header);
    if (type > UINT16_MAX && is_text(data, sizeof type))
        stream->fault = FAULT_TEXT;
    else if (size < RECORD_HEADER_SIZE)
        stream->fault = FAULT_SIZE;
    if (stream->fault || size > left)
        return false;

    *out = (struct raw_record){type, {data, size}, window->block};
    window->at += size;
    block_touch(window->block, out->bytes);
    /* The next header's address hangs on this one, so the processor cannot fetch it early. */
    __builtin_prefetch(data + MIN(left, 1024));
    if (type == TYPE_AUXTRACE || type == TYPE_TRACING_DATA)
        window->to_skip = payload_size(out, stream->swap);
    return true;
}

/* Moves on to a new buffer when this one is nearly full, taking along the start of a record. */
static void make_room(struct stream *stream, struct window *window)
{
    struct block *old = window->block;
    if (old && old->size - window->end >= BUFFER_ROOM_MIN)
        return;
    window->block = block_new_buffer(BUFFER_SIZE, stream->buffered);
    window->end -= window->at;
    if (old)
        memcpy(window->block->data, old->data + window->at, window->end);
    window->at = 0;
    block_release(old);
}

static void begin_piece(struct stream *stream, const struct raw_record *record)
{
    struct cursor cursor = cursor_over(record->bytes.data, record->bytes.size, stream->swap);
    cursor_take(&cursor, RECORD_HEADER_SIZE, 1);
    uint64_t size = record->type == TYPE_COMPRESSED2 ? cursor_u64(&cursor) : cursor_left(&cursor);
    const uint8_t *data = cursor_take(&cursor, size, 1);
    if (!stream->zstd)
        stream->zstd = ZSTD_createDStream();
    if (!data || !stream->zstd) {
        stream->fault = FAULT_ZSTD;
        return;
    }
    stream->piece = (ZSTD_inBuffer){data, size, 0};
    stream->packed_bytes += size;
    stream->is_unpacking = true;
}

static void unpack_more(struct stream *stream)
{
    struct window *inner = &stream->inner;
    make_room(stream, inner);
    ZSTD_outBuffer room = {inner->block->data + inner->end, inner->block->size - inner->end, 0};
    if (ZSTD_isError(ZSTD_decompressStream(stream->zstd, &room, &stream->piece)))
        stream->fault = FAULT_ZSTD;
    inner->end += room.pos;
    stream->unpacked_bytes += room.pos;
    if (stream->unpacked_bytes > EXPANSION_ALLOWANCE + EXPANSION_MAX * stream->packed_bytes)
        stream->fault = FAULT_BOMB;
    stream->is_unpacking = stream->piece.pos < stream->piece.size || room.pos == room.size;
}

/* STREAM_RECORD here means only that it is worth looking for one again. */
static enum stream_status read_more(struct stream *stream)
{
    if (stream->pipe < 0)
        return STREAM_END;
    if (poll(&(struct pollfd){stream->pipe, POLLIN, 0}, 1, 0) <= 0)
        return STREAM_WAIT;
    struct window *outer = &stream->outer;
    make_room(stream, outer);
    ssize_t got =
        read(stream->pipe, outer->block->data + outer->end, outer->block->size - outer->end);
    if (got < 0 && (errno == EINTR || errno == EAGAIN))
        return STREAM_WAIT;
    if (got < 0) {
        stream->fault = FAULT_READ;
        stream->read_errno = errno;
    }
    if (got <= 0)
        return STREAM_END;
    outer->end += (size_t)got;
    return STREAM_RECORD;
}

static bool is_unfinished(const struct window *window)
{
    return window->at < window->end || window->to_skip;
}

enum stream_status stream_next(struct stream *stream, struct raw_record *out)
{
    while (!stream->fault) {
        if (stream->zstd) {
            if (split_record(stream, &stream->inner, out))
                return STREAM_RECORD;
            if (stream->is_unpacking && !stream->fault)
                unpack_more(stream);
            if (stream->is_unpacking || stream->fault)
                continue;
            if (split_record(stream, &stream->inner, out))
                return STREAM_RECORD;
        }
        if (split_record(stream, &stream->outer, out)) {
            stream->position += out->bytes.size + stream->outer.to_skip;
            if (out->type != TYPE_COMPRESSED && out->type != TYPE_COMPRESSED2)
                return STREAM_RECORD;
            begin_piece(stream, out);
        } else if (!stream->fault) {
            enum stream_status status = read_more(stream);
            if (status == STREAM_END && !stream->fault &&
                (is_unfinished(&stream->outer) || is_unfinished(&stream->inner)))
                stream->fault = FAULT_TORN;
            if (status != STREAM_RECORD)
                return status;
        }
    }
    return STREAM_END;
}
