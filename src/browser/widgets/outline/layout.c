#include "browser/widgets/outline/layout.h"

#include "base/text.h"
#include "browser/widgets/figures.h"

enum {
    NAME_MAX_WIDTH = 100,
    OBJECT_MAX = 24,
    SOURCE_WIDTH = 80,
    NARROW_COLUMN_MAX = 20,
    MOSTLY_MAX = 48,
    TYPE_BEFORE_MEMBER = 28,
    ROOMY_WIDTH = 110
};

const char *outline_cell(const struct branch *row, enum key column, struct buf *scratch)
{
    const struct row_key *key = &row->key;
    buf_truncate(scratch, 0);
    switch (column) {
    case KEY_SYMBOL:
        return key->function->name;
    case KEY_DSO:
        return key->function && !object_has_name(key->object) ? "" : key->object->name;
    case KEY_SRCFILE:
    case KEY_SRCLINE:
        if (!key->file)
            return column == KEY_SRCLINE ? "(no line)" : "(no file)";
        buf_puts(scratch, path_base_name(key->file));
        if (column == KEY_SRCLINE)
            buf_printf(scratch, ":%u", key->line);
        return buf_text(scratch);
    case KEY_TYPE:
    case KEY_TYPEOFF:
        touched_add(scratch, key->touched, column == KEY_TYPEOFF,
                    column == KEY_TYPE ? NAME_MAX_WIDTH : TYPE_BEFORE_MEMBER, "…");
        return buf_text(scratch);
    case KEY_VALUE:
        value_add_shown(scratch, key->labels.of[LABEL_VALUE]);
        return buf_text(scratch);
    default:
        label_add(scratch, label_of_key(column), key->labels.of[label_of_key(column)]);
        return key->labels.of[label_of_key(column)] ? buf_text(scratch) : "?";
    }
}

const char *outline_distinction(const struct branch *row, struct buf *scratch)
{
    const struct function *function = row->key.function;
    buf_truncate(scratch, 0);
    if (!row->has_namesake)
        return "";
    const char *name = strstr(function->full_name, function->name);
    if (name && name[strlen(function->name)])
        buf_printf(scratch, " %s", name + strlen(function->name));
    else if (function->file)
        buf_printf(scratch, "  %s:%u", path_base_name(function->file), function->line);
    return buf_text(scratch);
}

const char *outline_heading(const struct outline *outline, enum key column)
{
    if (column == KEY_VALUE && outline->selection->profile->subject)
        return outline->selection->profile->subject;
    const char *own =
        column & KEYS_OF_LABELS ? label_infos[label_of_key(column)].screen_heading : NULL;
    return own ?: field_heading(column);
}

/* Widths only grow, so that the columns keep still while rows come and go. */
static void measure_columns(struct layout *layout)
{
    struct outline *outline = layout->outline;
    for (size_t i = 0; outline->columns[i]; i++) {
        enum key column = outline->columns[i];
        int width = column == KEY_SYMBOL && !(outline->shape.keys & KEY_SRCLINE)
                        ? NAME_MIN
                        : (int)text_width(outline_heading(outline, column));
        const struct outline_line *line;
        for (int y = 0; (line = outline_visible_line(outline, y)); y++) {
            if (!line->branch->is_row)
                continue;
            size_t needed = text_width(outline_cell(line->branch, column, &layout->scratch));
            if (column == KEY_SYMBOL)
                needed += (line->branch->inlined ? strlen(INLINED_MARK) : 0) +
                          text_width(outline_distinction(line->branch, &layout->scratch));
            width = MAX(width, (int)MIN(needed, column == KEY_DSO ? OBJECT_MAX : NAME_MAX_WIDTH));
            const char *source =
                column == KEY_SRCLINE
                    ? source_cache_line(&outline->sources, outline->owner, line->branch->frame)
                    : NULL;
            if (source)
                layout->source = outline->source_width =
                    MAX(outline->source_width,
                        (int)MIN(MAX(text_width(source), strlen("Source")), SOURCE_WIDTH));
        }
        layout->widths[i] = outline->widths[i] = MAX(outline->widths[i], width);
    }
}

