/* The options of perf's subcommands that hotline has no use for. Each is passed over, where hotline
 * does that anyway, or refused with what to use instead. These go last among a command's groups, so
 * that its own options win. */
#pragma once

#include "cli/options/options.h"

extern const struct option_table perf_common_table; /* of report, top, annotate and diff */
extern const struct option_table perf_report_table;
extern const struct option_table perf_top_table;
extern const struct option_table perf_record_table;
extern const struct option_table perf_annotate_table;
extern const struct option_table perf_diff_table;

#define PERF_DELAY_ADVICE "the screen is updated up to four times a second, and f freezes it"
