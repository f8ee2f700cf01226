/* Choosing the value that a live profile is labelled by. Main thread. */
#pragma once

#include "browser/view.h"
#include "probe/listing.h"

/* Labels by a variable of the site's function. It may ask for consent first, and says itself if it
 * fails. */
void labelling_choose(struct browser *browser, struct object *object, const struct probe_site *site,
                      const struct listed_variable *variable);
/* Takes ACT_VALUES: offers to change the subject, or else opens the picker. */
void labelling_offer(struct view *owner);
