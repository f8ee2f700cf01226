/* The flame graph. It hangs from its root, so that it starts where the other views do. */
#include <math.h>

#include "base/map.h"
#include "base/text.h"
#include "browser/views/views.h"
#include "browser/widgets/figures.h"
#include "browser/widgets/forest.h"
#include "browser/widgets/list.h"
#include "browser/widgets/profile_notices.h"

#define TRUNK_SHARE 0.9

enum { LABELLED_WIDTH = 4 }; /* a narrower box has no room for a name */

struct box {
    struct branch *branch;
    double from, to; /* in columns */
    int x, width;
};

struct flame {
    struct view view;
    struct forest_options shape;
    struct forest *forest;
    branch_trail zoom, cursor;
    branch_trail descent;  /* where the cursor came up from, so that it can go back down */
    VEC(struct box) boxes; /* by depth, and then from left to right */
    int width;             /* that they were laid out for */
    size_t current;        /* the box under the cursor */
    bool has_moved;        /* by the user */
    struct list rows;
    double matched_share;
};

static int compare_boxes(const void *left, const void *right)
{
    const struct box *a = left, *b = right;
    return row_key_compare(&a->branch->key, &b->branch->key);
}

/* In the order of their names, so that boxes keep their places while the weights move. */
static void add_children(struct flame *flame, struct box parent)
{
    struct branches children = forest_children(flame->forest, parent.branch);
    double scale = (parent.to - parent.from) / parent.branch->total.new.period, at = parent.from;
    size_t first = flame->boxes.count, kept = first;
    for (size_t i = 0; i < children.count; i++)
        if (children.items[i].total.new.period > 0)
            vec_push(&flame->boxes, (struct box){.branch = &children.items[i]});
    qsort(flame->boxes.items + first, flame->boxes.count - first, sizeof parent, compare_boxes);
    for (size_t i = first; i < flame->boxes.count; i++) {
        struct box box = flame->boxes.items[i];
        box.from = at;
        box.to = at = MIN(at + box.branch->total.new.period *scale, parent.to);
        box.x = (int)lround(box.from);
        box.width = (int)lround(box.to) - box.x;
        if (box.width > 0 && box.to - box.from >= 0.5)
            flame->boxes.items[kept++] = box;
    }
    flame->boxes.count = kept;
}

static void find_cursor(struct flame *flame)
{
    for (const struct branch *wanted = trail_follow(&flame->cursor, flame->forest); wanted;
         wanted = wanted->parent) {
        for (size_t i = 0; i < flame->boxes.count; i++) {
            if (flame->boxes.items[i].branch == wanted) {
                flame->current = i;
                return;
            }
        }
    }
}

static bool is_above_cursor(const struct flame *flame, const struct branch *branch)
{
    return branch->depth <= flame->cursor.count &&
           flame->cursor.items[branch->depth - 1].exact == branch->id.exact;
}

/* What hangs under a box without a name has none either, and would only be noise. It shows for
 * the cursor, and when its colours say something. */
static bool shows_children(const struct flame *flame, const struct box *box)
{
    const struct branch *branch = box->branch;
    return box->width >= LABELLED_WIDTH || !branch->parent || is_above_cursor(flame, branch) ||
           *flame->view.search || branch->total.is_beyond_noise;
}

static void lay_out(struct flame *flame)
{
    struct branch *zoomed = trail_follow(&flame->zoom, flame->forest);
    vec_resize(&flame->boxes, (size_t)zoomed->depth + 1);
    for (struct branch *at = zoomed; at; at = at->parent)
        flame->boxes.items[at->depth] = (struct box){at, 0, flame->width, 0, flame->width};
    for (size_t i = zoomed->depth; i < flame->boxes.count; i++)
        if (shows_children(flame, &flame->boxes.items[i]))
            add_children(flame, flame->boxes.items[i]);
    find_cursor(flame);
    list_set_count(&flame->rows, (size_t)vec_last(&flame->boxes).branch->depth + 1);
}

/* Of all stacks, the narrow ones too; one that matches more than once counts once. */
static double share_that_matches(const struct selection *selection, const char *search)
{
    enum { UNSEEN, MATCHES, DIFFERS };
    AUTO_FREE uint8_t *verdicts = xcalloc(selection->location_count, 1);
    struct weight sum = {0};
    for (uint32_t i = 0; *search && i < selection->nodes.count;) {
        location_id location = selection->nodes.items[i].location;
        struct frame_list frames = selection_frames(selection, location);
        for (uint32_t j = verdicts[location] ? frames.count : 0; j < frames.count; j++)
            if (verdicts[location] != MATCHES)
                verdicts[location] =
                    search_matches(frames.items[j].function->name, search) ? MATCHES : DIFFERS;
        if (verdicts[location] == MATCHES) {
            weight_add(&sum, selection_total(selection, i));
            i = selection->nodes.items[i].end;
        } else {
            i++;
        }
    }
    return selection_share(selection, sum);
}

