/* Drawing an outline: its columns, its figures, and the guides of its trees. */
#include <math.h>

#include "base/intern.h"
#include "base/text.h"
#include "browser/widgets/figures.h"
#include "browser/widgets/outline/layout.h"

static void draw_weight(const struct layout *layout, struct pen *pen, int width,
                        const struct change *change)
{
    struct figure figure = figure_of_weight(layout->browser, layout->outline->selection,
                                            change->new, change->new_share);
    const char *text = change->new.period > 0 ? figure.text : "";
    pen_right(pen, theme_set_for_share(change->new_share), MAX(width, (int)strlen(text)), text);
}

static void draw_bar(const struct layout *layout, struct pen *pen, enum colour_set set, double part)
{
    if (!layout->bar)
        return;
    pen->x++;
    pen_bar(pen, set, layout->bar, part);
}

static void draw_comparison(const struct layout *layout, struct pen *pen,
                            const struct change *change)
{
    const struct selection *sides[] = {layout->outline->baseline, layout->outline->selection};
    const struct weight weights[] = {change->old, change->new};
    const double shares[] = {change->old_share, change->new_share};
    enum colour_set set = change->is_beyond_noise ? SET_NORMAL : SET_DIM;
    pen_right(pen, change_colour(change), layout->change,
              figure_of_change(layout->browser, change).text);
    draw_bar(layout, pen, change_colour(change), fabs(change->rise));
    for (size_t i = 0; layout->has_shares && i < COUNT_OF(sides); i++)
        pen_right(pen, set, WEIGHT_WIDTH, shares[i] > 0 ? figure_of_share(shares[i]).text : "-");
    for (size_t i = 0; layout->has_times && i < COUNT_OF(sides); i++)
        pen_right(pen, set, WEIGHT_WIDTH + 2,
                  shares[i] > 0 ? figure_in_units(layout->browser, sides[i], weights[i]).text
                                : "-");
}

static bool leads_with_total(const struct layout *layout)
{
    return layout->is_tree || layout->outline->options.only_row ||
           layout->outline->shape.order == ORDER_BY_TOTAL;
}

static void draw_figures(const struct layout *layout, struct pen *pen, const struct branch *branch)
{
    const struct change *first = leads_with_total(layout) ? &branch->total : &branch->self;
    int end = pen->x + layout->figures;
    if (layout->outline->baseline) {
        draw_comparison(layout, pen, first);
    } else {
        draw_weight(layout, pen, WEIGHT_WIDTH, first);
        draw_bar(layout, pen, forest_state_colour(layout->outline->forest, branch, SET_BAR),
                 first->new_share);
        if (layout->has_second_figure)
            draw_weight(layout, pen, WEIGHT_WIDTH,
                        first == &branch->self ? &branch->total : &branch->self);
        pen->x += GAP;
        outline_draw_trend(layout->outline, layout->trend, pen, branch);
    }
    pen->x = end;
}

/* An arrow marks an order that is not that of the first figure. */
static void draw_heading(const struct layout *layout, struct pen *pen, int width, const char *text,
                         enum heading heading)
{
    bool is_column = heading >= HEADING_FIRST_COLUMN;
    bool is_marked = heading != HEADING_SELF && heading == layout->outline->sorted_by;
    AUTO_FREE struct buf marked = {0};
    buf_printf(&marked, "%s%s", text, !is_marked ? "" : is_column ? "▲" : "▼");
    int from = pen->x;
    (is_column ? pen_left : pen_right)(pen, SET_COLUMNS, width, marked.data);
    if (outline_search_filters(layout->outline))
        pen_mark_heading(pen, from, heading);
}

