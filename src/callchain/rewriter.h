/* Rewrites records for saving: a sample gets its unwound stack as a plain callchain, and a mapping
 * gets its build id. One thread at a time. */
#pragma once

#include "callchain/unwinder.h"

/* Zero is ready for use. What it hands out lasts until its next call. */
struct rewriter {
    struct record record;
    u64_vec chain;
};

/* Describes the rewritten records of a source. The caller frees its `events`. */
struct source_info rewriter_info(const struct source_info *info, bool raw_stacks);

/* `record` is the sample that the unwinder has just unwound. */
const struct record *rewriter_sample(struct rewriter *rewriter, const struct record *record,
                                     const struct unwinder *unwinder);
/* Keeps the sample's stack copy, but not the user's part of the chain beside it, whose frames perf
 * would show twice. */
const struct record *rewriter_raw_sample(struct rewriter *rewriter, const struct record *record,
                                         const struct source_info *info);
/* `mapping` is what processes_apply() made of the record. */
const struct record *rewriter_mmap(struct rewriter *rewriter, const struct record *record,
                                   const struct mapping *mapping);

typedef VEC(struct record) record_vec;

/* Appends a mapping for each read-only segment of the file whose code `record` maps. perf reads
 * unwind tables through those, and they are not sampled. */
void rewriter_table_mmaps(const struct record *record, const struct mapping *mapping,
                          record_vec *out);

void rewriter_free(struct rewriter *rewriter);
