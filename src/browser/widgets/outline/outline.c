/* An outline's life, and what keys and clicks do to it. */
#include "browser/query/query.h"
#include "browser/widgets/outline/state.h"

enum { CHAIN_MAX = 64 }; /* lines of a single chain that one key unfolds */

struct outline *outline_new(struct view *owner, const struct outline_options *options)
{
    const struct report_options *report = &owner->browser->options->report;
    struct outline *outline =
        NEW(struct outline, .owner = owner, .options = *options,
            .shape = {.order = report->children == CHILDREN_FIRST ? ORDER_BY_TOTAL : ORDER_BY_SELF,
                      .tree = {.direction = options->direction,
                               .keys = KEY_SYMBOL,
                               .fold_start_up = true,
                               .self_only = report->children == CHILDREN_OFF && options->keys &&
                                            !options->only_row}});
    if (options->only_row) {
        outline->only_row = *options->only_row;
        outline->options.only_row = &outline->only_row;
    }
    static const enum key order[] = {KEY_SRCLINE, KEY_SRCFILE, KEY_SYMBOL, KEY_DSO};
    for (size_t i = 0, count = 0; i < COUNT_OF(order); i++)
        if (options->keys & order[i])
            outline->columns[count++] = order[i];
    outline->shape.keys = options->keys;
    return outline;
}

void outline_free(struct outline *outline)
{
    if (!outline)
        return;
    forest_free(outline->forest);
    index_map_free(&outline->folds);
    trend_map_free(&outline->trends);
    source_cache_free(&outline->sources);
    vec_free(&outline->lines);
    vec_free(&outline->cursor);
    vec_free(&outline->marker_xs);
    free(outline);
}

static void regrow(struct outline *outline)
{
    forest_free(outline->forest);
    outline->shape.gathers_outside = outline->shape.keys & KEY_SYMBOL && !outline->options.only_row;
    outline->forest = forest_new(outline->selection, outline->baseline, &outline->shape);
    trend_map_clear(&outline->trends);
    outline_order_rows(outline);
    outline_relist(outline);
}

void outline_refresh(struct outline *outline, const struct selection *selection)
{
    const struct browser *browser = outline->owner->browser;
    bool can_compare = selection == browser->selection && !outline->options.only_row;
    outline_compare(outline, selection, can_compare ? browser->baseline : NULL);
}

void outline_compare(struct outline *outline, const struct selection *selection,
                     const struct selection *baseline)
{
    const struct browser *browser = outline->owner->browser;
    outline->selection = selection;
    outline->baseline = baseline;
    outline->shape.measure = browser->measure;
    regrow(outline);
    const struct zoom *zoom = zoom_find(browser, ZOOM_TIME);
    struct time_range range = zoom ? zoom->range : (struct time_range){0};
    if (range.start != outline->range.start || range.end != outline->range.end)
        outline_show_top(outline);
    outline->range = range;
}

void outline_set_columns(struct outline *outline, const enum key *columns)
{
    memset(outline->columns, 0, sizeof outline->columns);
    memset(outline->widths, 0, sizeof outline->widths);
    outline->sorted_by = HEADING_SELF;
    outline->shape.keys = 0;
    for (size_t i = 0; columns[i]; i++)
        outline->shape.keys |= outline->columns[i] = columns[i];
    outline->list = (struct list){0};
}

static struct outline_line *current_line(const struct outline *outline)
{
    return outline->lines.count ? &outline->lines.items[outline->list.cursor] : NULL;
}

/* From now on the cursor follows this branch. */
static void hold(struct outline *outline, const struct branch *branch)
{
    outline->list.has_moved = true;
    trail_set(&outline->cursor, branch);
}

static void unfold(struct outline *outline, const struct outline_line *line)
{
    struct branch *branch = line->branch;
    struct branches children = forest_children(outline->forest, branch);
    if (line->is_open) {
        hold(outline, children.items);
    } else if (!children.count && branch->is_row &&
               !selection_event(outline->selection)->has_stacks) {
        browser_say(outline->owner->browser, "These samples have no callers; sample with -g");
    } else if (children.count) {
        outline_set_open(outline, branch, true);
        /* Where there is no choice to make, it goes on. */
        for (int length = 0; children.count == 1 && length < CHAIN_MAX; length++) {
            outline_set_open(outline, children.items, true);
            children = forest_children(outline->forest, children.items);
        }
    }
}

static void fold(struct outline *outline, const struct outline_line *line)
{
    if (line->is_open)
        outline_set_open(outline, line->branch, false);
    else if (line->parent != NO_LINE)
        hold(outline, line->branch->parent);
}

static bool change_folds(struct outline *outline, const struct outline_line *line,
                         enum action action)
{
    switch (action) {
    case ACT_UNFOLD:
    case ACT_RIGHT:
        unfold(outline, line);
        return true;
    case ACT_FOLD:
    case ACT_LEFT:
        fold(outline, line);
        return true;
    case ACT_UNFOLD_ALL:
    case ACT_FOLD_ALL:
        index_map_clear(&outline->folds);
        outline->opens_all = action == ACT_UNFOLD_ALL;
        if (!outline->opens_all)
            outline->cursor.count = 1;
        return true;
    case ACT_HOTTEST: {
        const struct branch *end = outline_open_hottest_path(outline, line->branch);
        if (outline->shape.tree.direction == CALLEES)
            hold(outline, end);
        return true;
    }
    default:
        return false;
    }
}

