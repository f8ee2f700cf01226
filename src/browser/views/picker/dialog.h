/* The other ways into the picker's views. Private to src/browser/picker. */
#pragma once

#include "browser/views/picker/search.h"
#include "probe/suggest.h"

/* `search` gets the outcome, or if that is NULL, the Probes view. With a `point`, only the
 * position's object is used. */
void picker_open_for_search(struct browser *browser, struct point_search *search,
                            const struct code_position *position, const char *point);
/* Shows the source of a function or a file, named as for `probe -L`. */
void source_view_open(struct browser *browser, struct point_search *search, struct object *object,
                      const char *range);
