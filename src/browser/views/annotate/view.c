/* The annotation view's life: opening, building its listing, weighing it, and closing. */
#include "browser/views/annotate/state.h"

#include "base/clock.h"
#include "browser/query/query.h"
#include "browser/views/views.h"
#include "profile/own_code.h"

struct build {
    struct annotate_start start;
    const struct annotate_options *options;
    unsigned number;
    struct listing *listing;
    struct error *error;
};

static void run_build(void *argument)
{
    struct build *build = argument;
    const struct function *function = build->start.function;
    if (!function) {
        const struct frames *frames =
            object_frames_at_elf(build->start.object, build->start.address, DEPTH_DEBUG);
        function = frames->items[frames->count - 1].function;
    }
    build->error = listing_build(function, build->options, &build->listing);
}

static void drop_costs(struct annotate_view *self)
{
    for (size_t i = 0; i < ANNOTATED_EVENTS_MAX; i++) {
        costs_free(self->annotation.events[i].costs);
        self->annotation.events[i].costs = NULL;
    }
}

static struct buf *next_clause(struct buf *note)
{
    buf_puts(note, note->length ? ", " : "");
    return note;
}

static void describe_scope(struct annotate_view *self)
{
    const struct filter *filter = &self->view.browser->filter;
    const struct tree_path *path = &self->path;
    struct buf *note = &self->scope_note;
    buf_truncate(note, 0);
    if (self->view.browser->options->baseline) /* the baseline has no part in an annotation */
        buf_puts(note, self->view.browser->session->title);
    const u32_vec *tids = &filter->labels[LABEL_TID], *pids = &filter->labels[LABEL_PID];
    if (tids->count == 1)
        buf_printf(next_clause(note), "thread %d", label_number(tids->items[0]));
    else if (pids->count == 1 && !tids->count)
        buf_printf(next_clause(note), "process %d", label_number(pids->items[0]));
    else if (tids->count || pids->count || filter->labels[LABEL_COMM].count ||
             filter->labels[LABEL_CPU].count)
        buf_puts(next_clause(note), "the chosen threads");
    vec_each (zoom, &self->view.browser->query->zooms)
        if (zoom->values.count && zoom->kind > ZOOM_CPU)
            buf_puts(next_clause(note), zoom->title);
    if (filter->dsos.count || filter->symbols.count || filter->kernel_only)
        buf_puts(next_clause(note), "stacks that end in the zoomed code");
    if (filter_is_of_data(filter))
        buf_printf(next_clause(note), "what touches the zoomed data%s",
                   selection_is_estimate(self->view.browser->selection, 0) ? " (estimated)" : "");
    /* Freezing ends the range too, but leaves nothing out. */
    if (zoom_find(self->view.browser, ZOOM_TIME))
        buf_puts(next_clause(note), "the chosen time");
    else if (filter->range.start)
        buf_puts(next_clause(note), "samples since the baseline");

    enum { PATH_SHOWN = 3 };
    if (path->length)
        buf_printf(next_clause(note), "stacks through %s", path->length > PATH_SHOWN ? "… > " : "");
    for (size_t i = path->length - MIN(path->length, PATH_SHOWN); i < path->length; i++)
        buf_printf(note, "%s%s", path->keys[i].function ? path->keys[i].function->name : "?",
                   i + 1 < path->length ? " > " : "");
    self->annotation.scope = note->length ? buf_text(note) : NULL;
}

static void weigh_event(struct annotate_view *self, size_t column, const struct selection *all)
{
    struct annotated_event *event = &self->annotation.events[column];
    const struct tree_path *path = &self->path;
    /* A path through own code does not lead to library code. */
    bool is_left_out = selection_showing(all, self->listing->function) != all;
    struct selection *part =
        path->length && !is_left_out
            ? selection_through(all, &path->options, path->keys, path->length, path->anchored)
            : NULL;
    if (!event->costs)
        event->costs = costs_new(self->listing);
    event->name = selection_event(all)->name;
    event->unit = selection_event(all)->unit;
    event->costs->without_calls = self->style->without_calls;
    costs_weigh(event->costs, part ? part : all);
    event->costs->overall = all->total;
    event->costs->is_own_code = all->with_libraries && !is_left_out;
    selection_free(part);
}

static void weigh(struct annotate_view *self)
{
    const struct browser *browser = self->view.browser;
    struct profile *profile = browser->session->profile;
    if (!profile->events.count)
        return;
    uint32_t events[ANNOTATED_EVENTS_MAX];
    self->annotation.event_count = annotation_events(profile, browser->selection->event, events);
    weigh_event(self, 0, browser->selection);
    for (size_t i = 1; i < self->annotation.event_count; i++) {
        struct filter filter = browser->filter;
        filter.event = events[i];
        struct selection *selection = profile_select(profile, &filter);
        weigh_event(self, i, selection);
        selection_free(selection);
    }
    describe_scope(self);
}

