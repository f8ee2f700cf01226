/* What the user types to find something: alternatives, as in "Book|Curve", and exclusions, as in
 * "!std" or "parse|dump !std". A '|' or '!' that is part of an operator stands for itself, as does
 * any character after a backslash. Case counts only in a term with a capital. Any thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* True if `text` holds one of the wanted terms, or there is none, and no excluded term. Text that
 * holds the whole search as it was typed always matches. */
bool search_matches(const char *text, const char *search);
/* Where a wanted term first occurs, with its `length`; or NULL. */
const char *search_find(const char *text, const char *search, size_t *length);
