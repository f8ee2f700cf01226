/* How an argument's value is fetched at a place. Private to src/probe. */
#pragma once

#include "code/values/lvalue.h"
#include "probe/values/source.h"

struct finder;

/* An error has a caret in `text`; its code is ENOENT if a variable is not in scope. */
MUST_CHECK struct error *access_fetch(struct finder *finder, const struct code_place *place,
                                      const char *text, const struct probe_argument *argument,
                                      struct fetch *out);
struct fetch access_fetch_object(struct finder *finder, const struct code_place *place,
                                 struct lvalue object);
/* An argument that is one variable's name, in the reader's arena. */
struct probe_argument access_argument(struct finder *finder, enum node_kind kind, const char *name);

/* Sets the advice of a missing fetch, if its argument can be read on a line nearby with no more
 * than `most`. */
void availability_advise(struct finder *finder, const struct code_place *place,
                         const struct probe_argument *argument, enum value_needs most,
                         struct fetch *fetch);
