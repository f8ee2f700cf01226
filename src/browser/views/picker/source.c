/* The source of a function or a file, from which a line is picked without a profile. */
#include <inttypes.h>

#include "browser/views/picker/dialog.h"
#include "browser/widgets/list.h"
#include "probe/listing.h"

struct source_row {
    const struct source_listing *listing;
    uint32_t line; /* 0 for the heading of one of several listings */
    bool can_probe;
};

struct source_load {
    struct object *object;
    const struct source_options *options;
    const char *range;
    bool is_function;
    source_listing_vec listings;
    struct error *error;
};

struct source_view {
    struct view view;
    struct point_search *search;
    struct source_load *load; /* NULL until it is done */
    VEC(struct source_row) rows;
    struct list list;
};

static void load_run(void *argument)
{
    struct source_load *load = argument;
    struct line_range range;
    if ((load->error = line_range_parse(load->range, &range)))
        return;
    load->is_function = range.start.point.function;
    load->error = probe_list_source(load->object, &range, load->options, &load->listings);
    probe_definition_free(&range.start);
}

static void load_free(struct source_load *load)
{
    if (!load)
        return;
    source_listings_free(&load->listings);
    error_free(load->error);
    free(load);
}

static void add_rows(struct source_view *self, const struct source_listing *listing)
{
    if (self->load->listings.count > 1)
        vec_push(&self->rows, (struct source_row){.listing = listing});
    size_t top = self->rows.count;
    for (uint32_t line = listing->first; line <= listing->last; line++)
        vec_push(&self->rows, (struct source_row){listing, line, false});
    vec_each (line, &listing->lines)
        if (*line >= listing->first && *line <= listing->last)
            self->rows.items[top + *line - listing->first].can_probe = true;
}

static void load_done(struct view *view, void *argument)
{
    struct source_view *self = (struct source_view *)view;
    struct source_load *load = argument;
    if (!self) {
        load_free(load);
        return;
    }
    self->load = load;
    if (load->error) { /* a function can be probed at its entry even so */
        probe_error_split(load->error, &(struct text_span){0});
        view_close(view);
        if (load->is_function)
            picker_open_for_search(view->browser, self->search,
                                   &(struct code_position){.object = load->object}, load->range);
        browser_say(view->browser, "%s", load->error->message);
        return;
    }
    vec_each (listing, &load->listings)
        add_rows(self, listing);
    list_set_count(&self->list, self->rows.count);
    for (size_t row = self->rows.count; row-- > 0;)
        if (self->rows.items[row].can_probe)
            self->list.cursor = row;
}

static void draw_row(void *owner, size_t index, struct pen *pen)
{
    const struct source_view *self = owner;
    const struct source_row *row = &self->rows.items[index];
    const struct source_listing *listing = row->listing;
    if (!row->line) {
        pen_printf(pen, SET_COLUMNS, " %s  %s",
                   listing->function ? listing->function->full_name : "", listing->source->name);
        return;
    }
    pen_printf(pen, SET_DIM, "%6" PRIu32 " ", row->line);
    pen_text(pen, SET_PROBE_MARK, row->can_probe ? "• " : "  ");
    pen_matched(pen, SET_NORMAL, source_file_line(listing->source, row->line), self->view.search);
}

static void source_draw(struct view *view, struct canvas canvas)
{
    struct source_view *self = (struct source_view *)view;
    if (!self->rows.count) {
        canvas_notice(canvas, SET_DIM, "Reading the source…");
        return;
    }
    const struct source_listing *listing = self->rows.items[self->list.cursor].listing;
    struct pen pen = canvas_pen(canvas_fill(canvas_take_top(&canvas, 1), SET_ROOT), 0);
    if (listing->function)
        pen_printf(&pen, SET_ROOT, " %s ", listing->function->name);
    pen_printf(&pen, SET_ROOT, " %s", listing->source->name);
    if (listing->source->problem) {
        pen = canvas_pen(canvas_take_top(&canvas, 1), 0);
        pen_printf(&pen, SET_WARNING, " %s", listing->source->problem);
    }
    list_draw(&self->list, canvas, draw_row, self);
}

static bool row_matches(struct view *view, size_t index)
{
    const struct source_row *row = &((struct source_view *)view)->rows.items[index];
    return row->line &&
           search_matches(source_file_line(row->listing->source, row->line), view->search);
}

static bool source_act(struct view *view, enum action action)
{
    struct source_view *self = (struct source_view *)view;
    if ((action != ACT_SELECT && action != ACT_PROBE) || !self->rows.count)
        return list_act(&self->list, action) || list_search(&self->list, view, action, row_matches);
    const struct source_row *row = &self->rows.items[self->list.cursor];
    struct code_position position = {.object = self->load->object,
                                     .function = row->listing->function,
                                     .file = row->listing->source->name,
                                     .line = MAX(row->line, row->listing->first)};
    picker_open_for_search(view->browser, self->search, &position, NULL);
    return true;
}

static bool source_click(struct view *view, struct mouse mouse)
{
    return list_click(&((struct source_view *)view)->list, view, mouse) &&
           mouse.kind == MOUSE_CLICK;
}

static void source_hints(struct view *view, struct hints *out)
{
    (void)view;
    hints_add(out, ACT_PROBE, "probe");
    hints_add(out, ACT_SEARCH, "search");
    hints_add(out, ACT_BACK, "back");
}

static void source_free(struct view *view)
{
    struct source_view *self = (struct source_view *)view;
    load_free(self->load);
    vec_free(&self->rows);
    free(self);
}

static const struct view_ops source_ops = {
    .scopes = IN_ANNOTATION,
    .draw = source_draw,
    .act = source_act,
    .click = source_click,
    .hints = source_hints,
    .free = source_free,
};

void source_view_open(struct browser *browser, struct point_search *search, struct object *object,
                      const char *range)
{
    struct source_view *self = xcalloc(1, sizeof *self);
    struct source_load *load = xcalloc(1, sizeof *load);
    *self = (struct source_view){
        .view = {.ops = &source_ops, .browser = browser, .can_search = true}, .search = search};
    *load = (struct source_load){object, &browser->code_style->options.source, .range = range};
    browser_push(browser, &self->view);
    view_submit(&self->view, load_run, load_done, load);
}
