/* Putting the screen together: header, view, dialogs, message and hints. */
#include "base/text.h"
#include "browser/shell/shell.h"
#include "browser/widgets/writing.h"

enum {
    HINT_GAP = 2,
    DIALOG_FRAME = 4, /* columns: the frame and its margins */
    STATUS_ROWS_MAX = 4,
};

static int hint_width(const struct keymap *keymap, const struct hint *hint)
{
    const char *key = keymap_key_name(keymap, hint->action);
    return *key ? (int)(text_width(key) + 1 + text_width(hint->label)) + HINT_GAP : 0;
}

static int hints_width(const struct keymap *keymap, const struct hints *hints)
{
    int width = 0;
    for (size_t i = 0; i < hints->count; i++)
        width += hint_width(keymap, &hints->items[i]);
    return width;
}

/* Draws those that fit, leaving `reserved` columns. */
static void draw_hints(struct pen *pen, const struct keymap *keymap, const struct hints *hints,
                       int reserved)
{
    for (size_t i = 0; i < hints->count; i++) {
        const struct hint *hint = &hints->items[i];
        int width = hint_width(keymap, hint);
        if (!width || width > pen_room(pen) - reserved)
            continue;
        int from = pen->x + 1;
        pen_printf(pen, SET_HINT_KEY, " %s", keymap_key_name(keymap, hint->action));
        pen_printf(pen, SET_HINT, " %s", hint->label);
        pen_mark_action(pen, from, hint->action);
        pen_text(pen, SET_HINT, " ");
    }
}

static struct hints hints_of(struct view *view)
{
    struct hints hints = {0};
    if (view->ops->hints)
        view->ops->hints(view, &hints);
    return hints;
}

/* Help and the way out are always offered, at the end. */
static void draw_hint_line(struct shell *shell, struct view *view, struct canvas canvas)
{
    const struct keymap *keymap = &shell->browser.keymap;
    struct hints offered = hints_of(view), own = {0}, last = {0};
    for (size_t i = 0; i < offered.count; i++)
        if (offered.items[i].action != ACT_HELP && offered.items[i].action != ACT_BACK)
            own.items[own.count++] = offered.items[i];
    hints_add(&last, ACT_HELP, "help");
    hints_add(&last, ACT_BACK,
              shell->pushed.count > shell->browser.options->is_standalone ? "back" : "quit");
    struct pen pen = canvas_pen(canvas, 0);
    draw_hints(&pen, keymap, &own, hints_width(keymap, &last));
    draw_hints(&pen, keymap, &last, 0);
}

static void draw_view(struct view *view, struct canvas canvas)
{
    view->canvas = canvas;
    view->ops->draw(view, canvas);
}

int dialog_width_max(const struct browser *browser)
{
    return MAX(browser->shell->grid.width - DIALOG_FRAME, 0);
}

int dialog_height_max(const struct browser *browser)
{
    return MAX(browser->shell->grid.height - DIALOG_FRAME, 0); /* with the header and the hints */
}

static void draw_dialog(struct shell *shell, struct view *view, struct canvas area)
{
    struct dialog_shape shape = view->ops->shape(view);
    struct hints hints = hints_of(view);
    int width = MAX(shape.width, MAX(hints_width(&shell->browser.keymap, &hints),
                                     shape.title ? (int)text_width(shape.title) : 0));
    width = MIN(width + DIALOG_FRAME, area.width);
    int height = MIN(shape.height + 2, area.height);
    struct canvas box =
        canvas_part(area, (area.width - width) / 2, (area.height - height) / 2, width, height);
    /* Scraps of the view beside it would only be noise. */
    if (area.width - width <= 2 * DIALOG_FRAME)
        canvas_fill(canvas_part(area, 0, (area.height - height) / 2, area.width, height),
                    SET_NORMAL);
    struct canvas inside = canvas_box(box, shape.title);
    box.ground = SET_DIALOG;
    struct pen pen = canvas_pen(canvas_part(box, 1, 1, width - 2, height - 1), height - 2);
    const struct keymap *keymap = &shell->browser.keymap;
    struct hints way_out = {0};
    if (hints.count && hints.items[hints.count - 1].action == ACT_ESCAPE)
        way_out.items[way_out.count++] = hints.items[--hints.count];
    draw_hints(&pen, keymap, &hints, hints_width(keymap, &way_out));
    draw_hints(&pen, keymap, &way_out, 0);
    draw_view(view, inside);
}

static void draw_status(const struct status *status, struct canvas *canvas)
{
    if (!status->text.length)
        return;
    int rows = MIN(paragraph_height(status->text.data, canvas->width - 2), STATUS_ROWS_MAX);
    struct canvas area = canvas_take_bottom(canvas, MIN(rows, canvas->height - 1));
    canvas_paragraph(canvas_part(area, 1, 0, area.width - 2, rows), status->set, status->text.data);
}

void shell_paint_work(struct shell *shell, const char *text)
{
    struct grid *grid = &shell->grid;
    struct canvas screen = {grid, 0, 0, grid->width, grid->height, SET_NORMAL};
    struct pen pen = canvas_pen(canvas_fill(canvas_take_bottom(&screen, 1), SET_NORMAL), 0);
    pen_printf(&pen, SET_HINT, " %s", text);
    terminal_show(shell->terminal, grid);
}

void shell_paint(struct shell *shell)
{
    enum { ROWS_FOR_HINTS = 4 };
    struct view *base = shell_base(shell), *top = shell_top(shell);
    if (!top)
        return;
    if (base && base->seen_selection != shell->query.selection_number &&
        browser_is_hurried(&shell->browser)) {
        header_draw_tabs(shell);
        terminal_show(shell->terminal, &shell->grid);
    }
    shell->needs_paint = false;
    shell_refresh_views(shell);
    struct canvas canvas = terminal_begin(shell->terminal, &shell->grid);
    struct canvas last_row =
        canvas_take_bottom(&canvas, canvas.height >= ROWS_FOR_HINTS || top->ops->is_prompt);
    if (shell->browser.writing && canvas.height >= ROWS_FOR_HINTS)
        writing_draw(&shell->browser, canvas_take_bottom(&canvas, 1));
    draw_status(&shell->status, &canvas);
    struct canvas dialog_area = canvas_part(canvas, 0, 1, canvas.width, canvas.height);
    header_draw(shell, &canvas);
    if (base)
        draw_view(base, canvas);
    if (top == base)
        draw_hint_line(shell, base, last_row);

    size_t first = shell->pushed.count;
    while (first && shell->pushed.items[first - 1] != base)
        first--;
    for (size_t i = first; i < shell->pushed.count; i++) {
        struct view *view = shell->pushed.items[i];
        shell->grid.caret_x = shell->grid.caret_y = -1;
        shell->grid.buttons.count = 0;
        if (view->ops->is_prompt)
            draw_view(view, canvas_fill(last_row, SET_NORMAL));
        else
            draw_dialog(shell, view, dialog_area);
    }
    terminal_show(shell->terminal, &shell->grid);
    shell->answers_key = false;
}
