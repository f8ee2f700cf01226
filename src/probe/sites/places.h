/* From a probe point to the places in the code that it stands for. Private to src/probe.
 *
 * Where gdb or perf differ: a line has a place in each copy and in a .cold part, but only one for a
 * statement with several rows. An inlined function is entered where the debug data says, not at its
 * lowest address, and one of Go after the check that may grow the stack. The kernel's init sections
 * are left out. */
#pragma once

#include "probe/sites/matching.h"
#include "probe/sites/statements.h"

/* Gives at least one place, by address, or else an error with a caret. With `reads_variables`, an
 * unoptimized function is entered after its prologue. */
MUST_CHECK struct error *places_find(struct finder *finder,
                                     const struct probe_definition *definition,
                                     const struct probe_options *options, bool reads_variables,
                                     place_vec *out);

/* Everything about a site but its event and its fetches. Its strings are interned. */
MUST_CHECK struct error *site_of_place(const struct code_place *place, struct probe_site *out);

/* The functions or files that a point's lines are in. An error has a caret. */
MUST_CHECK struct error *regions_find(struct finder *finder,
                                      const struct probe_definition *definition, region_vec *out);

/* For the points that name no line: FUNC, FUNC+OFFS and FUNC%return. Errors have no caret. */
MUST_CHECK struct error *entry_places(struct finder *finder, const struct matches *matches,
                                      place_vec *out);
/* These turn entries into what the point asks for. */
MUST_CHECK struct error *offset_places(struct finder *finder, const struct probe_point *point,
                                       const struct matches *matches, place_vec *places);
MUST_CHECK struct error *return_places(struct finder *finder, const struct probe_point *point,
                                       bool at_instructions, place_vec *places);

/* For the markers that match a glob. An error has no caret. */
MUST_CHECK struct error *marker_places(struct finder *finder, const char *glob, place_vec *out);

bool place_is_inlined(const struct code_place *place);
/* Of the function that starts there, for the caller to free. */
struct flow_graph entry_graph(struct finder *finder, const struct code_place *entry);
/* Whether the node jumps to a function that is none of `entries`. */
bool is_tail_call(struct finder *finder, const struct flow_graph *graph,
                  const struct flow_node *node, const place_vec *entries);
