/* What the picker and the annotation ask of the Probes view. Main thread; nothing here blocks. */
#pragma once

#include "browser/view.h"

/* Why probes in `object` cannot be armed here, and what would help; NULL if they can. Interned. */
const char *probes_refusal(struct browser *browser, const struct object *object);
/* Resolves and arms a copy of `definition` in the background, in place of an earlier probe on the
 * same point, and tells the user how it went. */
void probes_watch(struct browser *browser, struct object *object, const char *definition);

/* A source line, with `file` as a frame gives it. */
struct probed_line {
    const struct object *object;
    const char *file;
    uint32_t line;
};

/* How many rows of live values go under the line. It is probed, and gets the mark, unless that is
 * 0. The number may change between any two paints. */
size_t probes_line_rows(const struct browser *browser, struct probed_line line);
/* Draws one of those rows from the pen's place on, starting with its "│". */
void probes_line_draw(const struct browser *browser, struct probed_line line, size_t row,
                      struct pen *pen);
/* Removes the probes on the line. Returns whether there were any. */
bool probes_line_remove(struct browser *browser, struct probed_line line);
