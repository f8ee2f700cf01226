#include "export/probes/hits.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "export/json/json.h"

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
    AUTO_FREE char *digits = xasprintf("%.0Lf", number);
    json_string(json, key, digits);
}

static void write_value(struct json *json, const char *key, const struct value *value)
{
    enum value_kind kind = value->type->kind;
    if (value->missing || kind == VALUE_STRING)
        json_string(json, key, value->missing ? NULL : value->text);
    else if (kind == VALUE_POINTER)
        json_address(json, key, value->bits);
    else if (kind == VALUE_BOOL && value->bits <= 1)
        json_bool(json, key, value->bits);
    else if (kind == VALUE_FLOAT)
        write_float(json, key, value);
    else
        write_integer(json, key, value);
}

static void write_values(struct json *json, const struct hit *hit)
{
    const struct probe_value *names = hit->probe->values.items;
    size_t count = hit->probe->values.count;
    bool has_cut = false;
    json_begin_object(json, "values");
    for (size_t i = 0; i < count; i++) {
        write_value(json, names[i].key, &hit->values[i]);
        has_cut |= hit->values[i].is_cut;
    }
    json_end_object(json);

    json_begin_object(json, "missing");
    for (size_t i = 0; i < count; i++)
        if (hit->values[i].missing)
            json_string(json, names[i].key, hit->values[i].missing);
    json_end_object(json);

    if (!has_cut)
        return;
    json_begin_array(json, "cut");
    for (size_t i = 0; i < count; i++)
        if (hit->values[i].is_cut)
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
    write_values(&json, hit);
    json_bool(&json, "sampled", hit->is_sampled);
    json_end_object(&json);
}
