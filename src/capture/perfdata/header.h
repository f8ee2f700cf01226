/* What a recording says about itself: its events, features and build ids. A file has them in
 * sections, and a pipe in records. Strings are interned. */
#pragma once

#include "base/buf.h"
#include "base/map.h"
#include "capture/perf/decode.h"
#include "capture/perfdata/build_ids.h"
#include "capture/perfdata/format.h"
#include "capture/perfdata/stream.h"
#include "capture/source.h"

enum { RECORDED_EVENTS_MAX = 4096 };

struct header_event {
    struct perf_event_attr attr;
    const char *name; /* as recorded, with modifiers; NULL if it was not */
};

struct described_event {
    const char *name;
    uint64_t id; /* one of its ids, or 0 */
};

struct event_group {
    uint32_t leader, count;
};

struct pmu {
    uint32_t type;
    const char *name;
};

struct header {
    bool swap;
    struct decoder *decoder; /* knows the events */
    VEC(struct header_event) events;
    struct index_map event_of_id;
    VEC(struct described_event) described;
    VEC(struct event_group) groups;
    VEC(struct pmu) pmus;
    struct build_id_map build_ids;

    uint64_t features_read; /* a bit for each */
    const char *hostname, *kernel_release, *machine;
    uint64_t first_time, last_time;
    uint64_t branch_depth;
    struct buf description; /* the features, as "# name : value" lines */
};

/* Where a file's records are. */
struct data_section {
    size_t start, end;
    bool is_unfinished; /* its recorder never came back to the header */
    bool is_cut_short;  /* the file ends before its records do */
    bool lacks_features;
};

static inline bool header_has_feature(const struct header *header, enum feature feature)
{
    return header->features_read >> feature & 1;
}

void header_init(struct header *header, bool swap);
void header_free(struct header *header);

/* Reads a whole file's header, attrs and features. */
MUST_CHECK struct error *header_read_file(struct header *header, struct bytes file,
                                          struct data_section *out);
/* Takes what it needs from one of perf's own records. */
MUST_CHECK struct error *header_read_record(struct header *header, const struct raw_record *record);

/* Call it once, when all the events have been read. Fills in all of `info` but the title. */
void header_finish(struct header *header, struct source_info *info);
/* Appends "# name : value" lines, made safe for a terminal. */
void header_describe(const struct header *header, const struct source_info *info, struct buf *out);
