/* C++ names that are too new for the demangler, such as those with the constraints that clang has
 * mangled since version 17. Any thread. */
#pragma once

#include <stdbool.h>

#include "base/buf.h"

/* Appends a mangled name for the same function that any demangler reads: it has "..." for each list
 * of template arguments, and no parameters. False if `mangled` is no C++ name. */
bool name_simplify(const char *mangled, struct buf *out);