static void refresh(struct view *view)
{
    struct flame *flame = (struct flame *)view;
    forest_free(flame->forest);
    flame->shape.measure = view->browser->measure;
    flame->forest = forest_new(view->browser->selection, view->browser->baseline, &flame->shape);
    flame->matched_share = share_that_matches(view->browser->selection, view->search);
    lay_out(flame);
}

static bool box_matches(const struct flame *flame, const struct box *box)
{
    return box->branch->frame && search_matches(branch_name(box->branch), flame->view.search);
}

static enum colour_set colour_of(const struct flame *flame, const struct box *box)
{
    const struct branch *branch = box->branch;
    if (*flame->view.search)
        return box_matches(flame, box) ? SET_MATCH : SET_FLAME_SAME;
    if (flame->view.browser->baseline) {
        enum colour_set set = change_colour(&branch->total);
        return set == SET_BETTER  ? SET_FLAME_BETTER
               : set == SET_WORSE ? SET_FLAME_WORSE
                                  : SET_FLAME_SAME;
    }
    if (!branch->frame || branch->location < LOCATION_MARKS || branch->is_start_up ||
        branch->depth < flame->zoom.count)
        return SET_FLAME_SAME;
    if (branch_colour(branch) == SET_KERNEL)
        return SET_FLAME_KERNEL;
    const char *name = branch_name(branch);
    return branch->inlined ? SET_FLAME_INLINED
                           : SET_FLAME_1 + hash_bytes(name, strlen(name)) % FLAME_SHADES;
}

static void draw_box(const struct flame *flame, const struct box *box, struct canvas row)
{
    bool is_current = box == &flame->boxes.items[flame->current];
    enum colour_set set = is_current ? SET_SELECTED : colour_of(flame, box);
    struct canvas area = canvas_part(row, box->x, 0, box->width, 1);
    bool stands_out =
        is_current || set == SET_MATCH || set == SET_FLAME_BETTER || set == SET_FLAME_WORSE;
    if (box->width < LABELLED_WIDTH && !stands_out) {
        struct pen pen = canvas_pen(area, 0);
        pen_repeat(&pen, SET_DIM, "░", box->width);
        return;
    }
    struct pen pen = canvas_pen(canvas_fill(area, set), 0);
    const char *name = box->branch->is_start_up ? START_UP_NAME : branch_name(box->branch);
    pen_text(&pen, set, is_current ? "▸" : "▏"); /* not every theme has a colour to spare */
    if (box->width < LABELLED_WIDTH)
        return;
    pen_name(&pen, set, box->width - 1, name, NULL);
    const struct change *total = &box->branch->total;
    struct figure figure =
        flame->view.browser->baseline
            ? figure_of_change(flame->view.browser, total)
            : figure_of_weight(flame->view.browser, flame->view.browser->selection, total->new,
                               total->new_share);
    bool is_unchanged = flame->view.browser->baseline && !strchr("+-", *figure.text);
    if (!is_unchanged && pen_room(&pen) > (int)strlen(figure.text))
        pen_printf(&pen, set, " %s", figure.text);
}

static void draw_caption(const struct flame *flame, struct pen *pen)
{
    const struct browser *browser = flame->view.browser;
    const struct branch *branch = flame->boxes.items[flame->current].branch;
    AUTO_FREE struct buf aside = {0};
    if (browser->baseline)
        buf_printf(&aside, "  was %s  %s → %s", figure_of_share(branch->total.old_share).text,
                   figure_in_units(browser, browser->baseline, branch->total.old).text,
                   figure_in_units(browser, browser->selection, branch->total.new).text);
    else if (flame->shape.tree.direction == CALLEES && branch->frame)
        buf_printf(
            &aside, "  self %s",
            figure_of_weight(browser, browser->selection, branch->self.new, branch->self.new_share)
                .text);
    if (branch->frame && object_has_name(branch->key.object))
        buf_printf(&aside, "  %s%s", branch->inlined ? "inlined  " : "", branch->key.object->name);
    else if (!branch->frame)
        buf_puts(&aside, flame->shape.tree.direction == CALLEES ? "  callees below their callers"
                                                                : "  callers below their callees");
    if (*flame->view.search)
        buf_printf(&aside, "  %s match", figure_of_share(flame->matched_share).text);
    pen_weight(pen, browser, branch->total.new, branch->total.new_share);
    pen->x++;
    pen_name(pen, SET_ROOT,
             MAX(pen_room(pen) - (int)text_width(buf_text(&aside)), pen_room(pen) / 2),
             branch_name(branch), NULL);
    pen_text(pen, SET_DIM, buf_text(&aside));
}

