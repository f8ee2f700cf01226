/* Timed calls on the command line: --within, and what to say of their limits. */
#pragma once

#include "cli/arming.h"
#include "cli/options/options.h"

struct within_settings {
    const char *function; /* NULL if all samples are wanted */
    uint64_t slower_than;
    bool all_hits;
};

extern const struct option_table within_option_table; /* of struct within_settings */

/* Checks the settings, and puts them into the options. */
MUST_CHECK struct error *within_apply(const struct within_settings *within,
                                      struct session_options *options);
/* Samples the target and releases it, with the function's calls timed if there is one. */
MUST_CHECK struct error *within_begin(const struct within_settings *within, struct session *session,
                                      const struct sampling_options *sampling,
                                      const struct recording *recording);
/* Once the session has ended, if it timed calls. */
void calls_warn_of_limits(struct session *session);
