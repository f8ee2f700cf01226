#include "code/source/source_text.h"

#include "base/text.h"
#include "base/utf16.h"
#include "code/source/source_file.h"

enum { TAB_STOP = 8 };

static uint32_t from_windows_1252(uint8_t byte)
{
    static const uint16_t from_0x80[32] = {
        0x20ac, '?',    0x201a, 0x0192, 0x201e, 0x2026, 0x2020, 0x2021, 0x02c6, 0x2030, 0x0160,
        0x2039, 0x0152, '?',    0x017d, '?',    '?',    0x2018, 0x2019, 0x201c, 0x201d, 0x2022,
        0x2013, 0x2014, 0x02dc, 0x2122, 0x0161, 0x203a, 0x0153, '?',    0x017e, 0x0178};
    return byte >= 0x80 && byte < 0xa0 ? from_0x80[byte - 0x80] : byte;
}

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
        const char *start = at;
        uint32_t character = *at ? text_decode(&at) : (uint32_t)*at++;
        if (character == TEXT_INVALID && at == start + 1)
            character = from_windows_1252((uint8_t)*start);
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

static bool starts_with(struct bytes text, const char *mark)
{
    return text.size >= strlen(mark) && !memcmp(text.data, mark, strlen(mark));
}

void source_text_split(struct bytes text, struct arena *arena, string_vec *lines)
{
    struct buf converted = {0}, safe = {0};
    if (utf16_is_marked(text.data, text.size)) {
        utf16_convert(&converted, text.data, text.size);
        text = (struct bytes){(const uint8_t *)buf_text(&converted), converted.length};
    } else if (starts_with(text, "\xef\xbb\xbf")) {
        text = (struct bytes){text.data + 3, text.size - 3};
    }

    for (size_t start = 0; start < text.size && lines->count < SOURCE_LINES_MAX;) {
        const uint8_t *line = text.data + start;
        size_t left = text.size - start, length = 0;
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
    buf_free(&converted);
    buf_free(&safe);
}
