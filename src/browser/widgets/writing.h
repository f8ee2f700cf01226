/* A file of the profile that a worker writes while the browser goes on. One at a time. */
#pragma once

#include "browser/view.h"

/* Writes what the filters choose now, or all of a live run's samples as a recording. The path is
 * interned. */
void writing_start_export(struct browser *browser, const char *path, enum format format);
void writing_start_recording(struct browser *browser, const char *path);

/* The rest needs browser->writing to be set. */

/* Whenever the loop wakes. */
void writing_pump(struct browser *browser);
void writing_draw(const struct browser *browser, struct canvas row);
void writing_offer_to_cancel(struct view *owner);
/* For when the browser has left the screen: waits for the file, and says what went wrong. An export
 * is given up at once if `is_hurried`, or when a signal comes; a recording has the only copy of its
 * samples, and is always finished. */
MUST_CHECK struct error *writing_finish(struct browser *browser, bool is_hurried);
