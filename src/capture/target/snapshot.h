/* Records made up from /proc for what was there before sampling began, of which the kernel says
 * nothing. Open the events first and take the snapshot second, so that nothing falls between;
 * then give its records ahead of theirs. Zero is the empty snapshot. One thread at a time. */
#pragma once

#include "base/arena.h"
#include "capture/record.h"
#include "capture/target/scope.h"

struct snapshot {
    uint64_t time; /* stamped on the records that are added */
    VEC(struct record) records;
    size_t given;
    struct arena payloads; /* what the records point to */
};

/* The kernel and its modules, in the form that perf records them. Returns false, with the kernel
 * mapped but not anchored, if its addresses are hidden from this user. */
bool snapshot_add_kernel(struct snapshot *snapshot);
/* The threads, names and executable mappings of every process in scope. */
void snapshot_add_scope(struct snapshot *snapshot, const struct scope *scope);
/* The executable mappings of `pid` in the text of its /proc/PID/maps. */
void snapshot_add_mappings(struct snapshot *snapshot, pid_t pid, const char *maps);
/* A record of the caller's own, with a copy of its name or path. */
void snapshot_add(struct snapshot *snapshot, struct record record);

/* The next record, valid until the next call. When it returns false the snapshot is empty again. */
bool snapshot_next(struct snapshot *snapshot, struct record *out);
void snapshot_free(struct snapshot *snapshot);
