/* From the bytes of a source file, however it was saved, to lines that are safe to show. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"
#include "base/vec.h"

enum { SOURCE_LINES_MAX = 4 << 20 }; /* later lines are left out */

/* Appends the lines, numbered as compilers number them: LF, CRLF and a lone CR each end one. The
 * text may be UTF-8 or, with its mark, UTF-16, which is converted in place. */
void source_text_split(struct buf *text, struct arena *arena, string_vec *lines);
