/* A probe's hits as a table, with a column for each value. */
#pragma once

#include "browser/probing/shown_probe.h"

/* Zero is a new table. Columns only grow, so that they stay still while hits come. */
struct hit_table {
    VEC(int) wanted, widths; /* of the site's column, and then of each value's */
    size_t first;            /* the value that it is scrolled to */
    size_t end;              /* past the last that fitted */
};

/* Widens the columns for the hits from the newest but `skipped` on. Returns the width of them all.
 */
int hit_table_measure(struct hit_table *table, const struct shown_probe *shown, size_t skipped,
                      size_t count);
/* Fits the columns into the pen's room, for the rows that follow. */
void hit_table_draw_heading(struct hit_table *table, const struct shown_probe *shown,
                            struct pen *pen);
void hit_table_draw_row(const struct hit_table *table, const struct shown_probe *shown,
                        const struct hit *hit, const char *search, struct pen *pen);
/* By one column, if some are out of sight that way. */
void hit_table_scroll(struct hit_table *table, bool is_right);
bool hit_table_scrolls(const struct hit_table *table);
bool hit_table_matches(const struct hit *hit, const char *search);
void hit_table_free(struct hit_table *table);
