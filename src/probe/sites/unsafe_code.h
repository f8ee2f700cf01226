/* The instructions that a uprobe must not go on, for each architecture. Private to src/probe.
 *
 * The kernel refuses most of them, but says nothing if the file is mapped only later. It accepts
 * the rest, and then harms the target. They are avoided on every kernel. Those of aarch64 follow
 * the kernel's decoder, and are tested without arming a probe. */
#pragma once

#include "base/cursor.h"

/* The unsafe instructions that a site would have to move past, and what they may write. */
struct unsafe_run {
    uint64_t size;      /* bytes; 0 if the site is safe where it is */
    uint64_t registers; /* a bit for each DWARF number */
    bool writes_memory;
    bool is_impassable; /* control may not come out at its end */
};

/* `offset` is the site's place in the file's `image`. */
struct unsafe_run unsafe_run_x86_64(struct bytes image, uint64_t offset);
struct unsafe_run unsafe_run_aarch64(struct bytes image, uint64_t offset);

/* The same for a few quick instructions that the kernel would step, up to one that it emulates. */
struct unsafe_run stepped_run_x86_64(struct bytes image, uint64_t offset);
