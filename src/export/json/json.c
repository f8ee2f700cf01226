#include "export/json/json.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/text.h"

static void add_escaped(struct buf *out, const char *text)
{
    while (*text) {
        size_t plain = 0;
        while (text[plain] >= 0x20 && text[plain] < 0x7f && text[plain] != '"' &&
               text[plain] != '\\')
            plain++;
        buf_add(out, text, plain);
        text += plain;
        if (!*text)
            break;
        uint32_t character = text_decode(&text);
        if (character == '"' || character == '\\')
            buf_printf(out, "\\%c", (char)character);
        else if (text_safe_character(character) != character)
            buf_printf(out, "\\u%04" PRIx32, character);
        else
            text_encode(out, character);
    }
}

/* A NUL follows the text. */
static void add_quoted(struct buf *out, const char *text, size_t length)
{
    buf_putc(out, '"');
    for (const char *part = text; part <= text + length; part += strlen(part) + 1) {
        buf_puts(out, part > text ? "\\u0000" : "");
        add_escaped(out, part);
    }
    buf_putc(out, '"');
}

static void start_line(struct json *json)
{
    buf_putc(json->out, '\n');
    buf_repeat(json->out, ' ', 2 * (size_t)json->depth);
}

static void begin_value(struct json *json, const char *key)
{
    bool has_own_line = json->depth > 0 && json->depth <= json->line_depth;
    if (json->needs_comma && json->depth > 0)
        buf_puts(json->out, has_own_line ? "," : ", ");
    if (has_own_line)
        start_line(json);
    if (key) {
        add_quoted(json->out, key, strlen(key));
        buf_puts(json->out, ": ");
    }
    json->needs_comma = true;
}

static void begin_container(struct json *json, const char *key, char bracket)
{
    begin_value(json, key);
    buf_putc(json->out, bracket);
    json->depth++;
    json->needs_comma = false;
}

static void end_container(struct json *json, char bracket)
{
    if (json->depth-- <= json->line_depth && json->needs_comma)
        start_line(json);
    buf_putc(json->out, bracket);
    json->needs_comma = true;
    if (json->depth == 0)
        buf_putc(json->out, '\n');
}

void json_begin_object(struct json *json, const char *key)
{
    begin_container(json, key, '{');
}

void json_end_object(struct json *json)
{
    end_container(json, '}');
}

void json_begin_array(struct json *json, const char *key)
{
    begin_container(json, key, '[');
}

void json_end_array(struct json *json)
{
    end_container(json, ']');
}

void json_string(struct json *json, const char *key, const char *value)
{
    begin_value(json, key);
    if (value)
        add_quoted(json->out, value, strlen(value));
    else
        buf_puts(json->out, "null");
}

void json_text(struct json *json, const char *key, const char *value, size_t length)
{
    begin_value(json, key);
    add_quoted(json->out, value, length);
}

void json_null(struct json *json, const char *key)
{
    json_string(json, key, NULL);
}

void json_int(struct json *json, const char *key, int64_t value)
{
    begin_value(json, key);
    buf_printf(json->out, "%" PRId64, value);
}

void json_uint(struct json *json, const char *key, uint64_t value)
{
    begin_value(json, key);
    buf_printf(json->out, "%" PRIu64, value);
}

void json_double(struct json *json, const char *key, double value)
{
    begin_value(json, key);
    if (!isfinite(value)) {
        buf_puts(json->out, "null");
        return;
    }
    /* The fewest digits that read back as the same number. */
    size_t start = json->out->length;
    for (int digits = 15; digits <= 17; digits++) {
        buf_truncate(json->out, start);
        buf_printf(json->out, "%.*g", digits, value);
        if (strtod(json->out->data + start, NULL) == value)
            break;
    }
}

void json_amount(struct json *json, const char *key, double amount)
{
    if (amount < 0x1p63)
        json_int(json, key, llround(amount));
    else
        json_double(json, key, amount);
}

void json_bool(struct json *json, const char *key, bool value)
{
    begin_value(json, key);
    buf_puts(json->out, value ? "true" : "false");
}

void json_address(struct json *json, const char *key, uint64_t value)
{
    begin_value(json, key);
    buf_printf(json->out, "\"0x%" PRIx64 "\"", value);
}
