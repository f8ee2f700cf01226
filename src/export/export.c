#include "export/export.h"

#include "base/nearest.h"
#include "export/flame/folded.h"
#include "export/flame/svg.h"
#include "export/json/report.h"
#include "export/pprof/pprof.h"
#include "export/script/script.h"
#include "export/text/report.h"
#include "profile/own_code.h"
#include "profile/row_waits.h"

static const char *const format_names[] = {
    [FORMAT_TEXT] = "text",     [FORMAT_JSON] = "json",   [FORMAT_FOLDED] = "folded",
    [FORMAT_SCRIPT] = "script", [FORMAT_PPROF] = "pprof", [FORMAT_SVG] = "svg",
};

const char *format_name(enum format format)
{
    return format_names[format];
}

struct error *format_from_name(const char *name, enum format *out)
{
    struct nearest nearest = {.wanted = name};
    for (size_t format = 0; format < COUNT_OF(format_names); format++) {
        if (!strcasecmp(name, format_names[format])) {
            *out = (enum format)format;
            return NULL;
        }
        nearest_offer(&nearest, format_names[format]);
    }
    return nearest_advise(&nearest, error_usage("there is no format '%s'", name),
                          "the formats are text, json, folded, script, pprof and svg");
}

struct error *format_check_plain(enum format format, const char *what)
{
    if (format == FORMAT_TEXT || format == FORMAT_JSON)
        return NULL;
    return error_usage("%s cannot be written as %s; use text or json", what, format_name(format));
}

unsigned report_named_keys(const struct report_options *options)
{
    return (fields_union(&options->sort) | fields_union(&options->fields)) & ~FIELDS_OF_FIGURES;
}

struct fields report_fields(const struct report_options *options)
{
    struct fields fields = {0};
    unsigned keys = report_named_keys(options);
    bool is_by_value = keys ? keys == KEY_VALUE : options->subject != NULL;
    if (!options->fields.items[0] || options->extends_fields) {
        fields_add(&fields, FIELD_SELF);
        if (options->children != CHILDREN_OFF && !(keys & KEYS_OF_DATA) && !is_by_value)
            fields_add(&fields, FIELD_TOTAL);
        if (options->show_samples)
            fields_add(&fields, FIELD_SAMPLES);
        if (options->show_period)
            fields_add(&fields, FIELD_PERIOD);
    }
    fields_add_those(&fields, &options->fields, ~0U);
    fields_add_those(&fields, &options->sort, FIELDS_OF_FIGURES);
    fields_add_those(&fields, &options->sort, ~0U);
    bool has_usual_keys = options->extends_fields && !options->sort.items[0];
    if (is_by_value) {
        fields_add(&fields, KEY_VALUE);
    } else if (has_usual_keys || !keys) {
        fields_add(&fields, KEY_SYMBOL);
        fields_add(&fields, KEY_DSO);
    }
    return fields;
}

void report_columns(const struct report_options *options, enum key out[SORT_KEYS_MAX + 1])
{
    struct fields fields = report_fields(options);
    for (const unsigned *field = fields.items; *field; field++)
        if (!(*field & FIELDS_OF_FIGURES))
            *out++ = *field;
    *out = 0;
}

unsigned report_keys(const struct report_options *options)
{
    struct fields fields = report_fields(options);
    return fields_union(&fields) & ~FIELDS_OF_FIGURES;
}

/* As in perf, the heaviest rows come first unless the fields or a share among the sort keys say
 * otherwise. Empty for the order that rows have anyway. */
static struct fields order_of_rows(const struct report_options *options)
{
    struct fields order = {0};
    if (options->children == CHILDREN_FIRST)
        fields_add(&order, FIELD_TOTAL);
    if ((options->fields.items[0] && !options->extends_fields) ||
        fields_union(&options->sort) & (FIELD_SELF | FIELD_TOTAL)) {
        fields_add_those(&order, &options->sort, ~0U);
        fields_add_those(&order, &options->fields, ~0U);
    }
    if (order.items[0]) {
        fields_add(&order, FIELD_SELF);
        fields_add(&order, FIELD_TOTAL);
    }
    return order;
}

static struct rows *build_rows(const struct selection *selection,
                               const struct report_options *options)
{
    struct rows *rows = rows_build(selection, report_keys(options));
    struct fields order = order_of_rows(options);
    if (order.items[0])
        fields_sort_rows(&order, rows);
    bool by_total = order.items[0] == FIELD_TOTAL;
    size_t kept = 0;
    vec_each (row, &rows->list) {
        struct weight weight = by_total ? row->total : row->self;
        bool is_blank = options->children == CHILDREN_OFF && row->self.samples == 0;
        if (!is_blank && 100 * selection_share(selection, weight) >= options->percent_limit)
            rows->list.items[kept++] = *row;
    }
    rows->list.count = kept;
    struct library_parts *parts = library_parts_new(rows);
    struct row_waits *waits = row_waits_new(rows);
    vec_each (row, &rows->list) {
        struct library_part part =
            parts ? library_part_of(parts, &row->key) : (struct library_part){0};
        row->mostly = row_mostly(waits, &row->key, &part);
    }
    row_waits_free(waits);
    library_parts_free(parts);
    return rows;
}

unsigned export_labels(enum format format, const struct report_options *options)
{
    if (format == FORMAT_TEXT || format == FORMAT_JSON)
        return report_keys(options) & KEYS_OF_LABELS;
    return format == FORMAT_PPROF ? KEYS_OF_LABELS & ~KEY_CPU : KEY_COMM | KEY_STATE | KEY_VALUE;
}

struct error *export_profile(struct output *output, enum format format, struct session *session,
                             const struct filter *filter, const struct report_options *given)
{
    if (format == FORMAT_SCRIPT)
        return export_script(output, session, filter);
    struct report_options own = *given, *options = &own;
    own.subject = session->profile->subject;
    struct filter chosen = *filter;
    chosen.split = export_labels(format, options);
    chosen.explains_waits = format == FORMAT_TEXT || format == FORMAT_JSON;
    struct selection *selection = profile_select(session->profile, &chosen);
    struct error *error = NULL;
    if (format == FORMAT_FOLDED) {
        export_folded(output, selection);
    } else if (format == FORMAT_PPROF) {
        error = export_pprof(output, selection);
    } else if (format == FORMAT_SVG) {
        export_svg(output, selection, session->title);
    } else {
        struct rows *rows = build_rows(selection, options);
        if (format == FORMAT_JSON)
            json_report(output, session->profile, filter, rows);
        else
            text_report(output, session, rows, options);
        rows_free(rows);
    }
    selection_free(selection);
    return error;
}
