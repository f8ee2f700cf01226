/* What a function returns, at one of its returns. The debug data does not say where that is, so it
 * comes from the calling convention. */
#pragma once

#include "code/values/lvalue.h"

struct result {
    const char *name; /* NULL but in Go */
    struct lvalue value;
};

typedef VEC(struct result) result_vec;

/* Appends none if it returns nothing, and several only in Go. The place must have a host. */
void results_find(const struct code_place *place, result_vec *out);
/* Where an integer result is. */
const struct term *result_register(const struct code_place *place);
