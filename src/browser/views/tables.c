/* The views that are one outline: Functions, Lines, Tree, and the callers of one row. */
#include "browser/query/query.h"
#include "browser/views/views.h"
#include "browser/widgets/dialogs.h"
#include "browser/widgets/outline/outline.h"
#include "browser/widgets/profile_notices.h"

struct grouping {
    const char *name;
    enum key columns[4];
};

/* Each of the other labels follows these in the menu, as a column of its own. */
static const struct grouping groupings[] = {
    {"function", {KEY_SYMBOL, KEY_DSO}},
    {"line", {KEY_SRCLINE, KEY_SYMBOL}},
    {"file", {KEY_SRCFILE}},
    {"object", {KEY_DSO}},
    {"type", {KEY_TYPE}},
    {"member", {KEY_TYPEOFF}},
    {"thread", {KEY_COMM, KEY_PID, KEY_TID}},
    {"process", {KEY_COMM, KEY_PID}},
};

static const enum key by_value[] = {KEY_VALUE, 0};

enum { BY_FUNCTION, BY_LINE, BY_MEMBER = 5 };

/* What the rows were before Enter zoomed into one, for as long as that zoom lasts. */
struct entered_row {
    const enum key *columns;
    enum zoom_kind zoom;
};

struct table {
    struct view view;
    struct outline *outline;
    char *title;                              /* or NULL */
    const enum key *columns;                  /* NULL if it cannot be grouped */
    struct selection *split, *split_baseline; /* its own, while it groups by context */
    VEC(struct entered_row) entered;
    enum key first_columns[SORT_KEYS_MAX + 1];
    struct grouping offered[COUNT_OF(groupings) + LABEL_COUNT];
    bool is_plain; /* it shows functions for now, because threads cannot be compared */
    bool follows_subject;
    uint32_t subject_changes; /* of the profile, that it has seen */
};

static unsigned keys_of(const enum key *columns)
{
    unsigned keys = 0;
    while (columns && *columns)
        keys |= *columns++;
    return keys;
}

static void set_columns(struct table *table, const enum key *columns)
{
    table->columns = columns;
    table->is_plain = false;
    outline_set_columns(table->outline, columns);
    view_invalidate(&table->view);
}

/* Values mean the same in two runs, as other labels may not. */
static bool can_be_compared(const enum key *columns)
{
    return !(keys_of(columns) & KEYS_OF_LABELS & ~KEY_VALUE);
}

static void follow_subject(struct table *table)
{
    const struct browser *browser = table->view.browser;
    const struct profile *profile = browser->session->profile;
    if (!table->follows_subject || table->subject_changes == profile->subject_changes)
        return;
    table->subject_changes = profile->subject_changes;
    if (!browser->query->has_chosen_subject && report_named_keys(&browser->options->report))
        return;
    table->entered.count = 0;
    *table->view.search = '\0';
    set_columns(table, profile->subject ? by_value : groupings[BY_FUNCTION].columns);
}

static void refresh(struct view *view)
{
    struct table *table = (struct table *)view;
    struct browser *browser = view->browser;
    follow_subject(table);
    while (table->entered.count && !zoom_find(browser, vec_last(&table->entered).zoom))
        set_columns(table, table->entered.items[--table->entered.count].columns);
    if (keys_of(table->columns) & KEYS_OF_DATA) {
        touches_want(browser->session->profile->locations);
        if (browser->baseline)
            touches_want(browser->baseline->profile->locations);
    }
    struct filter filter = browser->filter;
    filter.split = keys_of(table->columns) & KEYS_OF_LABELS;
    filter.explains_waits = true;
    if (table->is_plain != (!can_be_compared(table->columns) && browser->baseline)) {
        table->is_plain = !table->is_plain;
        outline_set_columns(table->outline,
                            table->is_plain ? groupings[BY_FUNCTION].columns : table->columns);
    }
    selection_free(table->split);
    table->split = filter.split && !table->is_plain
                       ? profile_select(browser->session->profile, &filter)
                       : NULL;
    selection_free(table->split_baseline);
    table->split_baseline =
        table->split && browser->baseline ? query_split_baseline(browser, filter.split) : NULL;
    if (table->split)
        outline_compare(table->outline, table->split, table->split_baseline);
    else
        outline_refresh(table->outline, browser->selection);
}

static void draw_doubts_of_values(const struct browser *browser, struct canvas *canvas)
{
    vec_each (note, &browser->session->profile->notes) {
        if (!note_is_of_values(note))
            continue;
        const char *text = intern_printf("%s; %s", note->cause, note->advice);
        int rows = MIN(paragraph_height(text, canvas->width), canvas->height / 4);
        canvas_paragraph(canvas_take_bottom(canvas, rows), SET_WARNING, text);
    }
}

static void draw(struct view *view, struct canvas canvas)
{
    struct table *table = (struct table *)view;
    const struct browser *browser = view->browser;
    if (table->title) {
        struct pen pen = canvas_pen(canvas_fill(canvas_take_top(&canvas, 1), SET_ROOT), 0);
        pen.x = 1;
        pen_fitted(&pen, SET_ROOT, pen_room(&pen), table->title, NULL);
    }
    if (keys_of(table->columns) & KEYS_OF_DATA &&
        selection_is_estimate(browser->selection, KEYS_OF_DATA)) {
        struct pen pen = canvas_pen(canvas_take_top(&canvas, 1), 0);
        pen_fitted(&pen, SET_WARNING, pen_room(&pen), " Estimated: " ESTIMATE_CAUSE, NULL);
    }
    if (keys_of(table->columns) & KEY_VALUE)
        draw_doubts_of_values(browser, &canvas);
    if (selection_is_blank(browser))
        draw_emptiness(browser, canvas);
    else
        outline_draw(table->outline, canvas);
}

