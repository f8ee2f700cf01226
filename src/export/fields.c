#include "export/fields.h"

#include <inttypes.h>

#include "base/text.h"

void fields_add(struct fields *fields, unsigned field)
{
    unsigned *item = fields->items;
    while (*item && *item != field)
        item++;
    *item = field;
}

void fields_add_those(struct fields *fields, const struct fields *more, unsigned wanted)
{
    for (const unsigned *item = more->items; *item; item++)
        if (*item & wanted)
            fields_add(fields, *item);
}

unsigned fields_union(const struct fields *fields)
{
    unsigned all = 0;
    for (const unsigned *item = fields->items; *item; item++)
        all |= *item;
    return all;
}

/* By bit. The labels have their own table. */
static const struct {
    const char *name, *heading;
} known[FIELDS_MAX] = {
    {"sym", "Function"},
    {"dso", "Object"},
    {"srcline", "Line"},
    {"srcfile", "File"},
    {"type", "Type"},
    {"typeoff", "Member"},
    [SORT_KEYS_MAX] = {"overhead", "Self"},
    {"overhead_children", "Total"},
    {"sample", "Samples"},
    {"period", "Period"},
    {"mostly", "Mostly"},
};

const char *field_name(unsigned field)
{
    return known[__builtin_ctz(field)].name ?: label_infos[label_of_key(field)].name;
}

const char *field_heading(unsigned field)
{
    return known[__builtin_ctz(field)].heading ?: label_infos[label_of_key(field)].heading;
}

void field_add_key(struct buf *out, const struct row_key *key, enum key field)
{
    const char *file = key->file ? path_base_name(key->file) : "??";
    if (field == KEY_SYMBOL)
        buf_puts(out, key->function->name);
    else if (field == KEY_DSO)
        buf_puts(out, key->object->name);
    else if (field == KEY_SRCLINE)
        buf_printf(out, "%s:%" PRIu32, file, key->line);
    else if (field == KEY_SRCFILE)
        buf_puts(out, file);
    else if (field & KEYS_OF_DATA)
        touched_add(out, key->touched, field == KEY_TYPEOFF, 0, NULL);
    else
        label_add(out, label_of_key(field), key->labels.of[label_of_key(field)]);
}

static int compare_field(const struct row *a, const struct row *b, unsigned field)
{
    switch (field) {
    case FIELD_SELF:
    case FIELD_PERIOD:
        return COMPARE(b->self.period, a->self.period);
    case FIELD_TOTAL:
        return COMPARE(b->total.period, a->total.period);
    case FIELD_SAMPLES:
        return COMPARE(b->self.samples, a->self.samples);
    }
    if (field & KEYS_OF_LABELS) {
        enum label label = label_of_key(field);
        return label_compare(label, a->key.labels.of[label], b->key.labels.of[label]);
    }
    AUTO_FREE struct buf left = {0}, right = {0};
    field_add_key(&left, &a->key, field);
    field_add_key(&right, &b->key, field);
    /* As numbers, so that line 9 comes before line 10. */
    return (field & (KEY_SRCLINE | KEY_TYPEOFF) ? strverscmp : strcmp)(buf_text(&left),
                                                                       buf_text(&right));
}

static int compare_rows(const void *left, const void *right, void *fields)
{
    const struct row *a = left, *b = right;
    int order = 0;
    for (const unsigned *field = ((struct fields *)fields)->items; *field && !order; field++)
        order = compare_field(a, b, *field);
    return order ? order : row_key_compare(&a->key, &b->key);
}

void fields_sort_rows(const struct fields *order, struct rows *rows)
{
    rows_sort_with(rows, compare_rows, (void *)order);
}
