/* A live run's records, kept in unlinked files under $TMPDIR so that they can be saved later.
 * Samples keep only their `chain`, as with a writer without raw_stacks. Past the cap the oldest
 * samples go, and a saved recording counts them as lost; mappings and tasks stay. */
#pragma once

#include "base/progress.h"
#include "capture/source.h"

#define SPOOL_DEFAULT_CAP (UINT64_C(256) << 20)

struct spool;

/* Never fails: a spool that cannot be written keeps what it has, and takes no more. `info` is
 * copied. */
struct spool *spool_new(const struct source_info *info, uint64_t cap_bytes);
void spool_free(struct spool *spool);

/* Records come in time order, from one thread. Never waits for a save. */
void spool_add(struct spool *spool, const struct record *record);
/* Says so, once samples have been left out. */
void spool_add_notes(struct spool *spool, note_vec *notes);

/* What a saved file lacks. */
struct shortfall {
    double share; /* of the samples; 0 if none */
    enum loss reason;
};

/* Writes what has been added so far as a perf.data file, as writer_open() would. Blocks; any
 * thread, while the spool still grows. Cancelling `progress` leaves an earlier file as it was. */
MUST_CHECK struct error *spool_save(struct spool *spool, const char *path,
                                    struct progress *progress, struct shortfall *out);
