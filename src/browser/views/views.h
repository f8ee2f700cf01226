/* How the shell makes each view. No view calls these: it asks with browser_show() or
 * browser_open(). */
#pragma once

#include "browser/places.h"

#define DECLARE_VIEW(id, name, scopes, keys, help, title, make)                                    \
    struct view *make(struct browser *browser);
NUMBERED_VIEWS(DECLARE_VIEW)

/* These push a view, or say why they cannot. */
#define DECLARE_OPENER(id, open) void open(struct browser *browser, const struct view_place *place);
PLACED_VIEWS(DECLARE_OPENER)

/* Lists the keys of `view`, and those that work everywhere; the profile's only if it `can_steer`.
 */
void help_open(struct view *view, bool can_steer);
void processes_open(struct browser *browser);
/* Asks for a format and a file, and writes the profile to it. */
void write_open(struct view *owner);
