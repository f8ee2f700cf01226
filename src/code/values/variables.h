/* Which variables a place can see. */
#pragma once

#include "code/scopes/place.h"

struct variable {
    const char *name;
    Dwarf_Die die;
    bool is_parameter, is_global;
    const char *missing; /* why it has no value here, whatever its location says; or NULL */
};

typedef VEC(struct variable) variable_vec;

/* Appends the parameters and locals in scope, outermost first, less those that are shadowed. */
void variables_local(const struct code_place *place, variable_vec *out);
/* Appends the global and static variables that the place's unit declares. */
void variables_global(const struct code_place *place, variable_vec *out);
/* Looks in the place's unit, then in all of them. `name` may be qualified. */
bool variables_find_global(const struct code_place *place, const char *name, struct variable *out);
