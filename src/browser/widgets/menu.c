/* Choosing one of a few things. */
#include "base/arena.h"
#include "base/text.h"
#include "browser/widgets/dialogs.h"
#include "browser/widgets/list.h"

struct menu {
    struct view view;
    struct view *owner;
    struct arena strings;
    const char *title;
    VEC(struct menu_item) items;
    int label_width, detail_width;
    struct list list;
    void (*choose)(struct view *owner, size_t index);
};

static struct dialog_shape shape(struct view *view)
{
    struct menu *menu = (struct menu *)view;
    return (struct dialog_shape){menu->title, menu->label_width + menu->detail_width + 4,
                                 (int)menu->items.count};
}

static void draw_item(void *owner, size_t row, struct pen *pen)
{
    struct menu *menu = owner;
    pen->x = 1;
    pen_left(pen, SET_DIALOG, menu->label_width + 2, menu->items.items[row].label);
    pen_left(pen, SET_DIM, pen_room(pen), menu->items.items[row].detail);
}

static void draw(struct view *view, struct canvas canvas)
{
    list_draw(&((struct menu *)view)->list, canvas, draw_item, view);
}

static bool act(struct view *view, enum action action)
{
    struct menu *menu = (struct menu *)view;
    if (action != ACT_SELECT)
        return list_act(&menu->list, action);
    view_close(view);
    if (menu->items.count)
        menu->choose(menu->owner, menu->list.cursor);
    return true;
}

static bool click(struct view *view, struct mouse mouse)
{
    return list_click(&((struct menu *)view)->list, view, mouse) && act(view, ACT_SELECT);
}

static void hints(struct view *view, struct hints *out)
{
    (void)view;
    hints_add(out, ACT_SELECT, "choose");
    hints_add(out, ACT_ESCAPE, "cancel");
}

static void destroy(struct view *view)
{
    struct menu *menu = (struct menu *)view;
    arena_free(&menu->strings);
    vec_free(&menu->items);
    free(menu);
}

static const struct view_ops menu_ops = {
    .shape = shape, .draw = draw, .act = act, .click = click, .hints = hints, .free = destroy};

void menu_open(struct view *owner, const char *title, const struct menu_item *items, size_t count,
               size_t initial, void (*choose)(struct view *owner, size_t index))
{
    struct menu *menu = NEW(struct menu, .view = {.ops = &menu_ops, .browser = owner->browser},
                            .owner = owner, .choose = choose);
    menu->title = arena_strdup(&menu->strings, title);
    for (size_t i = 0; i < count; i++) {
        struct menu_item item = {
            arena_strdup(&menu->strings, items[i].label),
            arena_strdup(&menu->strings, items[i].detail ? items[i].detail : "")};
        vec_push(&menu->items, item);
        menu->label_width = MAX(menu->label_width, (int)text_width(item.label));
        menu->detail_width = MAX(menu->detail_width, (int)text_width(item.detail));
    }
    list_set_count(&menu->list, count);
    list_jump(&menu->list, initial);
    browser_push(owner->browser, &menu->view);
}
