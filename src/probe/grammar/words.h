/* Where the names in a definition end, which parsing and printing must agree on. Private to
 * src/probe. */
#pragma once

#include <ctype.h>
#include <stdbool.h>

#include "base/buf.h"

#define BLANKS " \t\n\r\v\f"

static inline bool is_word_end(char c)
{
    return !c || isspace((unsigned char)c);
}

/* The length of the C identifier that `text` starts with, or 0. */
size_t identifier_length(const char *text);

/* The same for a name in any source language, which allows more than tracefs does. */
size_t source_word_length(const char *text);

/* Reads a name or a path, less its quotes and backslashes. Returns where it ends, or NULL if a
 * bracket or a quote is left open. */
const char *scan_name(const char *start, struct buf *name);
/* How many bytes at `at` belong to the name at `start` although they look like the end of one. */
size_t joined_length(const char *start, const char *at);

/* Function names have dots too (f.part.0, main.work), so files are known by their endings. */
bool looks_like_file(const char *name);
/* Whether the sign is the function's own, as in Cart::operator+=, and so ends no event name. */
bool names_operator_before(const char *start, const char *equals);
