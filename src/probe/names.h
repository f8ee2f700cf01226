/* The names of a probe's group, events and values, as tracefs wants them. Private to src/probe. */
#pragma once

#include "code/scopes/place.h"
#include "probe/probe.h"

/* Names a probe whose sites and values are complete. `places` has one place for each site. */
void probe_give_names(struct probe *probe, const struct probe_definition *definition,
                      const struct probe_options *options, const place_vec *places, bool is_glob);
