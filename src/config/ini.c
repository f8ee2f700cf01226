#include "config/ini.h"

#include <ctype.h>

#include "base/intern.h"
#include "base/text.h"
#include "base/utf16.h"

/* What editors and word processors put in place of plain characters; -1 is dropped. */
static int plain_form(uint32_t character)
{
    switch (character) {
    case 0xfeff:
    case 0x200b:
    case 0x1a:
        return -1;
    case '\t':
    case '\f':
    case 0xa0:
    case 0x202f:
    case 0x3000:
        return ' ';
    case 0x2018:
    case 0x2019:
        return '\'';
    case 0x201c:
    case 0x201d:
        return '"';
    case '\r':
        return '\n';
    default:
        return 0;
    }
}

void ini_open(struct ini *ini, const char *bytes, size_t size)
{
    AUTO_FREE struct buf utf8 = {0};
    buf_add(&utf8, bytes, size);
    utf16_convert(&utf8);

    *ini = (struct ini){0};
    for (const char *at = buf_text(&utf8), *end = at + utf8.length; at < end;) {
        const char *start = at;
        if (!*at || text_starts_with(at, "\r\n")) {
            at++;
            continue;
        }
        int plain = plain_form(text_decode(&at));
        if (plain > 0)
            buf_putc(&ini->text, (char)plain);
        else if (!plain)
            buf_add(&ini->text, start, at - start);
    }
}

void ini_close(struct ini *ini)
{
    buf_free(&ini->text);
}

/* The end of the quoted text that starts at `at`, or NULL if none does. */
static const char *closing_quote(const char *at)
{
    return *at == '"' || *at == '\'' ? strchr(at + 1, *at) : NULL;
}

/* A '#' opens a comment unless it is inside a word or stands where a colour would. */
static bool starts_comment(const char *line, const char *at)
{
    if (*at != '#' && *at != ';')
        return false;
    const char *before = at;
    while (before > line && before[-1] == ' ')
        before--;
    if (before == line || !at[1] || at[1] == ' ')
        return true;
    if (before == at)
        return false;
    bool is_rgb = strspn(at + 1, "0123456789abcdefABCDEF") == 6 && !isalnum((unsigned char)at[7]);
    return *at == ';' || !(is_rgb || strchr("=,:", before[-1]));
}

static void cut_comment(char *line)
{
    for (char *at = line; *at; at++) {
        const char *quote = at == line || strchr(" =,:", at[-1]) ? closing_quote(at) : NULL;
        if (quote) {
            at += quote - at;
        } else if (starts_comment(line, at)) {
            *at = '\0';
            return;
        }
    }
}

static char *trim(char *text, const char *unwanted)
{
    text += strspn(text, unwanted);
    for (size_t length = strlen(text); length && strchr(unwanted, text[length - 1]);)
        text[--length] = '\0';
    return text;
}

static char *clean_name(char *name)
{
    for (char *at = name; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return trim(name, " \"'");
}

static struct ini_line parse_line(char *text, unsigned number)
{
    struct ini_line line = {INI_MALFORMED, number, text, NULL};
    if (*text == '[') {
        char *end = strchr(text, ']');
        if (end && (!end[1] || strchr("#;", end[1]))) {
            *end = '\0';
            line.kind = INI_SECTION;
            line.name = clean_name(text + 1);
        }
        return line;
    }
    char *equals = strpbrk(text, "=:");
    if (equals == text || (!equals && strchr(text, ' ')))
        return line;
    if (equals) {
        *equals = '\0';
        line.value = trim(equals + 1, " ");
    }
    line.kind = INI_SETTING;
    line.name = clean_name(text);
    return line;
}

struct ini_line ini_next(struct ini *ini)
{
    while (ini->at < ini->text.length) {
        char *text = ini->text.data + ini->at;
        size_t length = strcspn(text, "\n");
        text[length] = '\0';
        ini->at += length + 1;
        ini->line++;
        cut_comment(text);
        text = trim(text, " ");
        if (*text)
            return parse_line(text, ini->line);
    }
    return (struct ini_line){.kind = INI_END};
}

const char *ini_unquote(const char *value)
{
    size_t length = strlen(value);
    if (closing_quote(value) && value[length - 1] == value[0])
        return intern_n(value + 1, length - 2);
    return intern(value);
}

void ini_split(const char *value, string_vec *words)
{
    const char *quote = closing_quote(value);
    if (quote && !quote[1] && quote - value > 2)
        value = ini_unquote(value); /* the whole list is in quotes, rather than one character */
    while (*(value += strspn(value, " ,"))) {
        quote = closing_quote(value);
        size_t length = quote ? (size_t)(quote - value - 1) : strcspn(value, " ,");
        if (length)
            vec_push(words, intern_n(value + (quote != NULL), length));
        value = quote ? quote + 1 : value + length;
    }
}

void ini_add_quoted(struct buf *out, const char *text)
{
    bool is_plain = *text && !strpbrk(text, " #;\"'");
    const char *quote = is_plain ? "" : strchr(text, '"') ? "'" : "\"";
    buf_puts(out, quote);
    text_add_safe(out, text);
    buf_puts(out, quote);
}
