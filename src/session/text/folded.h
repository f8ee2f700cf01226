/* Reading folded stacks, "root;...;leaf WEIGHT", as many profilers write them. The differential
 * form has two weights on each line, the old and the new. Blank lines and those that start with
 * "# " are ignored. Fractions are scaled by up to 10^6. A weight over 2^32 - 1 is exact as a period
 * but capped as samples, and one over 2^53 is left out. `text` ends in a NUL. Main thread. */
#pragma once

#include "profile/profile.h"
#include "session/text/slice.h"

bool folded_input_is_differential(struct slice text);
/* Adds the stacks to the profile. The differential form needs a `baseline` for its old weights, and
 * the plain one NULL. Lines that cannot be read become a note, under `name`. */
MUST_CHECK struct error *folded_input_read(struct profile *profile, struct profile *baseline,
                                           const char *name, struct slice text);
