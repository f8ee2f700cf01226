/* From source lines to the places where their statements begin. Private to src/probe. */
#pragma once

#include "code/scopes/place.h"
#include "probe/sites/regions.h"

/* Appends a place for each instance of the line, and for each copy of it within an instance. They
 * are for its first statement, or else the one at `column`. */
void region_places(const struct region *region, uint32_t line, uint32_t column, place_vec *out);
/* Appends the entry of an instance, and the copies of it that unrolling made. */
void instance_entry_places(struct host_function *host, struct code_scope *instance, place_vec *out);

/* Appends the rows of the place's line and instance at which a statement begins. */
void place_statement_rows(const struct code_place *place, row_vec *out);