/* Where the frames that nearly all stacks share would fill the screen, as an interpreter's do, the
 * cursor starts at the last of them. */
static void skip_trunk(struct flame *flame, int height)
{
    const struct branch *end = forest_top(flame->forest);
    vec_each (box, &flame->boxes)
        if (box->branch->total.new_share >= TRUNK_SHARE)
            end = box->branch;
    if (end->depth > (unsigned)height * 2 / 3) {
        trail_set(&flame->cursor, end);
        find_cursor(flame);
        flame->rows.first = end->depth - 1;
    }
}

static void draw(struct view *view, struct canvas canvas)
{
    struct flame *flame = (struct flame *)view;
    if (selection_is_blank(view->browser)) {
        draw_emptiness(view->browser, canvas);
        return;
    }
    if (flame->width != canvas.width) {
        flame->width = canvas.width;
        lay_out(flame);
    }
    if (!flame->has_moved && !flame->cursor.count)
        skip_trunk(flame, canvas.height);
    struct pen caption = canvas_pen(canvas_take_top(&canvas, canvas.height > 1), 0);
    draw_caption(flame, &caption);
    /* Some of what lies under the cursor stays in sight. */
    size_t depth = flame->boxes.items[flame->current].branch->depth;
    flame->rows.cursor = MIN(depth + canvas.height / 3, flame->rows.count - 1);
    list_place(&flame->rows, canvas);
    flame->rows.first = MIN(flame->rows.first, depth);
    vec_each (box, &flame->boxes) {
        size_t y = box->branch->depth - flame->rows.first;
        if (y < (size_t)canvas.height)
            draw_box(flame, box, canvas_part(canvas, 0, (int)y, canvas.width, 1));
    }
    if (flame->rows.first + canvas.height < flame->rows.count) {
        struct pen pen = canvas_pen(canvas, canvas.height - 1);
        pen.x = canvas.width - 1;
        pen_text(&pen, SET_HINT_KEY, "↓");
    }
}

static void move_to(struct flame *flame, const struct branch *branch)
{
    flame->has_moved = true;
    trail_set(&flame->cursor, branch);
    lay_out(flame);
}

/* The visible child that the cursor came up from, or else the widest; NULL if there is none. */
static const struct box *box_below(const struct flame *flame)
{
    const struct branch *parent = flame->boxes.items[flame->current].branch;
    const struct box *widest = NULL;
    vec_each (box, &flame->boxes) {
        if (box->branch->parent != parent)
            continue;
        if (parent->depth < flame->descent.count &&
            flame->descent.items[parent->depth].exact == box->branch->id.exact)
            return box;
        if (!widest || box->to - box->from > widest->to - widest->from)
            widest = box;
    }
    return widest;
}

static void move_vertically(struct flame *flame, bool upwards, size_t rows)
{
    for (; rows > 0; rows--) {
        const struct box *below = upwards ? NULL : box_below(flame);
        const struct branch *branch = flame->boxes.items[flame->current].branch;
        if (upwards ? !branch->parent : !below)
            return;
        if (upwards && branch->depth > flame->descent.count)
            trail_set(&flame->descent, branch);
        move_to(flame, upwards ? branch->parent : below->branch);
    }
}

static void move_sideways(struct flame *flame, size_t neighbour)
{
    const struct box *boxes = flame->boxes.items;
    if (neighbour < flame->boxes.count &&
        boxes[neighbour].branch->depth == boxes[flame->current].branch->depth) {
        move_to(flame, boxes[neighbour].branch);
        flame->descent.count = 0;
    }
}

static bool move(struct flame *flame, enum action action)
{
    size_t page = MAX(flame->rows.page - 1, 1);
    if (action == ACT_UP || action == ACT_DOWN)
        move_vertically(flame, action == ACT_UP, 1);
    else if (action == ACT_PAGE_UP || action == ACT_PAGE_DOWN)
        move_vertically(flame, action == ACT_PAGE_UP, page);
    else if (action == ACT_FIRST || action == ACT_LAST)
        move_vertically(flame, action == ACT_FIRST, SIZE_MAX);
    else if (action == ACT_LEFT || action == ACT_RIGHT)
        move_sideways(flame, action == ACT_LEFT ? flame->current - 1 : flame->current + 1);
    else
        return false;
    return true;
}

static bool index_matches(void *owner, size_t index, const char *search)
{
    const struct flame *flame = owner;
    (void)search;
    return box_matches(flame, &flame->boxes.items[index]);
}