static void choose_grouping(struct view *view, size_t index)
{
    struct table *table = (struct table *)view;
    if (!can_be_compared(table->offered[index].columns) && view->browser->baseline) {
        browser_say(view->browser, "A comparison can be grouped only by code or by value");
    } else {
        table->entered.count = 0;
        set_columns(table, table->offered[index].columns);
    }
}

static void offer_groupings(struct table *table)
{
    struct menu_item items[COUNT_OF(table->offered)];
    size_t count = COUNT_OF(groupings), current = 0;
    memcpy(table->offered, groupings, sizeof groupings);
    unsigned left_out = KEY_PID | KEY_TID |
                        (query_shows_elapsed(table->view.browser) ? 0 : KEY_STATE | KEY_WAKER) |
                        (table->view.browser->session->profile->subject ? 0 : KEY_VALUE);
    for (enum label label = 0; label < LABEL_COUNT; label++)
        if (!(KEY_OF(label) & left_out))
            table->offered[count++] = (struct grouping){label_infos[label].noun, {KEY_OF(label)}};
    for (size_t i = 0; i < count; i++) {
        items[i] = (struct menu_item){table->offered[i].name, NULL};
        if (keys_of(table->offered[i].columns) == keys_of(table->columns))
            current = i;
    }
    menu_open(&table->view, "Group by", items, count, current, choose_grouping);
}

/* Unless the event is exact, a sample's line may be the one after that which touched the data. */
static size_t grouping_within(const struct browser *browser, const struct zoom *zoom)
{
    if (!zoom->touched.is_type)
        return BY_FUNCTION;
    if (zoom->kind == ZOOM_TYPE)
        return BY_MEMBER;
    return selection_event(browser->selection)->is_exact ? BY_LINE : BY_FUNCTION;
}

static bool act(struct view *view, enum action action)
{
    struct table *table = (struct table *)view;
    if (action == ACT_GROUP && table->columns) {
        offer_groupings(table);
        return true;
    }
    if (!outline_act(table->outline, action))
        return false;
    const struct zoom *zoom = zoom_just_added(view->browser);
    if (action == ACT_SELECT && zoom && table->columns) {
        vec_push(&table->entered, (struct entered_row){table->columns, zoom->kind});
        if (zoom->kind == ZOOM_VALUE)
            *view->search = '\0'; /* it was for the value */
        set_columns(table, groupings[grouping_within(view->browser, zoom)].columns);
    }
    return true;
}

static bool click(struct view *view, struct mouse mouse)
{
    return outline_click(((struct table *)view)->outline, mouse);
}

static void sort(struct view *view, int column)
{
    outline_sort(((struct table *)view)->outline, column);
}

static void hints(struct view *view, struct hints *out)
{
    struct table *table = (struct table *)view;
    add_profile_offers(view->browser, out);
    outline_hints(table->outline, out);
    if (table->columns)
        hints_add(out, ACT_GROUP, "group");
    add_profile_hints(view->browser, out);
}

static void destroy(struct view *view)
{
    struct table *table = (struct table *)view;
    outline_free(table->outline);
    selection_free(table->split);
    selection_free(table->split_baseline);
    free(table->title);
    vec_free(&table->entered);
    free(table);
}

static const struct view_ops table_ops = {.scopes = IN_ROWS,
                                          .refresh = refresh,
                                          .draw = draw,
                                          .act = act,
                                          .click = click,
                                          .sort = sort,
                                          .hints = hints,
                                          .free = destroy};

static struct table *table_new(struct browser *browser, const struct guide *guide,
                               const struct outline_options *options)
{
    struct table *table =
        NEW(struct table,
            .view = {.ops = &table_ops, .browser = browser, .guide = guide, .can_search = true});
    table->outline = outline_new(&table->view, options);
    return table;
}

static struct view *rows_view_new(struct browser *browser, const struct guide *guide,
                                  const enum key *columns)
{
    struct table *table = table_new(
        browser, guide, &(struct outline_options){.keys = keys_of(columns), .direction = CALLERS});
    for (size_t i = 0; columns[i]; i++)
        table->first_columns[i] = columns[i];
    set_columns(table, table->first_columns);
    return &table->view;
}

struct view *functions_view_new(struct browser *browser)
{
    enum key columns[SORT_KEYS_MAX + 1];
    report_columns(&browser->options->report, columns);
    struct view *view = rows_view_new(browser, &functions_guide, columns);
    ((struct table *)view)->follows_subject = true;
    return view;
}

struct view *lines_view_new(struct browser *browser)
{
    return rows_view_new(browser, &lines_guide, groupings[BY_LINE].columns);
}

struct view *tree_view_new(struct browser *browser)
{
    struct outline_options options = {.direction = CALLEES, .opens_hottest = true};
    return &table_new(browser, &tree_guide, &options)->view;
}

void callers_view_open(struct browser *browser, const struct view_place *place)
{
    unsigned keys = KEY_SYMBOL | (place->file ? KEY_SRCLINE : 0);
    struct row_key row =
        row_key_of_frame(&(struct frame){place->function, place->file, place->line, false}, keys);
    struct outline_options options = {
        .keys = keys, .only_row = &row, .direction = CALLERS, .opens_hottest = true};
    struct table *table = table_new(browser, &callers_guide, &options);
    table->title = xstrdup(place->title);
    browser_push(browser, &table->view);
}