static void draw_side_headings(const struct layout *layout, struct pen *pen)
{
    static const char *const sides[] = {"Old", "New"};
    const struct unit_info *unit = &unit_infos[selection_event(layout->outline->selection)->unit];
    const char *amount =
        layout->browser->units != UNITS_SAMPLES && unit->has_suffix ? unit->quantity : "#";
    for (size_t i = 0; layout->has_shares && i < COUNT_OF(sides); i++)
        draw_heading(layout, pen, WEIGHT_WIDTH, sides[i], HEADING_OLD + i);
    for (size_t i = 0; layout->has_times && i < COUNT_OF(sides); i++)
        draw_heading(layout, pen, WEIGHT_WIDTH + 2, intern_printf("%s %s", sides[i], amount),
                     HEADING_OLD + i);
}

static void draw_headings(const struct layout *layout, struct pen *pen)
{
    static const char *const weights[] = {"Self", "Total"}, *const changes[] = {"ΔSelf", "ΔTotal"};
    const struct outline *outline = layout->outline;
    /* A bottom-up tree shares out the self time of the functions at its top. */
    bool is_bottom_up = layout->is_tree && outline->shape.tree.direction == CALLERS;
    enum heading first = leads_with_total(layout) && !is_bottom_up ? HEADING_TOTAL : HEADING_SELF;
    enum heading second = first == HEADING_SELF ? HEADING_TOTAL : HEADING_SELF;
    pen->x = layout->is_tree ? 0 : MARKER_WIDTH;
    int end = pen->x + layout->figures;
    draw_heading(layout, pen, layout->change, (outline->baseline ? changes : weights)[first],
                 first);
    pen->x += layout->bar ? layout->bar + 1 : 0;
    if (outline->baseline)
        draw_side_headings(layout, pen);
    else if (layout->has_second_figure)
        draw_heading(layout, pen, WEIGHT_WIDTH, weights[second], second);
    pen->x += GAP;
    pen_left(pen, SET_COLUMNS, layout->trend, "Trend");
    pen->x = end;
    if (layout->is_tree)
        pen_text(pen, SET_COLUMNS,
                 outline->shape.tree.direction == CALLEES ? "Callees, top-down"
                                                          : "Callers, bottom-up");
    for (size_t i = 0; outline->columns[i]; i++) {
        draw_heading(layout, pen, layout->widths[i], outline_heading(outline, outline->columns[i]),
                     HEADING_FIRST_COLUMN + i);
        pen->x += layout->widths[i] ? GAP : 0;
    }
    pen_left(pen, SET_COLUMNS, layout->mostly ? layout->mostly + GAP : 0, "Mostly");
    pen_left(pen, SET_COLUMNS, layout->source, "Source");
}

static void draw_name(const struct layout *layout, struct pen *pen, const struct branch *branch,
                      int width)
{
    const char *name = branch_name(branch);
    int room = width - (int)strlen(INLINED_MARK);
    const char *mark = !branch->inlined                               ? ""
                       : room >= MIN((int)text_width(name), NAME_MIN) ? INLINED_MARK
                                                                      : " (i)";
    bool is_noise = layout->outline->baseline && !branch->self.is_beyond_noise &&
                    !branch->total.is_beyond_noise;
    pen_name(pen, is_noise ? SET_DIM : branch_colour(branch), width - (int)strlen(mark), name,
             layout->outline->owner->search);
    pen_text(pen, SET_INLINED, mark);
}

/* The file's name gives way, and the number stays. */
static void draw_file_and_line(struct pen *pen, const struct row_key *key, const char *search)
{
    AUTO_FREE struct buf number = {0};
    buf_printf(&number, ":%u", key->line);
    pen_fitted(pen, SET_NORMAL, pen_room(pen) - (int)number.length, path_base_name(key->file),
               search);
    pen_matched(pen, SET_NORMAL, number.data, search);
}

/* Where the column is narrow, it has only the state. */
static void draw_mostly(const struct layout *layout, struct pen pen, struct branch *row)
{
    struct forest *forest = layout->outline->forest;
    const char *mostly = forest_mostly(forest, row) ?: "", *place = mostly_place(mostly);
    pen_printf(&pen, forest_state_colour(forest, row, SET_DIM), "%.*s",
               (int)MIN(place - mostly, layout->mostly), mostly);
    if (*place && !layout->has_only_states) {
        pen_text(&pen, SET_DIM, "in ");
        pen_name(&pen, SET_DIM, pen_room(&pen) - GAP, place + strlen("in "), NULL);
    }
}

