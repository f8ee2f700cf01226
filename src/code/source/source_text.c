#include "code/source/source_text.h"

#include "base/text.h"
#include "base/utf16.h"
#include "code/source/source_file.h"

enum { TAB_STOP = 8 };

static bool is_plain(const uint8_t *line, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (line[i] < ' ' || line[i] > '~')
            return false;
    return true;
}

static void add_safe_line(struct buf *out, const uint8_t *line, size_t length)
{
    /* Room for the last character to end, and for a NUL. */
    char copy[SOURCE_LINE_MAX + 4] = {0};
    memcpy(copy, line, MIN(length, sizeof copy - 1));
    size_t column = 0;
    for (const char *at = copy; at < copy + MIN(length, SOURCE_LINE_MAX);) {
        uint32_t character = *at ? text_decode(&at) : (uint32_t)*at++;

        if (character == '\t' || character == '\f') {
            size_t spaces = character == '\t' ? TAB_STOP - column % TAB_STOP : 0;
            buf_repeat(out, ' ', spaces);
            column += spaces;
            continue;
        }
        character = character ? text_safe_character(character) : '?';
        text_encode(out, character);
        column += (size_t)text_character_width(character);
    }
    if (length > SOURCE_LINE_MAX)
        buf_puts(out, "...");
}

void source_text_split(struct buf *text, struct arena *arena, string_vec *lines)
{
    AUTO_FREE struct buf safe = {0};
    utf16_convert(text);
    size_t start = text_starts_with(buf_text(text), "\xef\xbb\xbf") ? 3 : 0;
    while (start < text->length && lines->count < SOURCE_LINES_MAX) {
        const uint8_t *line = (const uint8_t *)text->data + start;
        size_t left = text->length - start, length = 0;
        while (length < left && line[length] != '\n' && line[length] != '\r')
            length++;
        bool is_crlf = length + 1 < left && line[length] == '\r' && line[length + 1] == '\n';
        start += length + 1 + is_crlf;

        if (length <= SOURCE_LINE_MAX && is_plain(line, length)) {
            vec_push(lines, length ? arena_strndup(arena, (const char *)line, length) : "");
        } else {
            buf_truncate(&safe, 0);
            add_safe_line(&safe, line, length);
            vec_push(lines, arena_strdup(arena, buf_text(&safe)));
        }
    }
}
