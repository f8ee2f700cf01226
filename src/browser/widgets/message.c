/* Showing some text in a dialog, and asking for a yes. */
#include "browser/widgets/dialogs.h"
#include "browser/widgets/page.h"

enum { MESSAGE_WIDTH = 100 };

struct message {
    struct view view;
    char *title, *text;
    struct page page;
    struct view *owner; /* of a question */
    struct confirmation question;
    void (*decline)(struct view *owner); /* or NULL */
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

static bool answer(struct view *view, bool agrees)
{
    struct message *message = (struct message *)view;
    view_close(view);
    if (agrees) {
        message->decline = NULL;
        message->question.accept(message->owner);
    }
    return true;
}

static bool type(struct view *view, keystroke key)
{
    return ((struct message *)view)->owner && (key == 'y' || key == 'n') &&
           answer(view, key == 'y');
}

static bool act(struct view *view, enum action action)
{
    struct message *message = (struct message *)view;
    bool agrees = message->owner && action == message->question.agrees;
    return agrees || action == ACT_SELECT ? answer(view, agrees)
                                          : page_act(&message->page, view, action);
}

static void hints(struct view *view, struct hints *out)
{
    const struct message *message = (struct message *)view;
    if (message->owner)
        hints_add(out, message->question.agrees, message->question.yes);
    hints_add(out, ACT_ESCAPE, message->owner ? message->question.no : "close");
}

static void destroy(struct view *view)
{
    struct message *message = (struct message *)view;
    if (message->decline)
        message->decline(message->owner);
    page_free(&message->page);
    free(message->title);
    free(message->text);
    free(message);
}

static const struct view_ops message_ops = {
    .shape = shape, .draw = draw, .type = type, .act = act, .hints = hints, .free = destroy};

static struct message *push_message(struct browser *browser, const char *title, const char *text)
{
    struct message *message = NEW(struct message, .view = {.ops = &message_ops, .browser = browser},
                                  .title = xstrdup(title), .text = xstrdup(text));
    browser_push(browser, &message->view);
    return message;
}

void message_open(struct browser *browser, const char *title, const char *text)
{
    push_message(browser, title, text);
}

void confirmation_await(struct view *owner, struct confirmation question,
                        void (*decline)(struct view *owner))
{
    struct message *message = push_message(owner->browser, question.title, question.text);
    message->owner = owner;
    message->question = question;
    message->decline = decline;
}

void confirmation_open(struct view *owner, struct confirmation question)
{
    confirmation_await(owner, question, NULL);
}
