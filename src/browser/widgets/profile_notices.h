/* What the views of the profile say alike. */
#pragma once

#include "browser/view.h"

/* Says why the browser's selection has nothing to show. */
void draw_emptiness(const struct browser *browser, struct canvas canvas);
/* Whether neither it nor its baseline has as much as a row. */
bool selection_is_blank(const struct browser *browser);
/* The hints that every view of the profile starts with: what would show this profile better. */
void add_profile_offers(const struct browser *browser, struct hints *out);
/* And those that it ends with. */
void add_profile_hints(const struct browser *browser, struct hints *out);
