/* The help dialog, made from the key map in force. */
#include "base/text.h"
#include "browser/views/views.h"
#include "browser/widgets/page.h"

enum { KEYS_WIDTH = 12, COLUMN_WIDTH = 72 };

struct help {
    struct view view;
    unsigned scopes;
    struct page page;
    int columns;
};

/* A line of the help: an action, or else some text. */
struct help_entry {
    enum action action;
    const char *text;
    enum colour_set set;
};

typedef VEC(struct help_entry) entry_vec;

static void add_section(const struct help *help, entry_vec *entries, const char *heading,
                        unsigned scopes)
{
    if (!scopes)
        return;
    if (entries->count)
        vec_push(entries, (struct help_entry){.text = ""});
    vec_push(entries, (struct help_entry){.text = heading, .set = SET_COLUMNS});
    for (enum action action = 0; action < ACT_COUNT; action++)
        if (action_infos[action].scopes & scopes && help->view.browser->keymap.keys[action][0])
            vec_push(entries, (struct help_entry){.action = action});
}

static void add_guide(struct help *help, entry_vec *entries, const char *text)
{
    vec_push(entries, (struct help_entry){.text = ""});
    for (const char *rest; *text; text = rest) {
        size_t length = wrap_line(text, COLUMN_WIDTH - 2, &rest);
        vec_push(entries,
                 (struct help_entry){.text = arena_strndup(&help->page.strings, text, length),
                                     .set = SET_DIALOG});
    }
}

static void put_entry(struct help *help, int x, const struct help_entry *entry)
{
    if (entry->text) {
        page_put(&help->page, x, entry->set, entry->text);
        return;
    }
    AUTO_FREE struct buf keys = {0};
    for (const keystroke *key = help->view.browser->keymap.keys[entry->action]; *key; key++) {
        keystroke_add_name(&keys, *key);
        buf_putc(&keys, ' ');
    }
    page_put(&help->page, x, SET_HINT_KEY, keys.data);
    page_put(&help->page, x + MAX(KEYS_WIDTH, (int)text_width(keys.data)), SET_DIALOG,
             action_infos[entry->action].help);
}

static void fill_page(struct help *help)
{
    AUTO_FREE entry_vec entries = {0};
    page_clear(&help->page);
    add_section(help, &entries, "Here", help->scopes);
    if (help->scopes & IN_ANNOTATION)
        add_guide(help, &entries, ANNOTATION_GUIDE);
    add_section(help, &entries, "Everywhere", IN_ALL);
    size_t rows = (entries.count + help->columns - 1) / help->columns;
    for (size_t row = 0; row < rows; row++) {
        page_new_line(&help->page);
        for (size_t i = row; i < entries.count; i += rows)
            put_entry(help, (int)(i / rows) * COLUMN_WIDTH, &entries.items[i]);
    }
}

static struct dialog_shape shape(struct view *view)
{
    struct help *help = (struct help *)view;
    int columns = dialog_width_max(view->browser) >= 2 * COLUMN_WIDTH ? 2 : 1;
    if (help->columns != columns) {
        help->columns = columns;
        fill_page(help);
    }
    return (struct dialog_shape){"Keys", columns * COLUMN_WIDTH, (int)help->page.line_starts.count};
}

static void draw(struct view *view, struct canvas canvas)
{
    page_draw(&((struct help *)view)->page, view, canvas);
}

static bool act(struct view *view, enum action action)
{
    if (action != ACT_HELP && action != ACT_SELECT)
        return page_act(&((struct help *)view)->page, view, action);
    view_close(view);
    return true;
}

static void hints(struct view *view, struct hints *out)
{
    (void)view;
    hints_add(out, ACT_PAGE_DOWN, "more");
    hints_add(out, ACT_SEARCH, "search");
    hints_add(out, ACT_ESCAPE, "close");
}

static void destroy(struct view *view)
{
    page_free(&((struct help *)view)->page);
    free(view);
}

static const struct view_ops help_ops = {
    .shape = shape, .draw = draw, .act = act, .hints = hints, .free = destroy};

void help_open(struct view *view)
{
    struct help *help =
        NEW(struct help, .view = {.ops = &help_ops, .browser = view->browser, .can_search = true},
            .scopes = view->ops->scopes & ~IN_ALL);
    browser_push(view->browser, &help->view);
}
