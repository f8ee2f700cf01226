/* The steps of probe_resolve() that listings share. Private to src/probe. */
#pragma once

#include "probe/sites/places.h"

/* Everything about a site but its event and its fetches. Its strings are interned. */
MUST_CHECK struct error *site_of_spot(struct finder *finder, const struct spot *spot,
                                      struct probe_site *out);
/* Sets what only reading variables needs to know about a spot. */
void spot_prepare_reading(struct finder *finder, struct spot *spot);
