#include "base/buf.h"

#include <stdio.h>
#include <string.h>

static char *room_for(struct buf *buf, size_t length)
{
    if (!buf->data || buf->capacity - buf->length <= length) {
        buf->capacity = 2 * buf->length + length + 32;
        buf->data = xreallocarray(buf->data, buf->capacity, 1);
    }
    return buf->data + buf->length;
}

static void grown_by(struct buf *buf, size_t length)
{
    buf->length += length;
    buf->data[buf->length] = '\0';
}

void buf_add(struct buf *buf, const void *bytes, size_t length)
{
    char *end = room_for(buf, length);
    if (length)
        memcpy(end, bytes, length);
    grown_by(buf, length);
}

void buf_puts(struct buf *buf, const char *text)
{
    buf_add(buf, text, strlen(text));
}

void buf_putc(struct buf *buf, char byte)
{
    *room_for(buf, 1) = byte;
    grown_by(buf, 1);
}

void buf_repeat(struct buf *buf, char byte, size_t count)
{
    memset(room_for(buf, count), byte, count);
    grown_by(buf, count);
}

void buf_printf(struct buf *buf, const char *format, ...)
{
    buf_add_arguments(buf, format);
}

void buf_vprintf(struct buf *buf, const char *format, va_list args)
{
    va_list again;
    va_copy(again, args);
    char *end = room_for(buf, 64);
    size_t room = buf->capacity - buf->length;
    int printed = vsnprintf(end, room, format, args);
    size_t length = printed < 0 ? 0 : (size_t)printed;
    if (length >= room)
        vsnprintf(room_for(buf, length), length + 1, format, again);
    va_end(again);
    grown_by(buf, length);
}

void buf_truncate(struct buf *buf, size_t length)
{
    if (length < buf->length) {
        buf->length = length;
        buf->data[length] = '\0';
    }
}

char *buf_take(struct buf *buf)
{
    char *text = buf->data ? buf->data : xstrdup("");
    *buf = (struct buf){0};
    return text;
}

void buf_free(struct buf *buf)
{
    free(buf->data);
    *buf = (struct buf){0};
}
