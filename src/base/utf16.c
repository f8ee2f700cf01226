#include "base/utf16.h"

#include <errno.h>
#include <iconv.h>
#include <string.h>

#include "base/text.h"

bool utf16_is_marked(const void *bytes, size_t size)
{
    return size >= 2 && (!memcmp(bytes, "\xff\xfe", 2) || !memcmp(bytes, "\xfe\xff", 2));
}

void utf16_convert(struct buf *text)
{
    iconv_t converter;
    if (!utf16_is_marked(text->data, text->length) ||
        (intptr_t)(converter = iconv_open("UTF-8", "UTF-16")) == -1)
        return;
    struct buf wide = *text;
    *text = (struct buf){0};
    for (char *from = wide.data; wide.length >= 2;) {
        char chunk[4096], *to = chunk;
        bool is_stuck =
            iconv(converter, &from, &wide.length, &to, &(size_t){sizeof chunk}) == SIZE_MAX &&
            errno != E2BIG;
        buf_add(text, chunk, to - chunk);
        if (is_stuck && wide.length >= 2) {
            text_encode(text, TEXT_INVALID);
            from += 2;
            wide.length -= 2;
        }
    }
    iconv_close(converter);
    buf_free(&wide);
}
