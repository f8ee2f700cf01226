/* --time, in perf's forms. */
#pragma once

#include "session/session.h"

/* Appends the ranges that `text` names. Percentages are of the time from the first sample of the
 * recordings to their last. */
MUST_CHECK struct error *time_option_parse(const char *text, string_vec paths, bool force,
                                           time_range_vec *out);
