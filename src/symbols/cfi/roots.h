/* Finds the functions at which a stack is whole. */
#pragma once

#include "symbols/function.h"

/* Reads the symbol tables in place, so it waits for no thread that is loading names. */
void cfi_find_roots(struct object *object, elf_range_vec *out);

/* The same question for code that has its names. `frames` may be NULL. */
bool frames_are_root(const struct frames *frames);
