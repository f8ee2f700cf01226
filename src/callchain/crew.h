/* Unwinds a recording's samples on several threads, and gives the batches that one thread would.
 *
 * The reader follows the processes and fills in each batch but for its stacks. A helper unwinds
 * those with a location cache of its own. The reader then takes the batches back in their order and
 * gives the helper's locations its own numbers, so these too come out in the order of first use.
 * Everything here belongs to the reader. */
#pragma once

#include "callchain/unwinder.h"

struct crew;

/* All are borrowed, and are the reader's own. With `omits_repeats`, batches have `repeats`. */
struct crew *crew_new(const struct source_info *info, const struct processes *processes,
                      struct location_cache *cache, struct unwinder *unwinder, bool omits_repeats);
/* Drops the batches that it still has. Accepts NULL. */
void crew_free(struct crew *crew);

/* `record` is that of the batch's last sample, whose depth, cut and frames are filled in later. */
void crew_add(struct crew *crew, struct batch *batch, const struct record *record,
              const struct perf_event_attr *attr, const struct process *process);
/* How much work has been added since the last batch was given, as if in bytes of a batch. */
size_t crew_load(const struct crew *crew);
/* Fills in all stacks so far. Only then may the reader use its unwinder, or make a change for which
 * processes_change_is_shared(). */
void crew_catch_up(struct crew *crew, struct batch *batch);
/* The same at the end, after which the reader's unwinder has counted every sample. */
void crew_finish(struct crew *crew, struct batch *batch);

/* The batch gets no more samples, and is the crew's until it is taken. Waits while the helpers have
 * enough to do. Right after catching up, it leaves every batch complete. */
void crew_give(struct crew *crew, struct batch *batch);
/* The oldest batch if that is complete, else NULL. */
struct batch *crew_take(struct crew *crew);
