/* From the name that a user typed to one function.
 *
 * Besides a name, a name with parameters, a linkage name or the end of a qualified name, it takes
 * NAME@FILE, NAME@FILE:LINE and NAME@0xADDRESS, which tell namesakes apart. An unknown name's error
 * offers the nearest ones, and an ambiguous one's lists the candidates. In printed output, a
 * function in a program's or library's symbol table goes before a kernel or inlined namesake in
 * another object. */
#pragma once

#include "profile/selection.h"

/* Among the objects of a profile, or those that `dsos` names unless it is empty. Functions with
 * samples in `selection` are preferred. Main thread; blocks. */
MUST_CHECK struct error *lookup_in_profile(const struct selection *selection, string_vec dsos,
                                           const char *symbol, const struct function **out);
/* The first of `functions` that it names, or NULL. Blocks only for NAME@0xADDRESS. */
const struct function *lookup_among(const function_vec *functions, const char *symbol);
/* A bare 0xADDRESS names the function there. Blocks. */
MUST_CHECK struct error *lookup_in_object(struct object *object, const char *symbol,
                                          const struct function **out);
