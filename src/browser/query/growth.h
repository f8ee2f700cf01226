/* Showing where the target touches new memory, in place of the event that was shown. Main thread.
 */
#pragma once

#include "browser/view.h"

bool growth_is_shown(const struct browser *browser);
/* The first use starts the sampling of page faults. */
void growth_toggle(struct view *view);
