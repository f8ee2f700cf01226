#include "browser/views/picker/search.h"

#include <ctype.h>

#include "base/intern.h"
#include "base/text.h"
#include "browser/views/picker/dialog.h"
#include "browser/widgets/field.h"
#include "browser/widgets/list.h"
#include "probe/listing.h"

struct catalogue {
    struct object *object;
    string_vec functions, files;
};

struct found {
    const char *name;
    bool is_file;
    uint32_t rank; /* the lower the better */
};

struct search_view {
    struct view view;
    struct point_search *search;
    struct catalogue *catalogue; /* NULL until it is loaded */
    struct field field;
    VEC(struct found) found;
    struct list list;
    bool opens_when_loaded;
};

/* Whole names come first, then starts, parts, and letters that are merely in order. */
static bool rank_name(const char *name, const char *wanted, uint32_t *rank)
{
    enum { CLASS = 1 << 20 };
    size_t length = MIN(strlen(name), (size_t)CLASS - 1), gaps = 0;
    const char *part = strcasestr(name, wanted);
    if (part) {
        *rank = *wanted ? (part == name ? 0 : part[-1] == ':' ? 1 : 2) * CLASS + length : 0;
        return true;
    }
    for (const char *previous = NULL; *name && *wanted; name++) {
        if (tolower((unsigned char)*name) != tolower((unsigned char)*wanted))
            continue;
        gaps += previous && name > previous + 1;
        previous = name;
        wanted++;
    }
    *rank = (3 + MIN(gaps, 100U)) * CLASS + length;
    return !*wanted;
}

static int compare_found(const void *a, const void *b)
{
    const struct found *left = a, *right = b;
    return COMPARE(left->rank, right->rank) ?: COMPARE(left->is_file, right->is_file) ?: strcmp(left->name, right->name);
}

static void filter(struct search_view *self)
{
    const char *wanted = buf_text(&self->field.text);
    uint32_t rank;
    if (!self->catalogue)
        return;
    self->found.count = 0;
    vec_each (name, &self->catalogue->functions)
        if (rank_name(*name, wanted, &rank))
            vec_push(&self->found, (struct found){*name, false, rank});
    vec_each (name, &self->catalogue->files)
        if (rank_name(strchr(wanted, '/') ? *name : path_base_name(*name), wanted, &rank))
            vec_push(&self->found, (struct found){*name, true, rank});
    if (*wanted)
        vec_sort(&self->found, compare_found);
    self->list = (struct list){0};
    list_set_count(&self->list, self->found.count);
}

static void open_current(struct search_view *self)
{
    self->opens_when_loaded = !self->catalogue;
    if (!self->found.count)
        return;
    const struct found *found = &self->found.items[self->list.cursor];
    AUTO_FREE struct buf range = {0};
    probe_point_print(&(struct probe_point){.function = found->is_file ? NULL : found->name,
                                            .file = found->is_file ? found->name : NULL},
                      &range);
    source_view_open(self->view.browser, self->search, intern(range.data));
}

static void catalogue_load(void *argument)
{
    struct catalogue *catalogue = argument;
    probe_list_functions(catalogue->object, "*", &catalogue->functions);
    probe_list_files(catalogue->object, &catalogue->files);
}

static void catalogue_free(struct catalogue *catalogue)
{
    if (!catalogue)
        return;
    vec_free(&catalogue->functions);
    vec_free(&catalogue->files);
    free(catalogue);
}

static void catalogue_loaded(struct view *view, void *catalogue)
{
    struct search_view *self = (struct search_view *)view;
    if (!self) {
        catalogue_free(catalogue);
        return;
    }
    self->catalogue = catalogue;
    filter(self);
    if (self->opens_when_loaded)
        open_current(self);
}

static void draw_found(void *owner, size_t row, struct pen *pen)
{
    const struct search_view *self = owner;
    const struct found *found = &self->found.items[row];
    pen_text(pen, SET_DIM, found->is_file ? " file      " : " function  ");
    pen_matched(pen, SET_NORMAL, found->is_file ? path_base_name(found->name) : found->name,
                buf_text(&self->field.text));
    if (found->is_file)
        pen_printf(pen, SET_DIM, "  %s", found->name);
}

static void search_draw(struct view *view, struct canvas canvas)
{
    struct search_view *self = (struct search_view *)view;
    struct pen pen = canvas_pen(canvas_fill(canvas_take_top(&canvas, 1), SET_ROOT), 0);
    pen_printf(&pen, SET_ROOT, " Probe %s: type a part of the name of a function or a file",
               self->search->object->name);
    pen = canvas_pen(canvas_take_top(&canvas, 1), 0);
    pen_text(&pen, SET_HINT_KEY, " > ");
    field_draw(&self->field, &pen, true);
    if (self->found.count)
        list_draw(&self->list, canvas, draw_found, self);
    else
        canvas_notice(canvas, SET_DIM, self->catalogue ? "Nothing matches." : "Reading the names…");
}

static bool search_type(struct view *view, keystroke key)
{
    struct search_view *self = (struct search_view *)view;
    if (!field_type(&self->field, key))
        return false;
    filter(self);
    return true;
}

static bool search_act(struct view *view, enum action action)
{
    struct search_view *self = (struct search_view *)view;
    if (action == ACT_SELECT) {
        open_current(self);
    } else if (action == ACT_ESCAPE && self->field.text.length) {
        field_set(&self->field, "");
        filter(self);
    } else {
        return list_act(&self->list, action);
    }
    return true;
}

static bool search_click(struct view *view, struct mouse mouse)
{
    return list_click(&((struct search_view *)view)->list, view, mouse) &&
           mouse.kind == MOUSE_CLICK;
}

static void search_hints(struct view *view, struct hints *out)
{
    hints_add(out, ACT_SELECT, "source");
    hints_add(out, ACT_ESCAPE, ((struct search_view *)view)->field.text.length ? "clear" : "quit");
}

static void search_free(struct view *view)
{
    struct search_view *self = (struct search_view *)view;
    catalogue_free(self->catalogue);
    field_free(&self->field);
    vec_free(&self->found);
    free(self);
}

static const struct view_ops search_ops = {
    .draw = search_draw,
    .type = search_type,
    .act = search_act,
    .click = search_click,
    .hints = search_hints,
    .free = search_free,
};

struct error *point_search_start(struct browser *browser, void *search)
{
    struct search_view *self = xcalloc(1, sizeof *self);
    struct catalogue *catalogue = xcalloc(1, sizeof *catalogue);
    *self =
        (struct search_view){.view = {.ops = &search_ops, .browser = browser}, .search = search};
    catalogue->object = self->search->object;
    browser_push(browser, &self->view);
    view_submit(&self->view, catalogue_load, catalogue_loaded, catalogue);
    return NULL;
}
