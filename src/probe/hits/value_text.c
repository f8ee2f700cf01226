/* The half of value.h that spells values. */

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "probe/hits/value.h"

enum { BRIEF_DIGITS = 6, MOST_DIGITS = 36 };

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
    for (const char *at = value->text; at < value->text + value->text_length;) {
        const char *start = at;
        uint32_t character = *at ? text_decode(&at) : (uint32_t)*at++;
        if (character > '~' && character != TEXT_INVALID &&
            text_safe_character(character) == character)
            buf_add(out, start, at - start);
        else
            while (start < at)
                add_escaped_byte(out, *start++, '"');
    }
    buf_puts(out, value->is_cut ? "\"..." : "\"");
}

/* The fewest digits that read back as the same number. A brief one keeps its whole part, as long as
 * that is shorter than an exponent. */
static void add_float(struct buf *out, const struct value *value, bool is_brief)
{
    long double number = value_number(value);
    size_t start = out->length, size = value->type->size;
    if (is_brief && fabsl(number) >= 1e5L && fabsl(number) < 1e10L) {
        buf_printf(out, "%.0Lf", number);
        return;
    }
    for (int digits = BRIEF_DIGITS; digits <= MOST_DIGITS; digits++) {
        buf_truncate(out, start);
        buf_printf(out, "%.*Lg", digits, number);
        const char *text = out->data + start;
        if (is_brief || isnan(number) ||
            (size == sizeof(float)    ? strtof(text, NULL)
             : size == sizeof(double) ? strtod(text, NULL)
                                      : strtold(text, NULL)) == number)
            return;
    }
}

static void add_digits(struct buf *out, unsigned __int128 number)
{
    const uint64_t group = UINT64_C(10000000000000000000);
    if (number >= group)
        add_digits(out, number / group);
    buf_printf(out, "%0*" PRIu64, number >= group ? 19 : 1, (uint64_t)(number % group));
}

void value_format_digits(struct buf *out, const struct value *value)
{
    bool is_wide = value->type->size > 8;
    bool is_negative = value->type->is_signed && (int64_t)(is_wide ? value->high : value->bits) < 0;
    unsigned __int128 number =
        (unsigned __int128)(is_wide ? value->high : -(uint64_t)is_negative) << 64 | value->bits;
    buf_puts(out, is_negative ? "-" : "");
    add_digits(out, is_negative ? -number : number);
}

static void add_number(struct buf *out, const struct value *value, bool is_brief)
{
    const struct value_type *type = value->type;
    if (type->kind == VALUE_FLOAT) {
        add_float(out, value, is_brief);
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
        value_format_digits(out, value);
    }
}

static void add_value(struct buf *out, const struct value *value, bool is_brief);

static void add_parts(struct buf *out, const struct value *value, bool is_brief)
{
    bool is_sequence = value->type->kind == VALUE_SEQUENCE;
    const char *brackets = is_sequence ? "[]" : value->type->is_tuple ? "()" : "{}";
    buf_putc(out, brackets[0]);
    for (size_t i = 0; i < value->part_count; i++) {
        buf_puts(out, i ? ", " : "");
        if (*brackets == '{') {
            text_add_safe(out, value->parts[i].label);
            buf_puts(out, " = ");
        }
        add_value(out, &value->parts[i], is_brief);
    }
    if (value->is_cut)
        buf_puts(out, value->part_count ? ", ..." : "...");
    if (value->is_cut && is_sequence && !value->missing)
        buf_printf(out, " %" PRIu64 " in all", value->bits);
    buf_putc(out, brackets[1]);
}

/* None, Some(5), Pair(1, 2) or Box {w = 1}. */
static void add_variant(struct buf *out, const struct value *value, bool is_brief)
{
    text_add_safe(out, value->type->name);
    if (!value->part_count)
        return;
    bool has_brackets = value->type->has_fields && !value->parts->missing;
    buf_puts(out, !has_brackets ? "(" : value->parts->type->is_tuple ? "" : " ");
    add_value(out, value->parts, is_brief);
    buf_puts(out, has_brackets ? "" : ")");
}

static void add_value(struct buf *out, const struct value *value, bool is_brief)
{
    if (value->missing && !value->is_cut) {
        buf_putc(out, '<');
        text_add_safe(out, value->missing);
        buf_putc(out, '>');
    } else if (value->text) {
        if (value->type->kind == VALUE_POINTER && !is_brief)
            buf_printf(out, "0x%" PRIx64 " ", value->bits);
        add_string(out, value);
    } else if (value_is_number(value)) {
        add_number(out, value, is_brief);
    } else {
        (value->type->kind == VALUE_VARIANT ? add_variant : add_parts)(out, value, is_brief);
    }
}

void value_format(struct buf *out, const struct value *value)
{
    add_value(out, value, false);
}

void value_format_briefly(struct buf *out, const struct value *value)
{
    add_value(out, value, true);
}
