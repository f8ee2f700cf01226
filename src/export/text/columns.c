#include "export/text/columns.h"

#include "base/shorten.h"
#include "base/text.h"
#include "theme/theme.h"

enum {
    LONGEST_NAME = 120,
    WIDEST_COLUMN = 60, /* a longer value pushes the rest of its own line along */
};

void column_add_function(struct buf *out, const struct function *function, bool inlined)
{
    shorten_name(out, function->name, LONGEST_NAME, "...");
    if (inlined)
        buf_puts(out, " (inlined)");
}

void column_add_total(struct buf *out, const struct selection *selection)
{
    const struct profile_event *event = selection_event(selection);
    uint64_t samples = (uint64_t)(selection->total.samples + 0.5);
    text_add_grouped(out, samples);
    buf_puts(out, samples == 1 ? " sample" : " samples");
    /* Folded input says nothing of its event. */
    if (!strcmp(event->name, FOLDED_EVENT))
        return;
    buf_puts(out, " of ");
    text_add_safe(out, event->name);
    buf_printf(out, ", %s",
               figure_of_amount(selection->total.period, event->unit, AMOUNT_FULL).text);
    if (!unit_infos[event->unit].has_suffix)
        buf_printf(out, " %s", unit_infos[event->unit].quantity);
}

void column_add_caveat(struct buf *out, const struct rows *rows, const struct theme *colours)
{
    if (!selection_is_estimate(rows->selection, rows->keys))
        return;
    buf_puts(out, "# ");
    theme_add(out, colours, SET_WARNING,
              "Estimated: the event is not precise, so " ESTIMATE_CAUSE ".");
    buf_putc(out, '\n');
}

static const char *key_text(struct columns *columns, const struct row *row, enum key field)
{
    buf_truncate(&columns->cell, 0);
    buf_truncate(&columns->raw, 0);
    if (field == KEY_SYMBOL && !columns->separator) {
        column_add_function(&columns->cell, row->key.function, row->inlined);
    } else if (field == KEY_VALUE && !columns->separator) {
        value_add_shown(&columns->cell, row->key.labels.of[LABEL_VALUE]);
    } else if ((unsigned)field == FIELD_MOSTLY) {
        shorten_name(&columns->cell, row->mostly ?: "", WIDEST_COLUMN, "...");
    } else if (field & KEYS_OF_DATA && !columns->separator) {
        touched_add(&columns->raw, row->key.touched, field == KEY_TYPEOFF, WIDEST_COLUMN, "...");
        text_add_safe(&columns->cell, buf_text(&columns->raw));
    } else {
        field_add_key(&columns->raw, &row->key, field);
        buf_puts(&columns->raw, field == KEY_SYMBOL && row->inlined ? " (inlined)" : "");
        text_add_safe(&columns->cell, buf_text(&columns->raw));
    }
    return buf_text(&columns->cell);
}

static const char *heading_of(const struct columns *columns, unsigned field)
{
    if (field != KEY_VALUE || !columns->subject)
        return field_heading(field);
    AUTO_FREE struct buf safe = {0};
    text_add_safe(&safe, columns->subject);
    return intern(buf_text(&safe));
}

static size_t least_width(const struct columns *columns, unsigned field)
{
    if (field & (FIELD_SELF | FIELD_TOTAL))
        return strlen("100.00%");
    return field == FIELD_SAMPLES  ? 10
           : field == FIELD_PERIOD ? 14
                                   : text_width(heading_of(columns, field));
}

struct columns columns_make(const struct fields *fields, const struct report_options *options)
{
    struct columns columns = {.fields = *fields,
                              .subject = options->subject,
                              .separator = options->separator,
                              .colours = options->colours};
    for (size_t i = 0; fields->items[i]; i++)
        columns.widths[i] = least_width(&columns, fields->items[i]);
    return columns;
}

void columns_fit(struct columns *columns, const struct row *row)
{
    const unsigned *fields = columns->fields.items;
    for (size_t i = 0; !columns->separator && fields[i] && fields[i + 1]; i++) {
        if (fields[i] & FIELDS_OF_FIGURES || columns->widths[i] == WIDEST_COLUMN)
            continue;
        size_t width = text_width(key_text(columns, row, fields[i]));
        columns->widths[i] = MAX(columns->widths[i], MIN(width, WIDEST_COLUMN));
    }
}

/* As in perf, a '.' stands for a separator within a value. */
static void add_separated(struct buf *out, const char *text, const char *separator)
{
    for (const char *found; (found = strstr(text, separator)); text = found + strlen(separator)) {
        buf_add(out, text, (size_t)(found - text));
        buf_putc(out, '.');
    }
    buf_puts(out, text);
}

static void start_cell(struct buf *out, const struct columns *columns, size_t index)
{
    buf_puts(out, !columns->separator ? "  " : index ? columns->separator : "");
}

/* Figures are aligned right, and keys left. */
static void add_text(struct buf *out, const struct columns *columns, size_t index, const char *text)
{
    const unsigned *field = &columns->fields.items[index];
    if (columns->separator) {
        add_separated(out, text, columns->separator);
    } else if (*field & FIELDS_OF_FIGURES) {
        buf_printf(out, "%*s", (int)columns->widths[index], text);
    } else {
        buf_puts(out, text);
        size_t width = field[1] ? text_width(text) : SIZE_MAX;
        buf_repeat(out, ' ', columns->widths[index] - MIN(width, columns->widths[index]));
    }
}

static void add_figure(struct buf *out, const struct columns *columns, size_t index,
                       const struct selection *selection, const struct row *row)
{
    unsigned field = columns->fields.items[index];
    int width = columns->separator ? 1 : (int)columns->widths[index];
    if (field & (FIELD_SAMPLES | FIELD_PERIOD)) {
        buf_printf(out, "%*.0f", width,
                   field == FIELD_SAMPLES ? row->self.samples : row->self.period);
        return;
    }
    double share = selection_share(selection, field == FIELD_SELF ? row->self : row->total);
    theme_printf(out, columns->colours, theme_set_for_share(share), "%*.2f%%", width - 1,
                 100 * share);
}

void columns_add_headings(struct buf *out, const struct columns *columns)
{
    for (size_t i = 0; columns->fields.items[i]; i++) {
        if (i)
            start_cell(out, columns, i);
        add_text(out, columns, i, heading_of(columns, columns->fields.items[i]));
    }
}

void columns_add_row(struct buf *out, struct columns *columns, const struct selection *selection,
                     const struct row *row)
{
    for (size_t i = 0; columns->fields.items[i]; i++) {
        unsigned field = columns->fields.items[i];
        start_cell(out, columns, i);
        if (field & FIELDS_OF_FIGURES)
            add_figure(out, columns, i, selection, row);
        else
            add_text(out, columns, i, key_text(columns, row, field));
    }
    while (!columns->separator && out->length && out->data[out->length - 1] == ' ')
        buf_truncate(out, out->length - 1);
}

void columns_free(struct columns *columns)
{
    buf_free(&columns->cell);
    buf_free(&columns->raw);
}
