/* A growing run of bytes that always ends in an uncounted NUL. Zero is the empty buffer. */
#pragma once

#include <stdarg.h>

#include "base/alloc.h"

struct buf {
    char *data; /* NULL until something is added */
    size_t length, capacity;
};

void buf_add(struct buf *buf, const void *bytes, size_t length);
void buf_puts(struct buf *buf, const char *text);
void buf_putc(struct buf *buf, char byte);
void buf_repeat(struct buf *buf, char byte, size_t count);
void buf_printf(struct buf *buf, const char *format, ...) PRINTF_LIKE(2, 3);
void buf_vprintf(struct buf *buf, const char *format, va_list args) PRINTF_LIKE(2, 0);
/* In a function like printf: appends what its own arguments, from `format` on, say. */
#define buf_add_arguments(buf, format)                                                             \
    do {                                                                                           \
        va_list arguments_;                                                                        \
        va_start(arguments_, format);                                                              \
        buf_vprintf(buf, format, arguments_);                                                      \
        va_end(arguments_);                                                                        \
    } while (0)
/* Keeps at most the first `length` bytes. */
void buf_truncate(struct buf *buf, size_t length);
/* Hands the text to the caller to free, and leaves the buffer empty. */
char *buf_take(struct buf *buf);
void buf_free(struct buf *buf);

static inline const char *buf_text(const struct buf *buf)
{
    return buf->data ? buf->data : "";
}
