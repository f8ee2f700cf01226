/* The text form of top and report. */
#pragma once

#include "export/export.h"

void text_report(struct output *output, struct session *session, const struct rows *rows,
                 const struct report_options *options);