static bool change_shape(struct outline *outline, enum action action)
{
    struct browser *browser = outline->owner->browser;
    struct forest_options *shape = &outline->shape;
    if (action == ACT_REVERSE) {
        shape->tree.direction = shape->tree.direction == CALLERS ? CALLEES : CALLERS;
        outline->cursor.count = MIN(outline->cursor.count, 1);
        if (shape->keys)
            browser_say(browser, "Rows unfold into their %s",
                        shape->tree.direction == CALLERS ? "callers" : "callees");
        else
            outline->list.has_moved = false;
    } else if (action == ACT_ORDER && shape->keys) {
        shape->order = shape->order == ORDER_BY_SELF ? ORDER_BY_TOTAL : ORDER_BY_SELF;
        outline->sorted_by = HEADING_SELF;
    } else if (action == ACT_RECURSION || action == ACT_START_UP) {
        toggle_folding(browser, &shape->tree, action);
    } else {
        return false;
    }
    regrow(outline);
    return true;
}

static bool line_matches(void *owner, size_t line, const char *search)
{
    const struct outline *outline = owner;
    return outline_matches(outline, outline->lines.items[line].branch, search);
}

static bool move(struct outline *outline, enum action action)
{
    struct list *list = &outline->list;
    if (action == ACT_SEARCH) {
        if (*outline->owner->search && outline_search_filters(outline))
            list->has_moved = false;
        outline_relist(outline);
        outline_show_top(outline);
        if (outline_search_filters(outline) || !*outline->owner->search)
            return true;
        list->cursor = 0;
    }
    if (!list_act(list, action) &&
        !list_search_in(list, outline->owner, action, line_matches, outline))
        return false;
    const struct outline_line *line = current_line(outline);
    if (!line)
        return true;
    hold(outline, line->branch);
    /* The way to the cursor stays open once a search is over. */
    for (const struct branch *at = line->branch->parent; at->parent; at = at->parent)
        outline_set_open(outline, at, true);
    return true;
}

static bool is_zoom(enum action action)
{
    return action == ACT_ZOOM_OBJECT || action == ACT_ZOOM_THREAD || action == ACT_ZOOM_KERNEL;
}

bool outline_act(struct outline *outline, enum action action)
{
    if (!outline->forest || (is_zoom(action) && outline->options.counts_hits))
        return false;
    if (move(outline, action) || change_shape(outline, action))
        return true;
    const struct outline_line *line = current_line(outline);
    if (!line)
        return is_zoom(action) &&
               branch_act(outline->owner, outline->forest, forest_top(outline->forest), action);
    if (branch_act(outline->owner, outline->forest, line->branch, action)) {
        if (!is_zoom(action))
            hold(outline, line->branch);
        return true;
    }
    bool had_moved = outline->list.has_moved;
    hold(outline, line->branch);
    if (!change_folds(outline, line, action)) {
        outline->list.has_moved = had_moved;
        return false;
    }
    outline_relist(outline);
    return true;
}

bool outline_click(struct outline *outline, struct mouse mouse)
{
    if (!list_click(&outline->list, outline->owner, mouse))
        return mouse.kind == MOUSE_DOUBLE_CLICK;
    const struct outline_line *line = current_line(outline);
    size_t row = outline->list.cursor - outline->list.first;
    hold(outline, line->branch);
    if (row >= outline->marker_xs.count ||
        abs(outline->owner->canvas.left + mouse.x - outline->marker_xs.items[row]) > 1)
        return false;
    return outline_act(outline, line->is_open ? ACT_FOLD : ACT_UNFOLD);
}

void outline_sort(struct outline *outline, int heading)
{
    if (heading <= HEADING_TOTAL)
        outline->shape.order = heading == HEADING_SELF ? ORDER_BY_SELF : ORDER_BY_TOTAL;
    outline->sorted_by = heading <= HEADING_TOTAL ? HEADING_SELF : heading;
    outline->list = (struct list){0};
    regrow(outline);
}

void outline_hints(const struct outline *outline, struct hints *out)
{
    const struct forest_options *shape = &outline->shape;
    const struct outline_line *line = current_line(outline);
    bool has_code = !shape->keys || shape->keys & (KEY_SYMBOL | KEY_SRCLINE | KEY_SRCFILE) ||
                    (line && !line->branch->is_row);
    bool shows_callers = shape->tree.direction == CALLERS;
    hints_add(out, ACT_SELECT, has_code ? "annotate" : "zoom");
    if (line && line->is_open)
        hints_add(out, ACT_FOLD, "fold");
    else if (!shape->keys || keys_unfold(shape->keys))
        hints_add(out, ACT_UNFOLD,
                  shape->keys & (KEYS_OF_DATA | KEY_VALUE) && !has_code ? "functions"
                  : shows_callers                                       ? "callers"
                                                                        : "callees");
    if (has_code)
        hints_add(out, ACT_PROBE, "probe");
    if (shape->keys & KEY_VALUE && query_is_live(outline->owner->browser))
        hints_add(out, ACT_VALUES, "change");
    hints_add(out, ACT_SEARCH, outline_search_filters(outline) ? "filter" : "search");
    if (has_code && query_is_live(outline->owner->browser))
        hints_add(out, ACT_TIME_CALLS, "time calls");
    if (!shape->keys) {
        hints_add(out, ACT_REVERSE, shows_callers ? "top-down" : "bottom-up");
        hints_add(out, ACT_HOTTEST, "hottest path");
        hints_add(out, ACT_UNFOLD_ALL, "unfold all");
    } else if (!outline->options.only_row && !(shape->keys & KEYS_OF_DATA) &&
               shape->keys != KEY_VALUE) {
        hints_add(out, ACT_ORDER, shape->order == ORDER_BY_SELF ? "by total" : "by self");
    }
}
