/* Writing records as a perf.data file or stream that perf 6.1 reads. One thread at a time.
 * See spool.h for a recording that is only saved on request. */
#pragma once

#include "capture/source.h"

struct writer_options {
    int compression; /* the zstd level, or 0 for none */
    /* Keep samples' registers, stack copies and branches, as the events' attrs describe them.
     * Otherwise only `chain` is written, so it should be whole, with its PERF_CONTEXT_* markers. */
    bool raw_stacks;
    bool is_all_or_nothing;    /* the samples can be saved again, so a failure leaves no file */
    char *const *command_line; /* for the header: NULL-terminated, or NULL */
};

struct writer;

/* "-" is stdout, in pipe mode, as is a path that names a FIFO or a device. A file gets mode 0600,
 * and an existing one is kept as PATH.old. `info` and `options` are copied. */
MUST_CHECK struct error *writer_open(const char *path, const struct source_info *info,
                                     const struct writer_options *options, struct writer **out);

/* Records come in time order. A mapping's build id, if it has one, goes into the recording.
 * Returns false once a write has failed: stop then, and writer_close() says why. */
bool writer_add(struct writer *writer, const struct record *record);
/* Writes out what has gathered, so that a pipe's reader sees it and a crash does not lose it.
 * Call it on SOURCE_IDLE; it also happens as the buffer fills. Returns as writer_add() does. */
bool writer_flush(struct writer *writer);

struct writer_totals {
    uint64_t samples;
    uint64_t bytes; /* as written, after compression */
};

/* Finishes the file and frees the writer. After a failed write, such as on a full disk, the file
 * still holds every whole record up to there; if no sample fitted, it is discarded. `totals` may be
 * NULL. */
MUST_CHECK struct error *writer_close(struct writer *writer, struct writer_totals *totals);
/* Frees the writer, removes its file and puts the earlier ones back: for a command that never ran.
 */
void writer_discard(struct writer *writer);
/* Whether that would bring an earlier file back. After a second of samples it is too late. */
bool writer_can_restore(const struct writer *writer);
