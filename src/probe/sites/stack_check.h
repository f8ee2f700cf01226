/* A Go function starts by checking that its stack has room. If not, it grows the stack and starts
 * again, so what comes before the check's end can run twice in one call. Private to src/probe. */
#pragma once

#include "code/scopes/place.h"

bool object_is_go(struct object *object);
/* Moves the places within such a check to its end, and drops those in the code that grows the
 * stack. */
void places_skip_stack_checks(place_vec *places);
