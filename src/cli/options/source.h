/* The options that say where source files are, and how code is shown. */
#pragma once

#include "annotate/options.h"
#include "cli/options/options.h"

extern const struct option_table source_option_table;   /* of struct source_options */
extern const struct option_table assembly_option_table; /* of struct annotate_options */

/* Both tables, as two groups, for a struct annotate_options that is `offset` into the settings. */
#define ANNOTATE_OPTION_GROUPS(offset)                                                             \
    {&source_option_table, (offset) + offsetof(struct annotate_options, source)},                  \
    {                                                                                              \
        &assembly_option_table, (offset)                                                           \
    }
