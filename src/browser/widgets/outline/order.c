/* The orders of rows that only a click on a heading asks for. */
#include "browser/widgets/outline/state.h"

struct row_sorter {
    const struct outline *outline;
    struct buf left, right;
};

static const struct change *leading_change(const struct outline *outline, const struct branch *row)
{
    return outline->shape.order == ORDER_BY_SELF ? &row->self : &row->total;
}

static int compare_rows(const void *left, const void *right, void *untyped)
{
    struct row_sorter *sorter = untyped;
    const struct outline *outline = sorter->outline;
    const struct change *a = leading_change(outline, left), *b = leading_change(outline, right);
    int order = 0;
    if (outline->sorted_by == HEADING_OLD) {
        order = COMPARE(b->old_share, a->old_share);
    } else if (outline->sorted_by >= HEADING_FIRST_COLUMN) {
        enum key column = outline->columns[outline->sorted_by - HEADING_FIRST_COLUMN];
        order = strverscmp(outline_cell(left, column, &sorter->left),
                           outline_cell(right, column, &sorter->right));
    }
    return order ?: COMPARE(b->new_share, a->new_share) ?: row_key_compare(&((const struct branch *)left)->key, &((const struct branch *)right)->key);
}

void outline_order_rows(struct outline *outline)
{
    if (!outline->baseline && outline->sorted_by < HEADING_FIRST_COLUMN)
        outline->sorted_by = HEADING_SELF;
    if (outline->sorted_by == HEADING_SELF)
        return;
    struct branches rows = forest_children(outline->forest, forest_top(outline->forest));
    struct row_sorter sorter = {.outline = outline};
    if (rows.count)
        qsort_r(rows.items, rows.count, sizeof *rows.items, compare_rows, &sorter);
    buf_free(&sorter.left);
    buf_free(&sorter.right);
}
