/* The places at which the calls of a function begin and end. Private to src/probe. */
#pragma once

#include "code/scopes/place.h"
#include "probe/probe.h"

struct finder;

typedef VEC(struct call_site) call_site_vec;

/* Turns a function's entries into all the places that timing needs, by address, and says in `sites`
 * what each is for. An error has no caret. */
MUST_CHECK struct error *call_sites_find(struct finder *finder, const char *function,
                                         place_vec *places, call_site_vec *sites);
