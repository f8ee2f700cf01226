/* The options that name a live target, and those that say how to sample it. */
#pragma once

#include "capture/live.h"
#include "cli/options/options.h"
#include "probe/backends/choice.h"

struct target_settings {
    struct target_spec spec;
    uint64_t duration; /* 0 for no limit */
    enum prober_choice prober;
};

extern const struct option_table target_option_table;   /* of struct target_settings */
extern const struct option_table sampling_option_table; /* of struct sampling_options */