static void draw_cells(struct layout *layout, struct pen *pen, struct branch *row)
{
    struct outline *outline = layout->outline;
    bool lacks_name = false;
    for (size_t i = 0; outline->columns[i]; i++) {
        enum key column = outline->columns[i];
        struct pen cell = pen_column(pen, layout->widths[i]);
        bool is_aside = (column == KEY_DSO && i > 0) ||
                        (column == KEY_VALUE && value_is_mark(row->key.labels.of[LABEL_VALUE]));
        lacks_name |= column == KEY_SYMBOL && !layout->widths[i];
        if (column == KEY_SYMBOL) {
            draw_name(layout, &cell, row, layout->widths[i]);
            pen_fitted(&cell, SET_DIM, pen_room(&cell) > GAP ? pen_room(&cell) : 0,
                       outline_distinction(row, &layout->scratch), NULL);
        } else if (column == KEY_SRCLINE && row->key.file) {
            draw_file_and_line(&cell, &row->key, outline->owner->search);
        } else if (column == KEY_DSO && !strcmp(row->key.object->name, "[kernel.kallsyms]") &&
                   layout->widths[i] < (int)strlen(row->key.object->name)) {
            pen_fitted(&cell, is_aside ? SET_DIM : SET_NORMAL, layout->widths[i], "[kernel]", NULL);
        } else if (column == KEY_CMDLINE) {
            pen_command_line(&cell, SET_NORMAL, layout->widths[i],
                             outline_cell(row, column, &layout->scratch), outline->owner->search);
        } else {
            pen_fitted(&cell,
                       is_aside              ? SET_DIM
                       : column == KEY_STATE ? forest_state_colour(outline->forest, row, SET_NORMAL)
                                             : SET_NORMAL,
                       layout->widths[i], outline_cell(row, column, &layout->scratch),
                       is_aside ? NULL : outline->owner->search);
        }
        pen->x += layout->widths[i] ? GAP : 0;
    }
    if (layout->mostly)
        draw_mostly(layout, pen_column(pen, layout->mostly + GAP), row);
    const char *source =
        layout->source ? source_cache_line(&outline->sources, outline->owner, row->frame) : NULL;
    if (source)
        pen_fitted(pen, SET_NORMAL, pen_room(pen), source, NULL);
    if (lacks_name &&
        pen_room(pen) >
            (source ? MIN((int)text_width(branch_name(row)), NAME_MIN / 2) + 2 * GAP + 1 : 0)) {
        pen_text(pen, SET_DIM, source ? "  in " : "in ");
        pen_name(pen, SET_DIM, pen_room(pen), branch_name(row), outline->owner->search);
    }
}

/* A frame's name, and after it where it makes its call, or its object if that is a new one and
 * fits. */
static void draw_frame(struct layout *layout, struct pen *pen, const struct branch *branch)
{
    const struct frame *frame = branch->frame;
    struct buf *aside = &layout->scratch;
    buf_truncate(aside, 0);
    if (branch->is_waker)
        pen_text(pen, SET_INLINED, "woken by ");
    int room = pen_room(pen) - 1;
    if (branch->title) {
        pen_text(pen, SET_INLINED, branch->title);
        return;
    }
    if (branch->is_start_up) {
        pen_text(pen, SET_DIM, START_UP_NAME "  ");
        pen_name(pen, SET_DIM, pen_room(pen), branch_name(branch), layout->outline->owner->search);
        if (!branch->parent->parent && branch->key.object->kind != OBJECT_UNKNOWN)
            pen_printf(pen, SET_DIM, "  %s", branch->key.object->name);
        return;
    }
    if (branch_is_caller(branch) && frame->file)
        buf_printf(aside, "  %s:%u%s", path_base_name(frame->file), frame->line,
                   branch->has_one_line ? "" : " and others");
    else if (branch->key.object != branch->parent->key.object &&
             object_has_name(branch->key.object) &&
             (int)text_width(branch->key.object->name) + GAP <=
                 MAX(room / 3, room - (int)text_width(branch_name(branch))))
        buf_printf(aside, "  %s", branch->key.object->name);
    draw_name(layout, pen, branch, MAX(room - (int)text_width(buf_text(aside)), room * 2 / 3));
    pen_fitted(pen, SET_DIM, pen_room(pen), buf_text(aside), NULL);
}

