#include "capture/perfdata/writer.h"

#include <errno.h>
#include <unistd.h>
#include <zstd.h>

#include "base/clock.h"
#include "base/file.h"
#include "capture/perfdata/build_ids.h"
#include "capture/perfdata/destination.h"
#include "capture/perfdata/preamble.h"

enum {
    ROUND_BYTES = 128 << 10,
    /* perf unpacks each compressed record into a buffer of the size that we declare. */
    UNPACKED_MAX = 2 * (ROUND_BYTES + RECORD_SIZE_MAX + 1),
    PIECE_MAX = 60 << 10,
    CUT_SPACING = 1 << 10,
    CUTS_KEPT = 4096,
};

struct writer {
    struct destination destination;
    struct encoder encoder;
    struct feature_bodies features;
    struct build_id_map build_ids;
    bool is_all_or_nothing;
    int compression;
    ZSTD_CCtx *zstd;

    struct buf round, packed;
    uint64_t data_start, offset, unpacked_bytes;
    u64_vec cuts; /* recent offsets between records, where a file that fills its disk can end */
    uint64_t samples, first_time, last_time;
    uint64_t first_sample_end; /* an offset, or 0 */
    int failure;               /* an errno */
};

static void writer_free(struct writer *writer)
{
    destination_free(&writer->destination);
    encoder_free(&writer->encoder);
    feature_bodies_free(&writer->features);
    build_id_map_free(&writer->build_ids);
    ZSTD_freeCCtx(writer->zstd);
    buf_free(&writer->round);
    buf_free(&writer->packed);
    vec_free(&writer->cuts);
    free(writer);
}

void writer_discard(struct writer *writer)
{
    destination_undo(&writer->destination);
    writer_free(writer);
}

bool writer_can_restore(const struct writer *writer)
{
    return writer->destination.old_path && !writer->destination.is_settled;
}

static struct error *describe_failure(const struct writer *writer)
{
    int code = writer->failure;
    struct error *error = error_errno(code, "cannot write %s", writer->destination.name);
    if (code == ENOSPC || code == EDQUOT)
        return error_advise(error, "make room, or write somewhere else");
    return code == EFBIG ? error_advise(error, "raise the limit on a file's size (ulimit -f)")
                         : error;
}

static struct error *start_compressing(struct writer *writer, int level)
{
    writer->compression = level;
    writer->zstd = ZSTD_createCCtx();
    if (!writer->zstd ||
        ZSTD_isError(ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_compressionLevel, level)))
        return error_new("cannot compress at level %d; choose a lower one", level);
    feature_bodies_set_compression(&writer->features, level, 0, UNPACKED_MAX);
    return NULL;
}

static struct error *write_preamble(struct writer *writer)
{
    AUTO_FREE struct buf preamble = {0};
    if (writer->destination.is_stream)
        preamble_of_pipe(&writer->encoder, &writer->features, &preamble);
    else
        preamble_of_file(&writer->encoder, &writer->features, 0, &preamble);
    writer->failure = file_write_all(writer->destination.fd, preamble.data, preamble.length);
    writer->data_start = writer->offset = preamble.length;
    return writer->failure ? describe_failure(writer) : NULL;
}

struct error *writer_open(const char *path, const struct source_info *info,
                          const struct writer_options *options, struct writer **out)
{
    struct writer *writer = xcalloc(1, sizeof *writer);
    writer->destination.fd = -1;
    writer->is_all_or_nothing = options->is_all_or_nothing;
    encoder_init(&writer->encoder, info, options->raw_stacks);
    struct error *error = feature_bodies_init(&writer->features, info, &writer->encoder, options);
    if (!error && options->compression)
        error = start_compressing(writer, options->compression);
    if (!error)
        error = destination_open(&writer->destination, path);
    if (!error)
        error = write_preamble(writer);
    if (error)
        writer_discard(writer);
    else
        *out = writer;
    return error;
}

/* All pieces belong to one frame, which is flushed but never ended. */
static void pack_round(struct writer *writer)
{
    ZSTD_inBuffer in = {writer->round.data, writer->round.length, 0};
    buf_truncate(&writer->packed, 0);
    for (size_t pending = in.size; pending || in.pos < in.size;) {
        uint8_t piece[PIECE_MAX];
        ZSTD_outBuffer out = {piece, sizeof piece, 0};
        pending = ZSTD_compressStream2(writer->zstd, &out, &in, ZSTD_e_flush);
        if (ZSTD_isError(pending)) {
            writer->failure = ENOMEM;
            return;
        }
        size_t start = encode_begin(&writer->packed, TYPE_COMPRESSED, 0);
        buf_add(&writer->packed, piece, out.pos);
        encode_end(&writer->packed, start);
    }
}

static void remember_cuts(struct writer *writer, const struct buf *records)
{
    u64_vec *cuts = &writer->cuts;
    if (cuts->count > 2 * (size_t)CUTS_KEPT) {
        memmove(cuts->items, cuts->items + cuts->count - CUTS_KEPT, CUTS_KEPT * sizeof(uint64_t));
        cuts->count = CUTS_KEPT;
    }
    for (size_t at = 0; at < records->length;) {
        struct perf_event_header header;
        memcpy(&header, records->data + at, sizeof header);
        at += header.size;
        if (!cuts->count || writer->offset + at >= vec_last(cuts) + CUT_SPACING)
            vec_push(cuts, writer->offset + at);
    }
}

