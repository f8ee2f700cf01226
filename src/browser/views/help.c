/* The help dialog: the keys of one view, and any action found by typing part of its name. */
#include "base/arena.h"
#include "base/intern.h"
#include "base/text.h"
#include "browser/views/views.h"
#include "browser/widgets/field.h"
#include "browser/widgets/list.h"

enum { KEYS_WIDTH = 11, COLUMN_WIDTH = 72, FIELD_ROWS = 1 };

struct help_line {
    enum action action; /* ACT_COUNT in a line that is only text */
    const char *text;
    enum colour_set set;
    bool is_elsewhere; /* it does nothing in this view */
};

typedef VEC(struct help_line) help_line_vec;

struct help {
    struct view view;
    const char *title;
    help_line_vec page;    /* what shows while nothing is typed */
    help_line_vec actions; /* each once, this view's first */
    help_line_vec found;
    struct arena strings;
    struct field field;
    struct list list; /* over the page or what was found */
    int columns;
};

static const help_line_vec *shown_lines(const struct help *help)
{
    return help->field.text.length ? &help->found : &help->page;
}

static void add_text(struct help *help, enum colour_set set, const char *text)
{
    vec_push(&help->page, (struct help_line){.action = ACT_COUNT, .text = text, .set = set});
}

static void add_action(struct help *help, enum action action, const char *text)
{
    if (vec_any(line, &help->actions, line->action == action))
        return;
    bool is_elsewhere = text && !*text;
    struct help_line line = {action, text && *text ? text : action_infos[action].help,
                             is_elsewhere ? SET_DIM : SET_DIALOG, is_elsewhere};
    vec_push(&help->actions, line);
    if (!is_elsewhere && help->view.browser->keymap.keys[action][0])
        vec_push(&help->page, line);
}

static void add_guide(struct help *help, const char *text)
{
    add_text(help, SET_DIALOG, "");
    for (const char *rest; *text; text = rest)
        add_text(help, SET_DIALOG,
                 arena_strndup(&help->strings, text, wrap_line(text, COLUMN_WIDTH - 2, &rest)));
}

static void gather_lines(struct help *help, const struct view *view, bool can_steer)
{
    const struct guide *guide = view->guide;
    for (const struct guide_key *key = guide ? guide->keys : NULL; key && key->action != ACT_COUNT;
         key++)
        add_action(help, key->action, key->text);
    for (enum action action = 0; action < ACT_COUNT; action++)
        if (action_infos[action].scopes & view->ops->scopes)
            add_action(help, action, NULL);
    if (guide)
        add_guide(help, guide->text);
    if (help->page.count)
        add_text(help, SET_DIALOG, "");
    add_text(help, SET_COLUMNS, "Everywhere");
    for (enum action action = 0; action < ACT_COUNT; action++) {
        bool is_general =
            action_infos[action].scopes & IN_ALL && (can_steer || !action_steers_profile(action));
        add_action(help, action, is_general ? NULL : "");
    }
}

/* Lower is better. An action that works here comes before all that do not. */
static int rank_of(const struct help_line *line, const char *search, int worst)
{
    const char *name = action_infos[line->action].name;
    int rank =
        !strcasecmp(name, search)  ? 0
        : strcasestr(name, search) ? 1
        : strcasestr(line->text, search) || strcasestr(action_infos[line->action].help, search)
            ? 2
            : worst;
    return rank + (line->is_elsewhere ? worst / 2 : 0);
}

static void find_actions(struct help *help)
{
    enum { NO_MATCH = 6 };
    help->found.count = 0;
    for (int rank = 0; rank < NO_MATCH; rank++)
        vec_each (line, &help->actions)
            if (rank_of(line, buf_text(&help->field.text), NO_MATCH) == rank)
                vec_push(&help->found, *line);
    help->list =
        (struct list){.count = shown_lines(help)->count, .hides_cursor = !help->field.text.length};
}

/* It has two columns only if the whole page then shows, and typing does not change its shape. */
static struct dialog_shape shape(struct view *view)
{
    struct help *help = (struct help *)view;
    int rows = (int)help->page.count, half = (rows + 1) / 2;
    bool is_split = dialog_width_max(view->browser) >= 2 * COLUMN_WIDTH &&
                    half + FIELD_ROWS <= dialog_height_max(view->browser);
    help->columns = 1 + is_split;
    return (struct dialog_shape){help->title, help->columns * COLUMN_WIDTH,
                                 (is_split ? half : rows) + FIELD_ROWS};
}

static void draw_line(void *owner, size_t index, struct pen *pen)
{
    const struct help *help = owner;
    const struct help_line *line = &shown_lines(help)->items[index];
    if (line->action != ACT_COUNT) {
        for (const keystroke *key = help->view.browser->keymap.keys[line->action]; *key; key++) {
            AUTO_FREE struct buf name = {0};
            keystroke_add_name(&name, *key);
            pen_printf(pen, line->is_elsewhere ? SET_DIM : SET_HINT_KEY, "%s ", name.data);
        }
        pen->x = MAX(pen->x, KEYS_WIDTH);
    }
    pen_fitted(pen, line->set, pen_room(pen), line->text, NULL);
    const char *aside = !help->field.text.length ? ""
                        : line->is_elsewhere     ? "not here"
                                                 : action_infos[line->action].name;
    if ((int)strlen(aside) + 1 < pen_room(pen))
        pen_right(pen, SET_DIM, pen_room(pen) - 1, aside);
}

