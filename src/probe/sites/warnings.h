/* The signs that a place will not be hit once for each run of its source. Private to src/probe.
 *
 * These faults of gcc 12 and clang 14 get a warning:
 * - a statement with no instruction, such as `break`, where paths join or on a loop's head (gcc)
 * - a line that is merged with an earlier `return` (*)
 * - a line that is dropped on some path, as when the outcome of a test is known there (*)
 * - a line that has no code in some of its inlined copies (clang)
 * - a loop that is unrolled without marking the copies, whose neighbours are merged (clang)
 * - recursion that is turned into a loop (gcc; clang *)
 * - a vectorized loop, of which one pass does the work of several
 * Those with (*) need the C, C++ or Rust source as it was compiled, or for a dropped line C or C++,
 * and are looked for in a point's first 50 copies.
 *
 * These are not recognised, and gdb shows the same:
 * - a small inlined function whose copy has vanished, or an `else if` that is dropped on some path
 * - two branches that end in the same code, of which only one keeps its line
 * - a loop that is unrolled into a single row
 * - recursion made a loop in a function that starts with a macro of several statements (gcc)
 * - one branch's constant that is kept after the branches join
 * - a variable that is read after instructions of later lines were moved ahead (clang) */
#pragma once

#include "code/scopes/place.h"
#include "probe/grammar/definition.h"

struct finder;

/* Adds to the finder's warnings. The places of one line and instance must be next to each other. */
void places_warn(struct finder *finder, const place_vec *places, enum point_kind kind);
