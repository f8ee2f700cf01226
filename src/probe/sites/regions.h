/* The parts of source files that points and ranges are about, and which rows of a line table lie
 * in them. Private to src/probe. */
#pragma once

#include "code/scopes/host.h"

struct region {
    const char *file;                /* interned */
    const struct function *function; /* NULL for the whole file */
    unit_vec units;                  /* those that have code from it */
};

typedef VEC(struct region) region_vec;

void regions_add_function(struct code_reader *reader, const struct function *function,
                          region_vec *out);
/* One region for each file with code whose path ends in `tail`. */
void regions_add_files(struct code_reader *reader, const char *tail, region_vec *out);
void regions_free(region_vec *regions);

/* Appends the lines that can be probed, and leaves `out` sorted and without repeats. */
void region_lines(const struct region *region, u32_vec *out);
bool region_has(const struct region *region, struct host_function *host,
                const struct line_row *row);

/* Whether two functions, either of which may be NULL, were made from one piece of source. */
bool same_source(const struct function *a, const struct function *b);
