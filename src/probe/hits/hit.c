#include "probe/hits/hit.h"

#include <inttypes.h>

#include "base/text.h"

static void free_attached(struct attachment *attachment)
{
    hit_free((struct hit *)attachment);
}

struct hit *hit_new(const struct probe *probe, const struct probe_site *site)
{
    struct hit *hit = xcalloc(1, sizeof *hit + probe->values.count * sizeof *hit->values);
    hit->attachment.free = free_attached;
    hit->probe = probe;
    hit->site = site;
    for (size_t i = 0; i < probe->values.count; i++) {
        hit->values[i].type = &site->fetches[i].type;
        hit->values[i].missing = site->fetches[i].missing;
    }
    return hit;
}

void hit_free(struct hit *hit)
{
    for (size_t i = 0; i < hit->probe->values.count; i++)
        free(hit->values[i].text);
    vec_free(&hit->stack);
    free(hit);
}

void hits_free(hit_vec *hits)
{
    vec_each (hit, hits)
        hit_free(*hit);
    vec_free(hits);
}

void value_set_string(struct value *value, const char *bytes, size_t size)
{
    size_t array_size = value->type->string_limit ? value->type->string_limit : SIZE_MAX;
    size = MIN(size, MIN(array_size, STRING_BYTES_MAX));
    size_t length = strnlen(bytes, size);
    value->text = xstrndup(bytes, length);
    value->is_cut = length == size && size != array_size;
}

void value_set_number(struct value *value, const struct fetch *fetch, const uint64_t *results)
{
    if (!fetch_evaluate(fetch, results, &value->bits))
        value->missing = "division by zero";
}

long double value_number(const struct value *value)
{
    union {
        uint64_t bits;
        float narrow;
        double wide;
    } same = {value->bits};
    if (value->type->kind == VALUE_FLOAT)
        return value->type->size == sizeof(float) ? same.narrow : same.wide;
    return value->type->is_signed ? (long double)(int64_t)value->bits : (long double)value->bits;
}

const char *value_enumerator(const struct value *value)
{
    for (size_t i = 0; i < value->type->enumerator_count; i++)
        if (value->type->enumerators[i].value == value->bits)
            return value->type->enumerators[i].name;
    return NULL;
}

static void add_escaped_byte(struct buf *out, unsigned char byte, char quote)
{
    static const char special[] = "\n\r\t\\", letters[] = "nrt\\";
    const char *found = byte ? strchr(special, byte) : NULL;
    if (found || byte == (unsigned char)quote)
        buf_printf(out, "\\%c", found ? letters[found - special] : quote);
    else if (byte < ' ' || byte > '~')
        buf_printf(out, "\\x%02x", byte);
    else
        buf_putc(out, (char)byte);
}

static void add_string(struct buf *out, const struct value *value)
{
    buf_putc(out, '"');
    for (const char *at = value->text; *at;) {
        const char *start = at;
        uint32_t character = text_decode(&at);
        if (character > '~' && character != TEXT_INVALID &&
            text_safe_character(character) == character)
            buf_add(out, start, at - start);
        else
            while (start < at)
                add_escaped_byte(out, *start++, '"');
    }
    buf_puts(out, value->is_cut ? "\"..." : "\"");
}

/* The fewest digits that read back as the same number. */
static void add_float(struct buf *out, const struct value *value)
{
    double number = (double)value_number(value);
    size_t start = out->length;
    for (int digits = 6; digits <= 17; digits++) {
        buf_truncate(out, start);
        buf_printf(out, "%.*g", digits, number);
        const char *text = out->data + start;
        if ((value->type->size == sizeof(float) ? strtof(text, NULL) : strtod(text, NULL)) ==
            number)
            return;
    }
}

void value_format(struct buf *out, const struct value *value)
{
    const struct value_type *type = value->type;
    if (value->missing) {
        buf_putc(out, '<');
        text_add_safe(out, value->missing);
        buf_putc(out, '>');
    } else if (type->kind == VALUE_STRING) {
        add_string(out, value);
    } else if (type->kind == VALUE_FLOAT) {
        add_float(out, value);
    } else if (type->kind == VALUE_BOOL && value->bits <= 1) {
        buf_puts(out, value->bits ? "true" : "false");
    } else if (type->kind == VALUE_CHAR && value->bits >= ' ' && value->bits <= '~') {
        buf_printf(out, "%d '", (int)value->bits);
        add_escaped_byte(out, (unsigned char)value->bits, '\'');
        buf_putc(out, '\'');
    } else if (value_enumerator(value)) {
        text_add_safe(out, value_enumerator(value));
    } else if (type->kind == VALUE_POINTER || type->is_hex) {
        buf_printf(out, "0x%" PRIx64, value->bits);
    } else {
        buf_printf(out, "%.0Lf", value_number(value));
    }
}

void hit_format_values(struct buf *out, const struct hit *hit)
{
    for (size_t i = 0; i < hit->probe->values.count; i++) {
        buf_puts(out, i ? "  " : "");
        text_add_safe(out, hit->probe->values.items[i].key);
        buf_puts(out, " = ");
        value_format(out, &hit->values[i]);
    }
}
