/* Writing a flame graph as one SVG file, with zoom and search. Main thread. */
#pragma once

#include "export/output.h"
#include "profile/selection.h"

/* The selection is split by comm. */
void export_svg(struct output *output, const struct selection *selection, const char *title);
