/* The names of a probe's group, events and values, as tracefs wants them. Private to src/probe.
 *
 * The group is probe_BINARY, `probe` in the kernel, or sdt_PROVIDER. An event is named after its
 * marker or its innermost function, with `_` for each run of other characters, and _1, _2 on a
 * collision. A value is named after its last member, or else its variable and any type. */
#pragma once

#include "code/scopes/place.h"
#include "probe/probe.h"

/* Names a probe whose sites and values are complete. `places` has one place for each site. */
void probe_give_names(struct probe *probe, const struct probe_definition *definition,
                      const struct probe_options *options, const place_vec *places, bool is_glob);