static void draw_guides(const struct layout *layout, struct pen *pen,
                        const struct outline_line *line)
{
    const struct outline_line *lines = layout->outline->lines.items;
    int left = pen->x, depth = layout_rank(layout, line->indent);
    for (const struct outline_line *at = line; depth && at->indent >= layout->levels.items[0];
         at = &lines[at->parent]) {
        int rank = layout_rank(layout, at->indent);
        pen->x = left + (rank - 1) * layout->level_width;
        if (at == line && !at->continues)
            pen_text(pen, SET_DIM, at->is_last ? "└─" : "├─");
        else if (rank && !at->is_last)
            pen_text(pen, SET_DIM, "│");
    }
    if ((uint32_t)depth < line->indent) {
        pen->x = left - 1;
        pen_text(pen, SET_DIM, "…");
    }
    pen->x = left + (depth ? (depth - 1) * layout->level_width + GUIDE_WIDTH : 0);
}

static void draw_marker(const struct layout *layout, struct pen *pen,
                        const struct outline_line *line, const char *when_open)
{
    struct outline *outline = layout->outline;
    vec_push(&outline->marker_xs, pen->row.left + pen->x);
    pen_text(pen, SET_DIM,
             line->is_open                                             ? when_open
             : forest_may_have_children(outline->forest, line->branch) ? "+"
                                                                       : " ");
}

static void draw_line(void *owner, size_t index, struct pen *pen)
{
    struct layout *layout = owner;
    const struct outline_line *line = &layout->outline->lines.items[index];
    struct branch *branch = line->branch;
    if (branch->is_row) {
        pen->x = MARKER_WIDTH - 1;
        draw_marker(layout, pen, line, "-");
        draw_figures(layout, pen, branch);
        draw_cells(layout, pen, branch);
        return;
    }
    if (layout->is_tree) {
        draw_figures(layout, pen, branch);
        draw_guides(layout, pen, line);
        draw_marker(layout, pen, line, "-");
    } else {
        pen->x = MARKER_WIDTH + 1;
        draw_guides(layout, pen, line);
        pen->x--;
        draw_marker(layout, pen, line, " ");
        if (layout->outline->baseline)
            pen_right(pen, change_colour(&branch->total), layout->change - 1,
                      figure_of_change(layout->browser, &branch->total).text);
        else
            draw_weight(layout, pen, WEIGHT_WIDTH - 1, &branch->total);
    }
    pen->x++;
    draw_frame(layout, pen, branch);
    if (branch->aside) {
        pen_text(pen, SET_DIM, "  ");
        pen_fitted(pen, SET_DIM, pen_room(pen), branch->aside, NULL);
    }
}

void outline_draw(struct outline *outline, struct canvas canvas)
{
    if (!outline->forest)
        return;
    struct pen headings = canvas_pen(canvas_take_top(&canvas, canvas.height > 1), 0);
    list_place(&outline->list, canvas);
    struct layout layout = outline_lay_out(outline, canvas.width);
    if (layout.trend)
        outline_update_trends(outline, layout.trend);
    draw_headings(&layout, &headings);
    outline->marker_xs.count = 0;
    list_draw(&outline->list, canvas, draw_line, &layout);
    if (!outline->lines.count && *outline->owner->search) {
        buf_truncate(&layout.scratch, 0);
        buf_printf(&layout.scratch, "Nothing matches '%s'.", outline->owner->search);
        canvas_notice(canvas, SET_DIM, layout.scratch.data);
    } else if (!outline->lines.count) {
        canvas_notice(canvas, SET_DIM, "There are no samples here.");
    }
    layout_free(&layout);
}