/* On a narrow screen, Lines keeps its room for the source. */
static void measure_mostly(struct layout *layout, int width)
{
    struct outline *outline = layout->outline;
    const struct outline_line *line;
    layout->has_only_states = outline->shape.keys & KEY_SRCLINE && width < ROOMY_WIDTH;
    if ((!outline->selection->by_wait || outline->baseline) &&
        (!outline->selection->with_libraries || layout->has_only_states))
        return;
    do {
        if (browser_is_hurried(outline->owner->browser))
            return;
    } while (forest_prepare_mostly(outline->forest));
    for (int y = 0; (line = outline_visible_line(outline, y)); y++) {
        const char *mostly = forest_mostly(outline->forest, line->branch);
        if (!mostly)
            continue;
        size_t needed =
            layout->has_only_states ? (size_t)(mostly_place(mostly) - mostly) : text_width(mostly);
        outline->mostly_width =
            MAX(outline->mostly_width, (int)MIN(MAX(needed, strlen("Mostly")), MOSTLY_MAX));
    }
    layout->mostly = outline->mostly_width;
}

/* On a narrow screen a line's text says more than its function's name, which shows in its place
 * where there is none. */
static void favour_source(struct layout *layout, int room)
{
    const enum key *columns = layout->outline->columns;
    int *name = NULL;
    for (size_t i = 0; columns[i]; i++) {
        layout->widths[i] = MIN(layout->widths[i], NARROW_COLUMN_MAX);
        room -= layout->widths[i] + GAP;
        name = columns[i] == KEY_SYMBOL ? &layout->widths[i] : name;
    }
    if (name && layout->source > room) {
        room += *name + GAP;
        *name = 0;
    }
    layout->source = MAX(room, 0);
}

/* The widest gives way. An object counts double, and source for less, by how they are missed. */
static void fit_columns(struct layout *layout, int room)
{
    const enum key *columns = layout->outline->columns;
    int excess = (layout->source ? layout->source : -GAP) +
                 (layout->mostly ? layout->mostly + GAP : 0) - room;
    for (size_t i = 0; columns[i]; i++)
        excess += layout->widths[i] ? layout->widths[i] + GAP : 0;
    for (; excess > 0; excess--) {
        int *widest = &layout->source, most = layout->source * 2 / 3;
        if (layout->mostly > most) {
            most = layout->mostly;
            widest = &layout->mostly;
        }
        for (size_t i = 0; columns[i]; i++) {
            int claim = layout->widths[i] * (columns[i] == KEY_DSO ? 5 : 2) / 2;
            if (claim > most) {
                most = claim;
                widest = &layout->widths[i];
            }
        }
        if (!*widest)
            return;
        --*widest;
    }
}

