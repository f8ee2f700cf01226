#include "export/json/report.h"

#include <math.h>

#include "export/fields.h"
#include "profile/health.h"

static void add_place(struct json *json, const char *file, uint32_t line)
{
    json_string(json, "file", file);
    if (file)
        json_uint(json, "line", line);
    else
        json_null(json, "line");
}

static void add_touched(struct json *json, const struct row_key *key, unsigned keys)
{
    json_string(json, "type", interned_text(key->touched.type));
    if (!(keys & KEY_TYPEOFF))
        return;
    AUTO_FREE struct buf text = {0};
    field_add_key(&text, key, KEY_TYPEOFF);
    json_string(json, "typeoff", buf_text(&text));
    json_string(json, "field", interned_text(key->touched.field));
    if (key->touched.is_type)
        json_uint(json, "offset", key->touched.offset);
    else
        json_null(json, "offset");
}

void json_estimated(struct json *json, const struct rows *rows)
{
    if (rows->keys & KEYS_OF_DATA || rows->selection->is_of_data)
        json_bool(json, "estimated", selection_is_estimate(rows->selection, rows->keys));
}

void json_row_key(struct json *json, const struct row_key *key, unsigned keys)
{
    AUTO_FREE struct buf text = {0};
    if (keys & KEY_SYMBOL)
        json_string(json, "symbol", key->function->name);
    if (keys & KEY_DSO)
        json_string(json, "dso", key->object->name);
    if (keys & KEY_SRCLINE) {
        field_add_key(&text, key, KEY_SRCLINE);
        json_string(json, "srcline", buf_text(&text));
    }
    if (keys & KEY_SRCFILE) {
        buf_truncate(&text, 0);
        field_add_key(&text, key, KEY_SRCFILE);
        json_string(json, "srcfile", buf_text(&text));
    }
    if (keys & KEYS_OF_DATA)
        add_touched(json, key, keys);
    for (enum label label = 0; label < LABEL_COUNT; label++) {
        const struct label_info *info = &label_infos[label];
        if (keys & KEY_OF(label) && info->kind == LABEL_IS_TEXT)
            json_string(json, info->name, interned_text(key->labels.of[label]));
        else if (keys & KEY_OF(label))
            json_int(json, info->name, label_number(key->labels.of[label]));
    }

    if (keys & KEY_SRCLINE)
        add_place(json, key->file, key->line);
    else if (keys & KEY_SRCFILE)
        json_string(json, "file", key->file);
    else if (keys & KEY_SYMBOL)
        add_place(json, key->function->file, key->function->line);
}

static void add_event(struct json *json, const char *key, struct profile *profile,
                      const struct filter *filter)
{
    const struct profile_event *event = &profile->events.items[filter->event];
    struct weight sum = event->samples ? profile_sum(profile, filter) : (struct weight){0};
    json_begin_object(json, key);
    json_string(json, "name", event->name);
    json_amount(json, "samples", sum.samples);
    json_amount(json, "period", sum.period);
    json_uint(json, "lost", event->lost);
    json_end_object(json);
}

static void add_events(struct json *json, struct profile *profile, struct filter filter)
{
    if (profile->events.items[filter.event].is_sum)
        add_event(json, "combined", profile, &filter);
    json_begin_array(json, "events");
    for (filter.event = 0; filter.event < profile->listed_events; filter.event++)
        if (!profile->events.items[filter.event].is_sum)
            add_event(json, NULL, profile, &filter);
    json_end_array(json);
}

void json_note(struct json *json, const struct note *note)
{
    json_string(json, "problem", note->problem);
    json_string(json, "object", note->object);
    json_string(json, "cause", note->cause);
    json_string(json, "advice", note->advice);
}

static void add_findings(struct json *json, const struct health *health)
{
    json_begin_array(json, "health");
    vec_each (finding, &health->findings) {
        json_begin_object(json, NULL);
        json_note(json, &finding->note);
        json_double(json, "share", finding->share < 0 ? NAN : finding->share);
        json_end_object(json);
    }
    json_end_array(json);
}

static void add_health(struct json *json, const struct selection *selection)
{
    struct health health;
    health_assess(selection, &health);
    add_findings(json, &health);
    json_begin_array(json, "objects");
    vec_each (entry, &health.objects) {
        json_begin_object(json, NULL);
        json_string(json, "dso", entry->object->name);
        json_string(json, "path", entry->object->path);
        json_double(json, "share", entry->share);
        json_string(json, "symbols", entry->origins.symbols);
        json_string(json, "lines", entry->origins.lines);
        json_string(json, "unwind", entry->origins.unwind);
        json_end_object(json);
    }
    json_end_array(json);
    health_free(&health);
}

void json_report(struct output *output, struct profile *profile, const struct filter *filter,
                 const struct rows *rows)
{
    struct json json = {.out = &output->text, .line_depth = 2};
    json_begin_object(&json, NULL);
    json_int(&json, "schema", 1);
    add_events(&json, profile, *filter);
    if (profile->subject)
        json_string(&json, "by", profile->subject);
    json_estimated(&json, rows);
    json_begin_array(&json, "rows");
    vec_each (row, &rows->list) {
        json_begin_object(&json, NULL);
        json_row_key(&json, &row->key, rows->keys);
        if (rows->keys & KEY_SYMBOL)
            json_bool(&json, "inlined", row->inlined);
        json_amount(&json, "samples", row->self.samples);
        json_amount(&json, "self", row->self.period);
        json_amount(&json, "total", row->total.period);
        json_estimated(&json, rows);
        if (rows->selection->with_libraries || rows->selection->by_wait)
            json_string(&json, "mostly", row->mostly);
        json_end_object(&json);
        output_reach(output, (double)(row - rows->list.items), (double)rows->list.count);
    }
    json_end_array(&json);
    add_health(&json, rows->selection);
    json_end_object(&json);
}
