/* Which variables a place can see. */
#pragma once

#include "code/scopes/place.h"

struct variable {
    const char *name;
    Dwarf_Die die;
    bool is_parameter, is_global;
    bool is_escaped;       /* Go has moved it to the heap, and the DIE is that of its address */
    bool is_declared_here; /* by the line that starts at the place, and so it is `missing` */
    const char *missing;   /* why it has no value here, whatever its location says; or NULL */
};

typedef VEC(struct variable) variable_vec;

/* Appends the parameters and locals in scope, outermost first, less those that are shadowed. */
void variables_local(const struct code_place *place, variable_vec *out);
/* Appends the parameters, even those that are shadowed. */
void variables_parameters(const struct code_place *place, variable_vec *out);
/* Whether the compiler made it up, as it does `__for_range` and `~r0`. */
bool variable_is_temporary(struct variable *variable);
/* Appends the global and static variables that the place's unit declares. */
void variables_global(const struct code_place *place, variable_vec *out);
/* Looks in the place's unit, then in all of them. `name` may be qualified. */
bool variables_find_global(const struct code_place *place, const char *name, struct variable *out);
