/* The elements of an array, or those that a pointer leads to, by the language's own bounds and
 * order. These may be known only while the program runs. */
#pragma once

#include "code/values/lvalue.h"

struct elements {
    struct lvalue first;
    const struct term *start;  /* the index of the first */
    const struct term *count;  /* NULL if nothing says */
    const struct term *stride; /* bytes; NULL where each is one bit */
};

/* False unless it is an array, a Fortran string or a pointer. */
bool elements_of(const struct code_place *place, struct lvalue whole, struct elements *out);
/* Those that follow an object in memory, as if a pointer led to it. */
struct elements elements_from(const struct code_place *place, struct lvalue first);
/* The one that is so many after the first. */
struct lvalue elements_at(const struct code_place *place, const struct elements *elements,
                          const struct term *position);
