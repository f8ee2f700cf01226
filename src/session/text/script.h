/* Reading the text of `perf script` as a profile. Names are taken as they stand, and no binary is
 * opened. `text` ends in a NUL. Main thread. */
#pragma once

#include "profile/profile.h"
#include "session/text/slice.h"

/* Whether it is that, and not folded stacks. */
bool script_input_detect(struct slice text);
/* Of its samples; {0, 0} if they have no times. */
struct time_range script_input_span(struct slice text);
/* Adds the samples within `times`. Lines that cannot be read become a note, under `name`. */
MUST_CHECK struct error *script_input_read(struct profile *profile, const char *name,
                                           struct slice text, const time_range_vec *times);