/* Levels get narrower before any are hidden, since a frame must not seem its caller's sibling. */
static int compare_levels(const void *left, const void *right)
{
    return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

int layout_rank(const struct layout *layout, uint32_t indent)
{
    size_t index = vec_bisect(level, &layout->levels, *level < indent);
    bool takes_room = index < layout->levels.count && layout->levels.items[index] == indent;
    return takes_room ? MAX((int)index + 1 - layout->hidden_levels, 0) : 0;
}

/* A frame must not seem its caller's sibling, so levels get narrower first. Then those go that have
 * no line on the screen, and only then the outermost, as far as the cursor's line needs. */
static void fit_indentation(struct layout *layout, int room)
{
    const struct outline *outline = layout->outline;
    const struct outline_line *line;
    u32_vec *levels = &layout->levels;
    for (int y = 0; (line = outline_visible_line(outline, y)); y++)
        if (line->indent && !vec_has(levels, line->indent))
            vec_push(levels, line->indent);
    vec_sort(levels, compare_levels);
    int spare = MAX(room - NAME_MIN - GUIDE_WIDTH, 0);
    if (levels->count && vec_last(levels) <= 1 + (uint32_t)spare) {
        vec_resize(levels, vec_last(levels));
        for (uint32_t i = 0; i < levels->count; i++)
            levels->items[i] = i + 1;
    }
    layout->level_width = MAX(MIN(spare / MAX((int)levels->count - 1, 1), GUIDE_WIDTH), 1);
    if (outline->lines.count)
        layout->hidden_levels = MAX(
            layout_rank(layout, outline->lines.items[outline->list.cursor].indent) - 1 - spare, 0);
}

static int figures_width(const struct layout *layout)
{
    int width = layout->change + (layout->bar ? layout->bar + 1 : 0);
    if (layout->outline->baseline)
        return width + (layout->has_shares ? 2 * WEIGHT_WIDTH : 0) +
               (layout->has_times ? 2 * (WEIGHT_WIDTH + 2) : 0) + GAP;
    return width + (layout->has_second_figure ? WEIGHT_WIDTH : 0) +
           (layout->trend ? GAP + layout->trend : 0) + GAP;
}

static int bar_width(const struct outline *outline, int width)
{
    if (width >= (outline->shape.keys & KEY_SRCLINE ? ROOMY_WIDTH : 100))
        return width >= 120 ? 12 : 8;
    return width < 60 || outline->baseline || outline->shape.keys & KEY_SRCLINE ? 0 : 8;
}

struct layout outline_lay_out(struct outline *outline, int width)
{
    const struct profile *profile = outline->selection->profile;
    bool shows_lines = outline->shape.keys & KEY_SRCLINE; /* their source needs the room */
    struct layout layout = {
        .outline = outline, .browser = outline->owner->browser, .is_tree = !outline->shape.keys};
    bool is_absolute = outline->baseline && layout.browser->measure.is_absolute;
    bool shows_values = outline->shape.keys & KEY_VALUE; /* likewise */
    bool has_both = width >= (shows_lines || shows_values || layout.is_tree ? 120 : 76);
    layout.has_shares = has_both || !is_absolute;
    layout.has_times = has_both || is_absolute;
    layout.change = WEIGHT_WIDTH + is_absolute;
    layout.has_second_figure = width >= 44 && !outline->shape.tree.self_only &&
                               !(outline->shape.keys & KEYS_OF_DATA) &&
                               (layout.is_tree ? outline->shape.tree.direction == CALLEES
                                               : (outline->shape.keys & ~KEYS_OF_LABELS) != 0);
    layout.bar = bar_width(outline, width);
    measure_mostly(&layout, width);
    bool is_cramped = layout.mostly && width < ROOMY_WIDTH;
    bool has_trend = !is_cramped && !layout.is_tree && !outline->baseline &&
                     !outline->options.counts_hits && profile->span.end - profile->span.start > 1 &&
                     width >= (shows_lines || shows_values ? 120 : 72);
    layout.trend = !has_trend ? 0 : width >= 140 ? TREND_MAX : TREND_MAX / 2;
    layout.figures = figures_width(&layout);
    int room = width - layout.figures - MARKER_WIDTH - 1;
    measure_columns(&layout);
    for (size_t i = 1; is_cramped && outline->columns[i]; i++)
        if (outline->columns[i] == KEY_DSO)
            layout.widths[i] = 0;
    if (layout.source && width < ROOMY_WIDTH)
        favour_source(&layout, room - (layout.mostly ? layout.mostly + GAP : 0));
    fit_columns(&layout, room);
    fit_indentation(&layout, layout.is_tree ? room : width - 3 * WEIGHT_WIDTH);
    return layout;
}

void layout_free(struct layout *layout)
{
    vec_free(&layout->levels);
    buf_free(&layout->scratch);
}
