/* Passing keys and clicks to the top view, and what it leaves to the browser. */
#include "base/clock.h"
#include "browser/shell/shell.h"
#include "browser/widgets/dialogs.h"
#include "browser/widgets/writing.h"

#define DOUBLE_CLICK_TIME (400 * NS_PER_MS)

enum { WHEEL_ROWS = 3 };

/* What to show while an action that goes through all the stacks is at work; else NULL. */
static const char *work_of(const struct view *view, enum action action)
{
    if (!(view->ops->scopes & IN_PROFILE))
        return NULL;
    if (action == ACT_REVERSE)
        return "Reversing…";
    return action == ACT_UNFOLD_ALL ? "Unfolding…" : action == ACT_ZOOM_THREAD ? "Zooming…" : NULL;
}

static bool perform(struct shell *shell, struct view *view, enum action action)
{
    if (action == ACT_SEARCH && view->can_search) {
        search_prompt_open(view);
        return true;
    }
    if (action == ACT_WRITE && shell->browser.writing && !view_is_dialog(view)) {
        writing_offer_to_cancel(view);
        return true;
    }
    const char *work = work_of(view, action);
    if (work && query_is_slow(&shell->browser))
        shell_paint_work(shell, work);
    return view_act(view, action) || shell_act(shell, action);
}

bool browser_perform(struct browser *browser, enum action action)
{
    return perform(browser->shell, shell_top(browser->shell), action);
}

static void take_key(struct shell *shell, struct view *view, keystroke key)
{
    if (view->ops->type && view->ops->type(view, key))
        return;
    const unsigned scopes[] = {view->ops->scopes, IN_ALL};
    for (size_t i = 0; i < COUNT_OF(scopes); i++)
        for (enum action action = 0; action < ACT_COUNT; action++)
            if (action_infos[action].scopes & scopes[i] &&
                keymap_binds(&shell->browser.keymap, action, key) && perform(shell, view, action))
                return;
    /* However the keys are bound, there is a way out. */
    if (key == CONTROL('C'))
        shell_act(shell, ACT_QUIT);
}

static bool contains(const struct canvas *area, const struct input *click)
{
    return click->x >= area->left && click->x < area->left + area->width && click->y >= area->top &&
           click->y < area->top + area->height;
}

static void press_button(struct shell *shell, struct view *view, int meaning)
{
    if (meaning >= ACT_COUNT) {
        if (view->ops->sort)
            view->ops->sort(view, meaning - ACT_COUNT);
    } else if (shell->browser.keymap.keys[meaning][0]) {
        take_key(shell, view, shell->browser.keymap.keys[meaning][0]);
    } else {
        perform(shell, view, meaning);
    }
}

static void take_click(struct shell *shell, struct view *view, const struct input *click)
{
    bool is_double = click->x == shell->last_click.x && click->y == shell->last_click.y &&
                     click->time - shell->last_click.time < DOUBLE_CLICK_TIME;
    shell->last_click = is_double ? (struct input){0} : *click;
    vec_each (button, &shell->grid.buttons) {
        if (click->y == button->y && click->x >= button->left && click->x < button->right) {
            press_button(shell, view, button->meaning);
            return;
        }
    }
    if (!contains(&view->canvas, click)) {
        if (!view_is_dialog(view) && contains(&shell->strip.area, click))
            strip_take_mouse(shell, click);
        return;
    }
    struct mouse mouse = {is_double ? MOUSE_DOUBLE_CLICK : MOUSE_CLICK,
                          click->x - view->canvas.left, click->y - view->canvas.top};
    if (!(view->ops->click && view->ops->click(view, mouse)) && is_double)
        view_act(view, ACT_SELECT);
}

void shell_take_input(struct shell *shell, const struct input *input)
{
    struct view *view = shell_top(shell);
    bool is_mouse = input->kind != INPUT_KEY;
    bool is_motion = input->kind == INPUT_DRAG || input->kind == INPUT_RELEASE;
    if (!view || input->kind == INPUT_IGNORED || (is_mouse && !shell->mouse_is_on))
        return;
    if (is_motion) {
        if (shell->strip.is_held)
            strip_take_mouse(shell, input);
        return;
    }
    shell->strip.is_held = false;
    shell->answers_key = false;
    shell_refresh_views(shell);
    buf_truncate(&shell->status.text, 0);
    shell->needs_paint = true;
    if (input->kind == INPUT_KEY)
        take_key(shell, view, input->key);
    else if (input->kind == INPUT_CLICK)
        take_click(shell, view, input);
    else
        for (int i = 0; i < WHEEL_ROWS; i++)
            view_act(view, input->kind == INPUT_WHEEL_UP ? ACT_UP : ACT_DOWN);
    shell->answers_key = true;
}