static bool search(struct flame *flame, enum action action)
{
    if (action == ACT_SEARCH) {
        flame->matched_share =
            share_that_matches(flame->view.browser->selection, flame->view.search);
        lay_out(flame);
        return true;
    }
    struct list boxes = {.count = flame->boxes.count, .cursor = flame->current};
    if (!list_search_in(&boxes, &flame->view, action, index_matches, flame))
        return false;
    move_to(flame, flame->boxes.items[boxes.cursor].branch);
    return true;
}

/* Steps out as far as it takes for the picture to change. */
static void zoom_out(struct flame *flame)
{
    const struct branch *zoomed = trail_follow(&flame->zoom, flame->forest), *outer = zoomed;
    while (outer->parent && outer->total.new.period <= zoomed->total.new.period * 1.01)
        outer = outer->parent;
    trail_set(&flame->zoom, outer);
}

static bool reshape(struct flame *flame, enum action action)
{
    struct branch *branch = flame->boxes.items[flame->current].branch;
    struct calltree_options *tree = &flame->shape.tree;
    switch (action) {
    case ACT_UNFOLD:
        trail_set(&flame->zoom, branch);
        return true;
    case ACT_FOLD:
        zoom_out(flame);
        return true;
    case ACT_ESCAPE:
        if (!flame->zoom.count || *flame->view.search)
            return false;
        /* fall through */
    case ACT_FOLD_ALL:
        flame->zoom.count = 0;
        return true;
    case ACT_HOTTEST:
        if (branch->depth < flame->zoom.count)
            branch = trail_follow(&flame->zoom, flame->forest);
        for (struct branch *next; (next = forest_hottest_child(flame->forest, branch));)
            branch = next;
        trail_set(&flame->cursor, branch);
        return true;
    case ACT_REVERSE:
        tree->direction = tree->direction == CALLERS ? CALLEES : CALLERS;
        flame->zoom.count = flame->cursor.count = 0;
        view_invalidate(&flame->view);
        return true;
    case ACT_RECURSION:
    case ACT_START_UP:
        toggle_folding(flame->view.browser, tree, action);
        view_invalidate(&flame->view);
        return true;
    default:
        return false;
    }
}

static bool act(struct view *view, enum action action)
{
    struct flame *flame = (struct flame *)view;
    if (reshape(flame, action)) {
        lay_out(flame);
        return true;
    }
    return move(flame, action) || search(flame, action) ||
           branch_act(view, flame->forest, flame->boxes.items[flame->current].branch, action);
}

static bool click(struct view *view, struct mouse mouse)
{
    struct flame *flame = (struct flame *)view;
    int y = view->canvas.top + mouse.y - flame->rows.top;
    vec_each (box, &flame->boxes) {
        if (y >= 0 && box->branch->depth == flame->rows.first + y && mouse.x >= box->x &&
            mouse.x < box->x + box->width) {
            move_to(flame, box->branch);
            return mouse.kind == MOUSE_CLICK || act(view, ACT_UNFOLD);
        }
    }
    return true;
}

static void hints(struct view *view, struct hints *out)
{
    const struct flame *flame = (struct flame *)view;
    add_profile_offers(view->browser, out);
    hints_add(out, ACT_SELECT, "annotate");
    hints_add(out, ACT_UNFOLD, "zoom");
    if (flame->zoom.count)
        hints_add(out, ACT_FOLD, "zoom out");
    hints_add(out, ACT_SEARCH, "search");
    hints_add(out, ACT_HOTTEST, "hottest");
    hints_add(out, ACT_REVERSE, "reverse");
    hints_add(out, ACT_PROBE, "probe");
    add_profile_hints(view->browser, out);
}

static void destroy(struct view *view)
{
    struct flame *flame = (struct flame *)view;
    forest_free(flame->forest);
    vec_free(&flame->zoom);
    vec_free(&flame->cursor);
    vec_free(&flame->descent);
    vec_free(&flame->boxes);
    free(flame);
}

static const struct view_ops flame_ops = {.scopes = IN_FLAME,
                                          .refresh = refresh,
                                          .draw = draw,
                                          .act = act,
                                          .click = click,
                                          .hints = hints,
                                          .free = destroy};

struct view *flame_view_new(struct browser *browser)
{
    enum { USUAL_WIDTH = 80 }; /* for keys that come before the first paint */
    struct flame *flame = NEW(
        struct flame,
        .view = {.ops = &flame_ops, .browser = browser, .guide = &flame_guide, .can_search = true},
        .shape = {.tree = {.direction = CALLEES, .keys = KEY_SYMBOL, .fold_start_up = true}},
        .width = USUAL_WIDTH);
    return &flame->view;
}