static void draw(struct view *view, struct canvas canvas)
{
    struct help *help = (struct help *)view;
    struct list *list = &help->list;
    struct pen pen = canvas_pen(canvas_take_bottom(&canvas, FIELD_ROWS), 0);
    pen_text(&pen, SET_HINT_KEY, "Type to find an action: ");
    field_draw(&help->field, &pen, true);
    if (!list->count)
        canvas_notice(canvas, SET_DIM, "No action has that in its name.");
    if (help->columns == 1) {
        list_draw(list, canvas, draw_line, help);
        return;
    }
    list->first = 0;
    list->top = canvas.top;
    list->page = canvas.height;
    for (int i = 0; canvas.height && i < (int)list->count; i++) {
        pen = canvas_pen(
            canvas_part(canvas, i / canvas.height * COLUMN_WIDTH, 0, COLUMN_WIDTH, canvas.height),
            i % canvas.height);
        if (i == (int)list->cursor && !list->hides_cursor)
            pen_select(&pen);
        draw_line(help, i, &pen);
    }
}

static void run_chosen(struct help *help)
{
    const help_line_vec *lines = shown_lines(help);
    struct browser *browser = help->view.browser;
    view_close(&help->view);
    if (help->list.hides_cursor || !lines->count)
        return;
    const struct help_line *line = &lines->items[help->list.cursor];
    if (line->action != ACT_COUNT &&
        (line->is_elsewhere || !browser_perform(browser, line->action)))
        browser_say(browser, "That does nothing here: %s", line->text);
}

/* With nothing typed yet, the keys that close the help still do, unless a name may start so. */
static bool type(struct view *view, keystroke key)
{
    struct help *help = (struct help *)view;
    const struct keymap *keymap = &view->browser->keymap;
    if (!help->field.text.length && !help->list.has_moved && keymap_binds(keymap, ACT_SEARCH, key))
        return help->list.has_moved = true;
    bool closes = (keymap_binds(keymap, ACT_BACK, key) && !help->list.has_moved) ||
                  (keymap_binds(keymap, ACT_HELP, key) && !(key >= 'a' && key <= 'z'));
    if (!help->field.text.length && (closes || !keystroke_is_printable(key)))
        return false;
    if (!field_type(&help->field, key))
        return false;
    find_actions(help);
    return true;
}

static bool act(struct view *view, enum action action)
{
    struct help *help = (struct help *)view;
    struct list *list = &help->list;
    if (action == ACT_SELECT)
        run_chosen(help);
    else if (action == ACT_HELP)
        view_close(view);
    else if (action == ACT_DOWN && list->hides_cursor)
        list->hides_cursor = false;
    else if (list->hides_cursor)
        return list_scroll(list, action);
    else
        return list_act(list, action);
    return true;
}

static bool click(struct view *view, struct mouse mouse)
{
    struct help *help = (struct help *)view;
    struct list *list = &help->list;
    size_t index =
        list->first + mouse.y + (size_t)MIN(mouse.x / COLUMN_WIDTH, help->columns - 1) * list->page;
    if (mouse.y < list->page && index < list->count &&
        shown_lines(help)->items[index].action != ACT_COUNT) {
        list->cursor = index;
        list->hides_cursor = false;
        run_chosen(help);
    }
    return true;
}

static void hints(struct view *view, struct hints *out)
{
    const struct help *help = (struct help *)view;
    if (help->columns == 1 && !help->field.text.length)
        hints_add(out, ACT_PAGE_DOWN, "more");
    hints_add(out, help->list.hides_cursor ? ACT_DOWN : ACT_SELECT,
              help->list.hides_cursor ? "choose" : "run");
    hints_add(out, ACT_ESCAPE, "close");
}

static void destroy(struct view *view)
{
    struct help *help = (struct help *)view;
    vec_free(&help->page);
    vec_free(&help->actions);
    vec_free(&help->found);
    arena_free(&help->strings);
    field_free(&help->field);
    free(help);
}

static const struct view_ops help_ops = {.shape = shape,
                                         .draw = draw,
                                         .type = type,
                                         .act = act,
                                         .click = click,
                                         .hints = hints,
                                         .free = destroy};

void help_open(struct view *view, bool can_steer)
{
    struct help *help =
        NEW(struct help, .view = {.ops = &help_ops, .browser = view->browser}, .title = "Keys");
    if (view->guide)
        help->title = intern_printf("Keys: %s", view->guide->title);
    gather_lines(help, view, can_steer);
    find_actions(help);
    browser_push(view->browser, &help->view);
}
