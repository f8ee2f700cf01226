/* Text files as Windows editors and PowerShell's redirections save them. Any thread. */
#pragma once

#include <stdbool.h>

#include "base/buf.h"

/* Whether the bytes start with the byte order mark of either kind of UTF-16. */
bool utf16_is_marked(const void *bytes, size_t size);

/* If they do, turns them into UTF-8 without the mark. Half a surrogate pair becomes TEXT_INVALID.
 */
void utf16_convert(struct buf *text);