static void write_round(struct writer *writer)
{
    struct buf *records = &writer->round;
    writer->unpacked_bytes += records->length;
    if (writer->zstd) {
        pack_round(writer);
        records = &writer->packed;
    }
    /* A reader holds each round back until the end of the next. Ours are in order already, so for
     * one that is waiting on a pipe, an empty round follows at once. */
    for (int marks = writer->destination.is_stream ? 2 : 1; marks; marks--)
        encode_end(records, encode_begin(records, TYPE_FINISHED_ROUND, 0));
    remember_cuts(writer, records);
    if (!writer->failure)
        writer->failure = file_write_all(writer->destination.fd, records->data, records->length);
    writer->offset += records->length;
    if (writer->zstd && writer->samples && !writer->first_sample_end)
        writer->first_sample_end = writer->offset;
    if (!writer->failure && !writer->is_all_or_nothing &&
        writer->last_time - writer->first_time >= NS_PER_SECOND)
        destination_settle(&writer->destination);
    buf_truncate(&writer->round, 0);
}

bool writer_flush(struct writer *writer)
{
    if (!writer->failure && writer->round.length)
        write_round(writer);
    return !writer->failure;
}

bool writer_add(struct writer *writer, const struct record *record)
{
    if (writer->failure)
        return false;
    encode_record(&writer->encoder, record, &writer->round);
    if (record->kind == RECORD_MMAP && !writer->destination.is_stream)
        build_ids_write(&writer->build_ids, record, &writer->features.of[FEATURE_BUILD_ID]);
    if (record->kind == RECORD_SAMPLE) {
        struct span span = sample_span(record);
        writer->first_time = writer->samples++ ? MIN(writer->first_time, span.start) : span.start;
        writer->last_time = MAX(writer->last_time, record->time);
        if (!writer->zstd && !writer->first_sample_end)
            writer->first_sample_end = writer->offset + writer->round.length;
    }
    return writer->round.length < ROUND_BYTES || writer_flush(writer);
}

static int write_at(int fd, uint64_t offset, const struct buf *bytes)
{
    return lseek(fd, (off_t)offset, SEEK_SET) < 0 ? errno
                                                  : file_write_all(fd, bytes->data, bytes->length);
}

/* Ends the records at `end`. The header comes last, so that it never promises what is not there. */
static int seal_file(struct writer *writer, uint64_t end)
{
    int fd = writer->destination.fd;
    AUTO_FREE struct buf sections = {0}, preamble = {0};
    feature_sections(&writer->features, end, &sections);
    preamble_of_file(&writer->encoder, &writer->features, end - writer->data_start, &preamble);
    writer->offset = end + sections.length;
    int code = write_at(fd, end, &sections);
    if (!code && ftruncate(fd, (off_t)writer->offset))
        code = errno;
    if (!code)
        code = write_at(fd, 0, &preamble);
    return code;
}

/* With no more room to be had, the features take the place of the last records. Failing that the
 * file stays unfinished, which hotline can still read. Returns whether it holds a sample. */
static bool salvage_file(struct writer *writer, uint64_t records_end)
{
    struct stat status;
    if (fstat(writer->destination.fd, &status))
        return true;
    buf_free(&writer->features.of[FEATURE_SAMPLE_TIME]);
    struct buf sections = {0};
    feature_sections(&writer->features, 0, &sections);
    u64_vec *cuts = &writer->cuts;
    while (cuts->count && vec_last(cuts) + sections.length > (uint64_t)status.st_size)
        cuts->count--;
    buf_free(&sections);
    if (cuts->count)
        seal_file(writer, vec_last(cuts));
    else if ((uint64_t)status.st_size > records_end &&
             ftruncate(writer->destination.fd, (off_t)records_end))
        writer->failure = errno;
    uint64_t kept = cuts->count ? vec_last(cuts) : (uint64_t)status.st_size;
    return writer->first_sample_end && writer->first_sample_end <= kept;
}

/* Returns whether the file is worth keeping. */
static bool finish_file(struct writer *writer)
{
    uint64_t end = writer->offset;
    if (writer->zstd)
        feature_bodies_set_compression(
            &writer->features, writer->compression,
            (uint32_t)(writer->unpacked_bytes / (end - writer->data_start)), UNPACKED_MAX);
    put_u64(&writer->features.of[FEATURE_SAMPLE_TIME], writer->first_time);
    put_u64(&writer->features.of[FEATURE_SAMPLE_TIME], writer->last_time);
    if (!writer->failure)
        writer->failure = seal_file(writer, end);
    return !writer->failure || salvage_file(writer, end);
}

struct error *writer_close(struct writer *writer, struct writer_totals *totals)
{
    /* Even an empty round, since a data size of 0 would mean that we were killed. */
    if (!writer->failure)
        write_round(writer);
    bool is_kept = writer->destination.is_stream || finish_file(writer);
    int late_failure = destination_close(&writer->destination);
    writer->failure = writer->failure ? writer->failure : late_failure;
    struct error *error = writer->failure ? describe_failure(writer) : NULL;
    if (totals)
        *totals = (struct writer_totals){writer->samples, writer->offset};
    if (error && (!is_kept || writer->is_all_or_nothing)) {
        writer_discard(writer);
        return error;
    }
    if (error && !writer->destination.is_stream)
        error_advise(error, "the samples that fitted are in it");
    destination_settle(&writer->destination);
    writer_free(writer);
    return error;
}
