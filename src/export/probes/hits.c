#include "export/probes/hits.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"

/* Past this, a reader that keeps numbers as doubles would round them. */
#define LARGEST_EXACT 0x1p53L

void hit_write_text(struct buf *out, const struct hit *hit, uint64_t armed_at,
                    const struct theme *colours)
{
    theme_printf(out, colours, SET_DIM, "%11.6f", hit_seconds(hit, armed_at));
    theme_add(out, colours, SET_WARNING, hit->is_sampled ? " ~ " : "   ");
    text_add_safe(out, hit->comm);
    buf_printf(out, " %d/%d  ", hit->pid, hit->tid);
    theme_add(out, colours, SET_PROBE_MARK, hit->site->event);
    theme_printf(out, colours, SET_ADDR, " 0x%" PRIx64, hit->site->address.v);
    if (hit->site->kind == SITE_TAIL_CALL)
        buf_puts(out, " (tail call)");
    if (hit->probe->values.count) {
        buf_puts(out, "  ");
        theme_begin(out, colours, SET_PROBE_VALUE);
        hit_format_values(out, hit);
        theme_end(out, colours);
    }
    buf_putc(out, '\n');
}

static void write_float(struct json *json, const char *key, const struct value *value)
{
    long double number = value_number(value);
    if (isfinite(number))
        json_double(json, key, (double)number);
    else
        json_string(json, key, isnan(number) ? "NaN" : number < 0 ? "-Infinity" : "Infinity");
}

static void write_integer(struct json *json, const char *key, const struct value *value)
{
    long double number = value_number(value);
    if (fabsl(number) <= LARGEST_EXACT) {
        json_int(json, key, (int64_t)number);
        return;
    }
    AUTO_FREE struct buf digits = {0};
    value_format_digits(&digits, value);
    json_string(json, key, digits.data);
}

static void write_value(struct json *json, const char *key, const struct value *value);

static void write_parts(struct json *json, const char *key, const struct value *value)
{
    enum value_kind kind = value->type->kind;
    (kind == VALUE_SEQUENCE ? json_begin_array : json_begin_object)(json, key);
    for (size_t i = 0; i < value->part_count; i++)
        write_value(json, kind == VALUE_VARIANT ? value->type->name : value->parts[i].label,
                    &value->parts[i]);
    (kind == VALUE_SEQUENCE ? json_end_array : json_end_object)(json);
}

static void write_value(struct json *json, const char *key, const struct value *value)
{
    enum value_kind kind = value->type->kind;
    if (value->missing)
        json_null(json, key);
    else if (kind == VALUE_STRING)
        json_text(json, key, value->text, value->text_length);
    else if (kind == VALUE_VARIANT && !value->part_count)
        json_string(json, key, value->type->name);
    else if (kind > VALUE_STRING)
        write_parts(json, key, value);
    else if (kind == VALUE_POINTER)
        json_address(json, key, value->bits);
    else if (kind == VALUE_BOOL && value->bits <= 1)
        json_bool(json, key, value->bits);
    else if (kind == VALUE_FLOAT)
        write_float(json, key, value);
    else
        write_integer(json, key, value);
}

/* A part goes by its path, such as "order.lines[2]". */
static void write_missing(struct json *json, struct buf *path, const struct value *value)
{
    size_t length = path->length;
    if (value->missing)
        json_string(json, buf_text(path), value->missing);
    for (size_t i = 0; i < value->part_count; i++) {
        if (value->type->kind == VALUE_SEQUENCE)
            buf_printf(path, "[%zu]", i);
        else
            buf_printf(path, ".%s", value->parts[i].label ?: value->type->name);
        write_missing(json, path, &value->parts[i]);
        buf_truncate(path, length);
    }
}

static bool is_cut(const struct value *value)
{
    for (size_t i = 0; i < value->part_count; i++)
        if (is_cut(&value->parts[i]))
            return true;
    return value->is_cut && value->type->kind != VALUE_POINTER;
}

void hit_write_values(struct json *json, const struct hit *hit)
{
    const struct probe_value *names = hit->probe->values.items;
    size_t count = hit_value_count(hit);
    bool has_cut = false;
    json_begin_object(json, "values");
    for (size_t i = 0; i < count; i++) {
        write_value(json, names[i].key, &hit->values[i]);
        has_cut |= is_cut(&hit->values[i]);
    }
    json_end_object(json);

    json_begin_object(json, "missing");
    AUTO_FREE struct buf path = {0};
    for (size_t i = 0; i < count; i++) {
        buf_truncate(&path, 0);
        buf_puts(&path, names[i].key);
        write_missing(json, &path, &hit->values[i]);
    }
    json_end_object(json);

    if (!has_cut)
        return;
    json_begin_array(json, "cut");
    for (size_t i = 0; i < count; i++)
        if (is_cut(&hit->values[i]))
            json_string(json, NULL, names[i].key);
    json_end_array(json);
}

void hit_write_json(struct buf *out, const struct hit *hit, uint64_t armed_at)
{
    struct json json = {.out = out};
    json_begin_object(&json, NULL);
    json_double(&json, "time", hit_seconds(hit, armed_at));
    json_int(&json, "pid", hit->pid);
    json_int(&json, "tid", hit->tid);
    json_string(&json, "comm", hit->comm);
    json_string(&json, "probe", hit->site->event);
    json_address(&json, "site", hit->site->address.v);
    if (hit->site->kind == SITE_TAIL_CALL)
        json_bool(&json, "tail_call", true);
    hit_write_values(&json, hit);
    json_bool(&json, "sampled", hit->is_sampled);
    json_end_object(&json);
}
