/* Follows a process's executable mappings by reading /proc, since a tracer is not told of them.
 * Zero knows of none. One thread at a time. */
#pragma once

#include "capture/target/snapshot.h"

struct known_mapping {
    uint64_t start, length, offset, device, inode;
};

struct known_mappings {
    VEC(struct known_mapping) all; /* by address */
    uint64_t mapped_bytes;         /* the process's size at the last reading */
    uint64_t read_at, read_cost;
};

bool mappings_cover(const struct known_mappings *known, uint64_t address);
/* Whether they may have changed, and enough time has passed to pay for another look. */
bool mappings_are_due(const struct known_mappings *known, uint64_t mapped_bytes, uint64_t now);
/* Reads them through thread `tid`, and adds a record to `out` for each new one. Returns whether any
 * has come or gone. */
bool mappings_refresh(struct known_mappings *known, pid_t pid, pid_t tid, uint64_t mapped_bytes,
                      struct snapshot *out);
void mappings_forget(struct known_mappings *known);
