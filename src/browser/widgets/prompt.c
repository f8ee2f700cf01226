/* Asking for a line of text. */
#include "browser/widgets/dialogs.h"
#include "browser/widgets/field.h"

struct prompt {
    struct view view;
    struct view *owner;
    char *label;
    struct field field;
    void (*accept)(struct view *owner, const char *text); /* NULL when it edits the search */
};

static void draw(struct view *view, struct canvas canvas)
{
    struct prompt *prompt = (struct prompt *)view;
    struct pen pen = canvas_pen(canvas, 0);
    pen.x = 1;
    pen_fitted(&pen, SET_HINT_KEY, canvas.width * 2 / 3, prompt->label, NULL);
    pen.x++;
    field_draw(&prompt->field, &pen, true);
}

static bool type(struct view *view, keystroke key)
{
    struct prompt *prompt = (struct prompt *)view;
    if (key == STROKE_ENTER || key == STROKE_ESCAPE) {
        view_close(view);
        if (key == STROKE_ENTER && prompt->accept)
            prompt->accept(prompt->owner, buf_text(&prompt->field.text));
        else if (key == STROKE_ESCAPE && !prompt->accept)
            view_set_search(prompt->owner, "");
        return true;
    }
    if (!field_type(&prompt->field, key))
        return false;
    if (!prompt->accept)
        view_set_search(prompt->owner, buf_text(&prompt->field.text));
    return true;
}

/* The matches can be walked while the search is still being typed. */
static bool act(struct view *view, enum action action)
{
    struct prompt *prompt = (struct prompt *)view;
    return !prompt->accept && (action == ACT_UP || action == ACT_DOWN) &&
           view_act(prompt->owner, action);
}

static void destroy(struct view *view)
{
    struct prompt *prompt = (struct prompt *)view;
    field_free(&prompt->field);
    free(prompt->label);
    free(prompt);
}

static const struct view_ops prompt_ops = {
    .is_prompt = true, .draw = draw, .type = type, .act = act, .free = destroy};

void prompt_open(struct view *owner, const char *label, const char *initial,
                 void (*accept)(struct view *owner, const char *text))
{
    struct prompt *prompt =
        NEW(struct prompt, .view = {.ops = &prompt_ops, .browser = owner->browser}, .owner = owner,
            .label = xstrdup(label), .accept = accept);
    field_set(&prompt->field, initial ? initial : "");
    browser_push(owner->browser, &prompt->view);
}

void search_prompt_open(struct view *owner)
{
    view_set_search(owner, "");
    prompt_open(owner, "/", "", NULL);
}
