/* From linkage names to the names that people read. Any thread; results are interned. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Longer names are cut, and end in "...". */
enum { NAME_LENGTH_MAX = 16384 };

bool name_is_mangled(const char *name);

/* How much of a symbol's name is left without the suffixes that compilers give to the parts and
 * clones of a function, such as ".cold" and ".isra.0". */
size_t name_length_without_suffix(const char *name);

/* A C++, D or Rust name, without Rust's hash. What follows `length` bytes of `name` is appended as
 * it is. NULL if the name is not mangled, or cannot be read. */
const char *demangle(const char *name, size_t length, bool with_parameters);

const char *name_intern(const char *name, size_t length);
/* A symbol's name, demangled if it can be, with any suffix such as ".cold" or "@plt". A C++ name
 * that demangle() cannot read has "..." for its template arguments. */
const char *demangle_symbol(const char *name);
