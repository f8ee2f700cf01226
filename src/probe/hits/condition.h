/* A test on a hit's values, such as `n > 100 && (key == "fig" || !done)`. Any thread.
 *
 * A comparison sets a watched value against a number, a 'c'haracter, a "string", true, false, NULL,
 * one of its enum's names, or another watched value. One that involves a missing value is unknown,
 * and so is its negation; a hit passes only if the whole is known to be true. */
#pragma once

#include "probe/hits/hit.h"

struct condition;

/* Each name must be a value of one of the probes at least. A failure is a usage error. */
MUST_CHECK struct error *condition_parse(const char *text, const probe_vec *probes,
                                         struct condition **out);
void condition_free(struct condition *condition);

bool condition_passes(const struct condition *condition, const struct hit *hit);
