/* The names of a probe's group, events and values, as tracefs wants them. Private to src/probe. */
#pragma once

#include "code/scopes/unit.h"

/* Names a probe whose sites and values are complete. `spots` has one spot for each site. */
void probe_give_names(struct probe *probe, const struct probe_definition *definition,
                      const struct probe_options *options, const spot_vec *spots, bool is_glob);
