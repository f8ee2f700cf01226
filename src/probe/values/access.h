/* How an argument's value is fetched at a place. Private to src/probe. */
#pragma once

#include "code/values/lvalue.h"
#include "probe/probe.h"

struct finder;

/* Follows an argument's variable and steps. An error has a caret in `text`; its code is ENOENT if
 * no such variable is in scope. */
MUST_CHECK struct error *access_find(const struct code_place *place, const char *text,
                                     const struct probe_argument *argument, struct lvalue *out);
/* `cast` is an argument's :TYPE, or NULL. An error means that it does not suit the object. */
MUST_CHECK struct error *access_fetch(struct finder *finder, const struct code_place *place,
                                      struct lvalue object, const char *cast, struct fetch *out);
/* Makes the fetch of a number whose own type is already in `out`. */
void access_fetch_number(struct finder *finder, const struct code_place *place,
                         const struct term *value, const char *cast, struct fetch *out);
void access_fetch_string(struct finder *finder, const struct code_place *place,
                         const struct term *address, const char *cast, struct fetch *out);
/* Where an integer result is, at a return. */
const struct term *result_term(const struct code_place *place);

/* For the kernel's own syntax, and $retval without debug data. An error has a caret in `text`. */
MUST_CHECK struct error *raw_fetch(struct finder *finder, const struct code_place *place,
                                   const char *text, const struct probe_argument *argument,
                                   struct fetch *out);

/* "; available on line 34" or the like, if the argument can be read on a line nearby; else "".
 * Interned. */
const char *availability_advice(struct finder *finder, const struct code_place *place,
                                const struct probe_argument *argument);