static bool have_same_shape(const struct listing *a, const struct listing *b)
{
    return a->instructions.count == b->instructions.count && a->origins.count == b->origins.count &&
           a->lines.count == b->lines.count && a->files.count == b->files.count;
}

enum annotate_mode annotate_usual_mode(const struct annotate_view *self)
{
    const struct listing *listing = self->listing;
    const struct annotate_options *options = &self->style->options;
    if (!listing->files.count || options->hide_source)
        return MODE_ASSEMBLY;
    const struct source_file *source = listing_source(listing, listing_origin_line(listing, 0));
    bool has_text = source && source->state != SOURCE_MISSING;
    bool is_cramped = has_text && !self->is_wide && !self->style->has_chosen_mode;
    return options->hide_assembly || is_cramped || listing->is_outline ? MODE_SOURCE : MODE_BOTH;
}

struct access_job {
    struct listing_accesses accesses;
    unsigned number; /* of the listing */
};

static void find_accesses(void *argument)
{
    listing_accesses_find(&((struct access_job *)argument)->accesses);
}

static void adopt_accesses(struct view *view, void *argument)
{
    struct annotate_view *self = (struct annotate_view *)view;
    struct access_job *job = argument;
    if (self && job->number == self->builds) {
        listing_accesses_free(&self->annotation.accesses);
        self->annotation.accesses = job->accesses;
        panes_measure(self);
    } else {
        listing_accesses_free(&job->accesses);
    }
    free(job);
}

static void ask_for_accesses(struct annotate_view *self)
{
    struct access_job *job = NEW(struct access_job, .number = self->builds);
    listing_accesses_ask(&job->accesses, self->listing, main_costs(self));
    view_submit(&self->view, find_accesses, adopt_accesses, job);
}

static void adopt_listing(struct annotate_view *self, struct listing *listing)
{
    bool keeps_place = self->listing && have_same_shape(self->listing, listing);
    struct pane_position position = keeps_place ? cursor_position(self) : (struct pane_position){0};
    drop_costs(self);
    listing_free(self->listing);
    self->annotation.listing = self->listing = listing;
    self->annotation.events[0].costs = costs_new(listing);
    weigh(self);
    if (!keeps_place) {
        listing_accesses_free(&self->annotation.accesses);
        free(self->unfolded);
        self->unfolded = xcalloc(listing->origins.count, sizeof *self->unfolded);
        self->scope = 0;
        self->history.count = self->value_rows.count = 0;
        vec_resize(&self->value_rows, listing->lines.count);
        self->mode = annotate_usual_mode(self);
        self->is_placed = false;
        position = origin_position(self, 0);
    }
    panes_show(self, position);
    ask_for_accesses(self);
}

static void finish_build(struct view *view, void *argument)
{
    struct annotate_view *self = (struct annotate_view *)view;
    struct build *build = argument;
    if (self)
        view->keys_wait_until = 0;
    if (!self || build->number != self->builds) {
        listing_free(build->listing);
    } else if (build->error) {
        free(self->failure);
        self->failure = xstrdup(build->error->message);
    } else {
        adopt_listing(self, build->listing);
        if (self->wants_probe) {
            self->wants_probe = false;
            annotate_place_cursor(self);
            annotate_command_act(self, ACT_PROBE);
        }
    }
    error_free(build->error);
    free(build);
}

static void submit_build(struct annotate_view *self)
{
    if (!self->listing)
        self->view.keys_wait_until = clock_now() + NS_PER_SECOND;
    struct build *build =
        NEW(struct build, self->start, &self->style->options, ++self->builds, NULL, NULL);
    self->generation = object_generation(self->start.object);
    view_submit(&self->view, run_build, finish_build, build);
}

void annotate_restyle(struct annotate_view *self)
{
    const struct code_style *old = self->style, *new = self->view.browser->code_style;
    if (old == new)
        return;
    self->style = new;
    if (old->options.syntax != new->options.syntax ||
        old->options.source.directories.count != new->options.source.directories.count)
        submit_build(self);
    if (self->listing) {
        weigh(self);
        panes_show(self, cursor_position(self));
    }
}

static void refresh(struct view *view)
{
    struct annotate_view *self = (struct annotate_view *)view;
    if (self->generation != object_generation(self->start.object))
        submit_build(self);
    if (self->listing)
        weigh(self);
}

