/* The text and JSON forms of a diff. */
#pragma once

#include "export/export.h"
#include "profile/diff.h"

void diff_report_text(struct output *output, const struct diff *diff, const char *old_title,
                      const char *new_title, const struct report_options *options);
void diff_report_json(struct output *output, const struct diff *diff,
                      const struct report_options *options);
