/* Keeps uprobes off the instructions that the kernel cannot run for them. Private to src/probe. */
#pragma once

#include "probe/probe.h"

struct finder;

/* Moves such sites on to the next instruction that is safe, where that runs just as often. The
 * values stay those of the old place; one that the skipped code may change becomes missing. A site
 * that cannot move is dropped with a warning, or with an error if it is the last. */
MUST_CHECK struct error *traps_make_safe(struct finder *finder, struct probe *probe);
