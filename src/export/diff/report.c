#include "export/diff/report.h"

#include "base/text.h"
#include "export/json/report.h"
#include "export/text/columns.h"
#include "profile/overall.h"
#include "theme/theme.h"

enum { POINTS_WIDTH = 7, AMOUNT_WIDTH = 13 };

static struct overall overall_of_diff(const struct diff *diff)
{
    return overall_of(diff->old->selection, diff->new->selection, diff->measure);
}

static bool is_shown(const struct diff_row *row, const struct report_options *options)
{
    return 100 * MAX(row->self.old_share, row->self.new_share) >= options->percent_limit;
}

/* Enough of a row for the columns of its keys. */
static struct row keys_of(const struct diff_row *row)
{
    return (struct row){.key = row->key,
                        .inlined =
                            (!row->old || row->old->inlined) && (!row->new || row->new->inlined)};
}

static void add_title(struct buf *out, const char *side, const char *title, const struct rows *rows)
{
    buf_printf(out, "# %s: ", side);
    text_add_safe(out, title);
    buf_puts(out, ", ");
    column_add_total(out, rows->selection);
    buf_putc(out, '\n');
}

static void add_amount(struct buf *out, const struct rows *rows, struct weight weight,
                       bool as_samples)
{
    enum unit unit = as_samples ? UNIT_COUNT : selection_event(rows->selection)->unit;
    buf_printf(
        out, "  %*s", AMOUNT_WIDTH,
        figure_of_amount(as_samples ? weight.samples : weight.period, unit, AMOUNT_FULL).text);
}

static void add_amount_heading(struct buf *out, const char *side, const struct rows *rows,
                               bool as_samples)
{
    const char *amount =
        as_samples ? "samples" : unit_infos[selection_event(rows->selection)->unit].quantity;
    buf_printf(out, "%*s %s  ", AMOUNT_WIDTH - 1 - (int)strlen(amount), side, amount);
}

static void add_headings(struct buf *out, const struct diff *diff, const struct columns *columns,
                         bool as_samples)
{
    buf_puts(out, diff->measure.is_absolute ? "# Changes are of self time itself."
                                            : "# Shares are of self time.");
    buf_puts(out, " ~ marks a change within sampling noise.\n");
    if (!diff->measure.is_absolute && overall_of_diff(diff).change.is_beyond_noise)
        buf_puts(
            out,
            "# The whole has changed, so a share can rise while its time falls: see --absolute.\n");
    buf_puts(out, diff->knows_noise ? "#\n" : "# But " DIFF_UNKNOWN_NOISE ".\n#\n");
    buf_printf(out, "# %*s      Old      New  ",
               diff->measure.is_absolute ? AMOUNT_WIDTH : POINTS_WIDTH, "Change");
    add_amount_heading(out, "Old", diff->old, as_samples);
    add_amount_heading(out, "New", diff->new, as_samples);
    columns_add_headings(out, columns);
    buf_putc(out, '\n');
}

static void add_overall(struct buf *out, const struct diff *diff)
{
    struct overall overall = overall_of_diff(diff);
    if (overall.is_known) {
        buf_puts(out, "# ");
        overall_describe(out, &overall, selection_event(diff->new->selection), false);
        buf_putc(out, '\n');
    } else if (!periods_are_comparable(diff->old->selection, diff->new->selection)) {
        buf_puts(out, "# The events differ, so only the shares can be compared.\n");
    }
}

static void add_change(struct buf *out, const struct diff *diff, const struct change *change,
                       const struct theme *colours)
{
    enum colour_set set = !change->is_beyond_noise ? SET_DIM
                          : change->rise > 0       ? SET_WORSE
                                                   : SET_BETTER;
    char mark = change->is_beyond_noise ? ' ' : '~';
    if (diff->measure.is_absolute)
        theme_printf(out, colours, set, "%c %*s", mark, AMOUNT_WIDTH,
                     figure_of_difference(change->new.period - change->old.period,
                                          selection_event(diff->new->selection)->unit, AMOUNT_FULL)
                         .text);
    else
        theme_printf(out, colours, set, "%c %+*.2f", mark, POINTS_WIDTH, 100 * change->rise);
}

/* The side whose figures are estimates, if only one's are. */
static const struct rows *estimated_side(const struct diff *diff)
{
    return selection_is_estimate(diff->old->selection, diff->old->keys) ? diff->old : diff->new;
}

void diff_report_text(struct output *output, const struct diff *diff, const char *old_title,
                      const char *new_title, const struct report_options *options)
{
    struct buf *out = &output->text;
    struct fields keys = {0}, all = report_fields(options);
    fields_add_those(&keys, &all, ~FIELDS_OF_FIGURES);
    struct columns columns = columns_make(&keys, options);
    vec_each (row, &diff->list) {
        struct row named = keys_of(row);
        columns_fit(&columns, &named);
    }
    if (!options->quiet) {
        add_overall(out, diff);
        add_title(out, "old", old_title, diff->old);
        add_title(out, "new", new_title, diff->new);
        column_add_caveat(out, estimated_side(diff), options->colours);
        add_headings(out, diff, &columns, options->show_samples);
    }
    vec_each (row, &diff->list) {
        const struct change *self = &row->self;
        if (!is_shown(row, options) || self->old.samples + self->new.samples == 0)
            continue;
        add_change(out, diff, self, options->colours);
        buf_printf(out, "  %6.2f%%  %6.2f%%", 100 * self->old_share, 100 * self->new_share);
        add_amount(out, diff->old, self->old, options->show_samples);
        add_amount(out, diff->new, self->new, options->show_samples);
        struct row named = keys_of(row);
        columns_add_row(out, &columns, NULL, &named);
        buf_putc(out, '\n');
        output_flush(output);
    }
    columns_free(&columns);
}

static void json_verdict(struct json *json, const struct diff *diff, const struct change *change)
{
    if (change->is_beyond_noise && !diff->knows_noise)
        json_null(json, "beyond_noise");
    else
        json_bool(json, "beyond_noise", change->is_beyond_noise);
}

static void json_overall(struct json *json, const struct diff *diff)
{
    struct overall overall = overall_of_diff(diff);
    if (!overall.is_known) {
        json_null(json, "overall");
        return;
    }
    json_begin_object(json, "overall");
    json_amount(json, "old", overall.change.old.period);
    json_amount(json, "new", overall.change.new.period);
    json_double(json, "change", overall.percent / 100);
    json_verdict(json, diff, &overall.change);
    if (overall.doubt)
        json_string(json, "doubt", overall.doubt);
    json_end_object(json);
}

void diff_report_json(struct output *output, const struct diff *diff,
                      const struct report_options *options)
{
    struct json json = {.out = &output->text, .line_depth = 2};
    json_begin_object(&json, NULL);
    json_int(&json, "schema", 1);
    json_bool(&json, "absolute", diff->measure.is_absolute);
    json_overall(&json, diff);
    json_estimated(&json, estimated_side(diff));
    json_begin_array(&json, "rows");
    vec_each (row, &diff->list) {
        if (!is_shown(row, options))
            continue;
        json_begin_object(&json, NULL);
        json_row_key(&json, &row->key, diff->new->keys);
        json_double(&json, "old", row->self.old_share);
        json_double(&json, "new", row->self.new_share);
        json_amount(&json, "old_self", row->self.old.period);
        json_amount(&json, "new_self", row->self.new.period);
        json_verdict(&json, diff, &row->self);
        json_estimated(&json, estimated_side(diff));
        json_end_object(&json);
        output_flush(output);
    }
    json_end_array(&json);
    json_end_object(&json);
}