static bool act(struct view *view, enum action action)
{
    struct annotate_view *self = (struct annotate_view *)view;
    if (action == ACT_ESCAPE)
        return !view->search[0] && annotate_return(self);
    if (!self->listing) {
        self->wants_probe |= action == ACT_PROBE && !self->failure;
        return action == ACT_PROBE;
    }
    annotate_restyle(self);
    annotate_place_cursor(self);
    bool is_taken = annotate_navigate(self, action) || annotate_command_act(self, action);
    self->is_placed |= is_taken;
    return is_taken;
}

static bool click(struct view *view, struct mouse mouse)
{
    struct annotate_view *self = (struct annotate_view *)view;
    if (!self->listing)
        return false;
    self->code_has_focus = is_side_by_side(self) && mouse.x >= self->code.left;
    bool is_on_row = list_click(&focused_pane(self)->list, view, mouse);
    self->is_placed |= is_on_row;
    panes_link(self);
    return !is_on_row || mouse.kind == MOUSE_CLICK;
}

static const char *select_hint(struct annotate_view *self)
{
    const struct listing_entry *entry = cursor_entry(self);
    if (entry->kind == ENTRY_INSTRUCTION) {
        enum flow flow = self->listing->instructions.items[entry->instruction].flow;
        return flow == FLOW_CALL || flow == FLOW_JUMP || flow == FLOW_BRANCH ? "follow" : NULL;
    }
    if (entry->origin == NO_INDEX || (entry->kind != ENTRY_LINE && entry->kind != ENTRY_CALLEE))
        return NULL;
    if (entry->kind == ENTRY_CALLEE || self->listing->origins.items[entry->origin].has_callees)
        return "step in";
    if (self->mode == MODE_SOURCE)
        return self->unfolded[entry->origin] ? "fold" : "unfold";
    return is_side_by_side(self) ? "to assembly" : "to source";
}

static void hints(struct view *view, struct hints *out)
{
    struct annotate_view *self = (struct annotate_view *)view;
    if (!self->listing)
        return;
    const char *select = select_hint(self);
    if (select)
        hints_add(out, ACT_SELECT, select);
    if (self->history.count)
        hints_add(out, ACT_ESCAPE, "return");
    hints_add(out, ACT_PROBE, "probe");
    hints_add(out, ACT_SOURCE_MODE, self->mode == MODE_SOURCE ? "assembly" : "mode");
    hints_add(out, ACT_NEXT_HOT, "next hot");
    hints_add(out, ACT_CALLS, self->style->without_calls ? "with calls" : "without calls");
    hints_add(out, ACT_LINE_CALLERS, "callers");
    hints_add(out, ACT_SEARCH, "search");
    hints_add(out, ACT_GO_TO, "go to");
    hints_add(out, ACT_EDIT, "edit");
    hints_add(out, ACT_WRITE, "save");
}

static void free_view(struct view *view)
{
    struct annotate_view *self = (struct annotate_view *)view;
    drop_costs(self);
    listing_free(self->listing);
    listing_accesses_free(&self->annotation.accesses);
    free((void *)self->path.keys);
    free(self->failure);
    free(self->unfolded);
    buf_free(&self->scope_note);
    probeable_map_free(&self->probeable);
    vec_free(&self->source.entries);
    vec_free(&self->code.entries);
    vec_free(&self->value_rows);
    vec_free(&self->history);
    vec_free(&self->callees);
    free(self);
}

static const struct view_ops annotate_ops = {
    .scopes = IN_ANNOTATION,
    .refresh = refresh,
    .draw = annotate_draw,
    .act = act,
    .click = click,
    .hints = hints,
    .free = free_view,
};

void annotate_view_start(struct browser *browser, const struct annotate_start *start,
                         const struct tree_path *path)
{
    struct annotate_view *self = xcalloc(1, sizeof *self);
    self->view = (struct view){
        .ops = &annotate_ops, .browser = browser, .guide = &annotation_guide, .can_search = true};
    self->start = *start;
    if (path && path->length) {
        struct row_key *keys = xcalloc(path->length, sizeof *keys);
        self->path = *path;
        self->path.keys = memcpy(keys, path->keys, path->length * sizeof *keys);
    }
    self->style = browser->code_style;
    browser_push(browser, &self->view);
    submit_build(self);
}

void annotate_view_open(struct browser *browser, const struct view_place *place)
{
    struct annotate_start start = {
        .function = place->function,
        .object = place->function->object,
        .file = place->file,
        .line = place->line,
        .has_location = place->has_location && (place->line || place->is_call_site),
        .location = place->location,
    };
    annotate_view_start(browser, &start, &place->path);
}
