/* An input that is text and not a recording: a file, a pipe, or stdin as "-". Blocks. */
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "session/text/slice.h"

/* Whether it starts like text, which no recording does. Nothing is consumed; on a pipe this waits
 * for the first bytes. */
bool text_input_detect(const char *path);

/* Fills the empty `text` with all of it, as UTF-8. The caller frees that, even after an error. */
MUST_CHECK struct error *text_input_read(const char *path, struct buf *text);

static inline struct slice slice_of_buf(const struct buf *text)
{
    return (struct slice){buf_text(text), buf_text(text) + text->length};
}
