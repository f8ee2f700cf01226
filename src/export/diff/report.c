#include "export/diff/report.h"

#include "base/text.h"
#include "export/json/report.h"
#include "export/text/columns.h"
#include "theme/theme.h"

static double rise_in_points(const struct diff_row *row)
{
    return 100 * (row->self.new_share - row->self.old_share);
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
        out, "  %13s",
        figure_of_amount(as_samples ? weight.samples : weight.period, unit, AMOUNT_FULL).text);
}

static void add_amount_heading(struct buf *out, const char *side, const struct rows *rows,
                               bool as_samples)
{
    const char *amount =
        as_samples ? "samples" : unit_infos[selection_event(rows->selection)->unit].quantity;
    buf_printf(out, "%*s %s  ", 12 - (int)strlen(amount), side, amount);
}

static void add_headings(struct buf *out, const struct diff *diff, const struct columns *columns,
                         bool as_samples)
{
    if (selection_event(diff->old->selection)->name != selection_event(diff->new->selection)->name)
        buf_puts(out, "# The events differ, so only the shares can be compared.\n");
    buf_puts(out, "# Shares are of self time. ~ marks a change within sampling noise.\n");
    buf_puts(out, diff->knows_noise ? "#\n" : "# But " DIFF_UNKNOWN_NOISE ".\n#\n");
    buf_puts(out, "#  Change      Old      New  ");
    add_amount_heading(out, "Old", diff->old, as_samples);
    add_amount_heading(out, "New", diff->new, as_samples);
    columns_add_headings(out, columns);
    buf_putc(out, '\n');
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
        add_title(out, "old", old_title, diff->old);
        add_title(out, "new", new_title, diff->new);
        add_headings(out, diff, &columns, options->show_samples);
    }
    vec_each (row, &diff->list) {
        const struct change *self = &row->self;
        if (!is_shown(row, options) || self->old.samples + self->new.samples == 0)
            continue;
        enum colour_set set = rise_in_points(row) > 0 ? SET_WORSE : SET_BETTER;
        theme_printf(out, options->colours, self->is_beyond_noise ? set : SET_DIM, "%c %+7.2f",
                     self->is_beyond_noise ? ' ' : '~', rise_in_points(row));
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

void diff_report_json(struct output *output, const struct diff *diff,
                      const struct report_options *options)
{
    struct json json = {.out = &output->text, .line_depth = 2};
    json_begin_object(&json, NULL);
    json_int(&json, "schema", 1);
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
        if (row->self.is_beyond_noise && !diff->knows_noise)
            json_null(&json, "beyond_noise");
        else
            json_bool(&json, "beyond_noise", row->self.is_beyond_noise);
        json_end_object(&json);
        output_flush(output);
    }
    json_end_array(&json);
    json_end_object(&json);
}
