/* Reading folded stacks, "root;...;leaf WEIGHT", as many profilers write them. Main thread. */
#pragma once

#include "profile/profile.h"

#define FOLDED_EVENT "samples" /* the name of their event */

/* Adds the stacks to the profile. Lines that cannot be read become a note. */
MUST_CHECK struct error *folded_input_read(struct profile *profile, const char *path);
