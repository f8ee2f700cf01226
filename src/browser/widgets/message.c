/* Showing some text in a dialog. */
#include "browser/widgets/dialogs.h"
#include "browser/widgets/page.h"

enum { MESSAGE_WIDTH = 100 };

struct message {
    struct view view;
    char *title, *text;
    struct page page;
};

static int widest_line(const char *text)
{
    size_t widest = 0;
    for (const char *rest; *text; text = rest) {
        size_t length = wrap_line(text, MESSAGE_WIDTH, &rest);
        widest = MAX(widest, length);
    }
    return (int)widest;
}

static struct dialog_shape shape(struct view *view)
{
    struct message *message = (struct message *)view;
    int width = MIN(widest_line(message->text), dialog_width_max(view->browser));
    return (struct dialog_shape){message->title, width, paragraph_height(message->text, width)};
}

static void draw(struct view *view, struct canvas canvas)
{
    struct message *message = (struct message *)view;
    page_clear(&message->page);
    page_new_line(&message->page);
    page_put_wrapped(&message->page, 0, canvas.width, SET_DIALOG, message->text);
    page_draw(&message->page, view, canvas);
}

static bool act(struct view *view, enum action action)
{
    if (action != ACT_SELECT)
        return page_act(&((struct message *)view)->page, view, action);
    view_close(view);
    return true;
}

static void hints(struct view *view, struct hints *out)
{
    (void)view;
    hints_add(out, ACT_ESCAPE, "close");
}

static void destroy(struct view *view)
{
    struct message *message = (struct message *)view;
    page_free(&message->page);
    free(message->title);
    free(message->text);
    free(message);
}

static const struct view_ops message_ops = {
    .shape = shape, .draw = draw, .act = act, .hints = hints, .free = destroy};

void message_open(struct browser *browser, const char *title, const char *text)
{
    struct message *message = NEW(struct message, .view = {.ops = &message_ops, .browser = browser},
                                  .title = xstrdup(title), .text = xstrdup(text));
    browser_push(browser, &message->view);
}
