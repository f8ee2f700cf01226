/* From a probe point to the places in the code that it stands for. Private to src/probe. */
#pragma once

#include "probe/sites/matching.h"
#include "probe/sites/statements.h"

/* Gives at least one spot, by address, or else an error with a caret. With `reads_variables`, an
 * unoptimized function is entered after its prologue. */
MUST_CHECK struct error *spots_find(struct finder *finder,
                                    const struct probe_definition *definition,
                                    const struct probe_options *options, bool reads_variables,
                                    spot_vec *out);

/* The functions or files that a point's lines are in. An error has a caret. */
MUST_CHECK struct error *regions_find(struct finder *finder,
                                      const struct probe_definition *definition, region_vec *out);

/* For the points that name no line: FUNC, FUNC+OFFS and FUNC%return. Errors have no caret. */
MUST_CHECK struct error *entry_spots(struct finder *finder, const struct matches *matches,
                                     spot_vec *out);
/* These turn entries into what the point asks for. */
MUST_CHECK struct error *offset_spots(struct finder *finder, const struct probe_point *point,
                                      const struct matches *matches, spot_vec *spots);
MUST_CHECK struct error *return_spots(struct finder *finder, const struct probe_point *point,
                                      bool at_instructions, spot_vec *spots);
