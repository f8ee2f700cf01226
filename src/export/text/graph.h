/* The callers under each row of a text report, in perf's modes. */
#pragma once

#include "export/export.h"

struct text_graph;

/* Borrows both. */
struct text_graph *text_graph_new(const struct rows *rows, const struct report_options *options);
void text_graph_free(struct text_graph *graph);

/* Appends whole lines; none for a row that is below the threshold, or has no callers. */
void text_graph_add(struct text_graph *graph, struct buf *out, const struct row *row);
