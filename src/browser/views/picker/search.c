#include "browser/views/picker/search.h"

#include <ctype.h>

#include "base/intern.h"
#include "base/text.h"
#include "browser/views/picker/dialog.h"
#include "browser/views/views.h"
#include "browser/widgets/field.h"
#include "browser/widgets/list.h"
#include "probe/listing.h"
#include "probe/watch/search.h"
#include "profile/library_code.h"
#include "session/session.h"

struct found {
    struct object *object;
    const char *name;
    bool is_file;
    uint32_t rank; /* the lower the better */
};

typedef VEC(struct found) found_vec;

struct catalogue {
    struct session *session; /* whose target has the objects, unless they are given */
    object_vec objects;
    found_vec names;
};

struct search_view {
    struct view view;
    struct point_search *search; /* NULL within a profile */
    struct catalogue *catalogue; /* NULL until it is loaded */
    struct field field;
    found_vec found;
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
    vec_each (each, &self->catalogue->names)
        if (rank_name(each->is_file && !strchr(wanted, '/') ? path_base_name(each->name)
                                                            : each->name,
                      wanted, &rank))
            vec_push(&self->found, *each)->rank = rank;
    if (*wanted)
        vec_sort(&self->found, compare_found);
    self->list = (struct list){0};
    list_set_count(&self->list, self->found.count);
}

static bool is_marker(const struct found *found)
{
    return !found->is_file && text_starts_with(found->name, "sdt_") && !strstr(found->name, "::") &&
           strchr(found->name, ':');
}

static void open_current(struct search_view *self)
{
    self->opens_when_loaded = !self->catalogue;
    if (!self->found.count)
        return;
    const struct found *found = &self->found.items[self->list.cursor];
    if (is_marker(found))
        return picker_open_for_search(self->view.browser, self->search,
                                      &(struct code_position){.object = found->object},
                                      found->name);
    AUTO_FREE struct buf range = {0};
    probe_point_print(&(struct probe_point){.function = found->is_file ? NULL : found->name,
                                            .file = found->is_file ? found->name : NULL},
                      &range);
    source_view_open(self->view.browser, self->search, found->object, intern(range.data));
}

static void catalogue_load(void *argument)
{
    struct catalogue *catalogue = argument;
    if (catalogue->session) {
        search_list_objects(target_scope(catalogue->session->target), catalogue->session->objects,
                            &catalogue->objects);
        vec_keep_if(object, &catalogue->objects, !object_is_library(*object));
    }
    vec_each (object, &catalogue->objects) {
        AUTO_FREE string_vec functions = {0}, files = {0};
        probe_list_functions(*object, "*", &functions);
        probe_list_files(*object, &files);
        vec_each (name, &functions)
            vec_push(&catalogue->names, (struct found){*object, *name, false, 0});
        vec_each (name, &files)
            vec_push(&catalogue->names, (struct found){*object, *name, true, 0});
    }
}

static void catalogue_free(struct catalogue *catalogue)
{
    if (!catalogue)
        return;
    vec_free(&catalogue->objects);
    vec_free(&catalogue->names);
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
    pen_text(pen, SET_DIM,
             found->is_file     ? " file      "
             : is_marker(found) ? " marker    "
                                : " function  ");
    pen_matched(pen, SET_NORMAL, found->is_file ? path_base_name(found->name) : found->name,
                buf_text(&self->field.text));
    if (found->is_file)
        pen_printf(pen, SET_DIM, "  %s", found->name);
    else if (self->catalogue->objects.count > 1)
        pen_printf(pen, SET_DIM, "  %s", found->object->name);
}

static void search_draw(struct view *view, struct canvas canvas)
{
    struct search_view *self = (struct search_view *)view;
    struct pen pen = canvas_pen(canvas_fill(canvas_take_top(&canvas, 1), SET_ROOT), 0);
    pen_printf(&pen, SET_ROOT, " Probe %s: type a part of the name of a function or a file",
               self->search ? self->search->object->name : view->browser->session->title);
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
    const struct search_view *self = (struct search_view *)view;
    hints_add(out, ACT_ESCAPE, self->field.text.length ? "clear" : self->search ? "quit" : "back");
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

static void open_search(struct browser *browser, struct point_search *search,
                        struct catalogue *catalogue)
{
    struct search_view *self =
        NEW(struct search_view, .view = {.ops = &search_ops, .browser = browser}, .search = search);
    browser_push(browser, &self->view);
    view_submit(&self->view, catalogue_load, catalogue_loaded, catalogue);
}

struct error *point_search_start(struct browser *browser, void *search)
{
    struct catalogue *catalogue = xcalloc(1, sizeof *catalogue);
    vec_push(&catalogue->objects, ((struct point_search *)search)->object);
    open_search(browser, search, catalogue);
    return NULL;
}

/* It looks through the program and its own libraries: as they are mapped, or else were sampled. */
void point_search_open(struct browser *browser, const struct view_place *place)
{
    (void)place;
    struct session *session = browser->session;
    struct catalogue *catalogue =
        NEW(struct catalogue, .session = session->target && !session->has_ended ? session : NULL);
    vec_each (location, &session->profile->locations->places) {
        struct object *object = location->object;
        if (!catalogue->session && object && object->kind == OBJECT_FILE &&
            !vec_has(&catalogue->objects, object) && !object_is_library(object))
            vec_push(&catalogue->objects, object);
    }
    open_search(browser, NULL, catalogue);
}
