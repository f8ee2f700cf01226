/* The columns of a table of text. */
#pragma once

#include "export/export.h"

struct columns {
    struct fields fields;
    const char *subject; /* which heads the values; or NULL */
    const char *separator;
    const struct theme *colours;
    size_t widths[FIELDS_MAX];
    struct buf cell, raw; /* scratch */
};

/* Make them, fit every row, and then add the headings and the rows. Neither ends the line. The
 * headings lack the two spaces that start a row. Only figures need the row's `selection`. */
struct columns columns_make(const struct fields *fields, const struct report_options *options);
void columns_fit(struct columns *columns, const struct row *row);
void columns_add_headings(struct buf *out, const struct columns *columns);
void columns_add_row(struct buf *out, struct columns *columns, const struct selection *selection,
                     const struct row *row);
void columns_free(struct columns *columns);

/* Appends a function's name made safe, with its template arguments shortened if it is very long. */
void column_add_function(struct buf *out, const struct function *function, bool inlined);
/* Appends "1,998 samples of cpu-clock, 2.00 s". */
void column_add_total(struct buf *out, const struct selection *selection);

/* A line, if the figures of the rows are estimates. */
void column_add_caveat(struct buf *out, const struct rows *rows, const struct theme *colours);
