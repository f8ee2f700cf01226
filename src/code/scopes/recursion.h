/* Compilers turn a function's last call of itself into a loop, which skips its entry. Private to
 * src/probe. */
#pragma once

#include "code/scopes/unit.h"

/* Whether the spot is in a function whose first marker runs again without a call. gcc may then go
 * on describing the parameters of the first call. A `goto` to the very top looks the same. */
bool spot_is_in_looped_recursion(struct finder *finder, const struct spot *spot);

/* Without markers: whether the first statement is in a loop, and the code has fewer calls of the
 * function itself than the `written` ones of its source. */
bool host_lost_self_call(struct finder *finder, struct host *host, size_t written);
