#include "browser/probing/probe_list.h"

#include "base/clock.h"
#include "base/intern.h"
#include "browser/views/probes/state.h"

enum { PROBES_MAX = 16 };

/* A probe on its way in or out. While a job runs, the job owns whatever it names that is not in
 * the view's list. */
struct change {
    struct watched *watched;
    const struct watched *old;
    struct watch *retired; /* to be freed first, since it may hold the only breakpoints */
    struct watched *replaced;
    const struct source_options *source;
};

static struct probes_view *probes_of(const struct browser *browser)
{
    return (struct probes_view *)browser->probes;
}

size_t probes_find(const struct probes_view *self, const struct watched *watched)
{
    for (size_t i = 0; i < self->probes.count; i++)
        if (self->probes.items[i] == watched)
            return i;
    return SIZE_MAX;
}

static bool is_in_a_job(const struct watched *watched)
{
    return watched->state == WATCHED_ARMING || watched->state == WATCHED_STOPPING;
}

/* Whoever ends a job on a probe that has left the list frees it. */
static bool is_listed(struct view *view, const struct watched *watched)
{
    return view && probes_find((struct probes_view *)view, watched) != SIZE_MAX;
}

static void disarm(void *argument)
{
    struct watched *watched = argument;
    watch_free(watched->watch);
    watched->watch = NULL;
}

static void disarmed(struct view *view, void *argument)
{
    struct watched *watched = argument;
    watched->state = WATCHED_OFF;
    if (!is_listed(view, watched))
        watched_free(watched);
}

static void begin_disarming(struct view *view, struct watched *watched)
{
    watched->state = WATCHED_STOPPING;
    watch_stop(watched->watch);
    view_submit(view, disarm, disarmed, watched);
}

static struct watched *unlist(struct probes_view *self, size_t index)
{
    struct watched *watched = self->probes.items[index];
    vec_remove(&self->probes, index);
    list_set_count(&self->probe_list, self->probes.count);
    probes_view_forget(self, watched);
    return watched;
}

void probes_remove(struct probes_view *self, size_t index)
{
    struct watched *watched = unlist(self, index);
    if (watched->state == WATCHED_ARMED)
        begin_disarming(&self->view, watched);
    else if (!is_in_a_job(watched))
        watched_free(watched);
}

/* The caret is for a terminal of whole lines; a message here has one. */
static void complain(struct browser *browser, struct watched *watched)
{
    struct text_span columns;
    probe_error_split(watched->error, &columns);
    browser_complain(browser, watched->error);
    watched->error = NULL;
}

static void arm(void *argument)
{
    struct change *change = argument;
    if (change->retired)
        watch_free(change->retired);
    watched_arm(change->watched);
}

static void announce(struct browser *browser, const struct watched *watched)
{
    const struct probe *probe = watched->probe;
    if (probe->warnings.count)
        browser_say(browser, "%s", probe->warnings.items[0]);
    else
        browser_say(browser, "watching %s at %zu site%s%s; %s shows its hits and callers",
                    probe->name, probe->sites.count, probe->sites.count == 1 ? "" : "s",
                    watched->only_breakpoints ? " by breakpoint" : "",
                    keymap_key_name(&browser->keymap, ACT_PROBES));
}

static void armed(struct view *view, void *argument)
{
    struct change *change = argument;
    struct watched *watched = change->watched;
    if (change->replaced)
        watched_free(change->replaced);
    free(change);
    watched->state = watched->error ? WATCHED_OFF : WATCHED_ARMED;
    if (!is_listed(view, watched)) {
        watched_free(watched);
    } else if (watched->error) {
        complain(view->browser, watched);
        probes_remove((struct probes_view *)view, probes_find((struct probes_view *)view, watched));
    } else {
        announce(view->browser, watched);
    }
}

static bool has_same_sites(const struct probe *a, const struct probe *b)
{
    if (a->object != b->object || a->sites.count != b->sites.count)
        return false;
    for (size_t i = 0; i < a->sites.count; i++)
        if (a->sites.items[i].address.v != b->sites.items[i].address.v)
            return false;
    return true;
}

/* Takes what the new probe replaces out of the list, and returns the place for the new one. */
static size_t make_room(struct probes_view *self, struct change *change)
{
    size_t index = probes_find(self, change->old);
    for (size_t i = 0; index == SIZE_MAX && i < self->probes.count; i++)
        if (has_same_sites(self->probes.items[i]->probe, change->watched->probe))
            index = i;
    if (index == SIZE_MAX)
        return self->probes.count;
    struct watched *old = unlist(self, index);
    if (!is_in_a_job(old)) {
        change->replaced = old;
        change->retired = old->watch;
        old->watch = NULL;
    }
    return index;
}

static void resolve(void *argument)
{
    struct change *change = argument;
    watched_resolve(change->watched, change->source);
}

static void resolved(struct view *view, void *argument)
{
    struct probes_view *self = (struct probes_view *)view;
    struct change *change = argument;
    struct watched *watched = change->watched;
    size_t index = view && !watched->error ? make_room(self, change) : 0;
    if (index == PROBES_MAX)
        watched->error = error_new("%d probes are the most at one time; remove one", PROBES_MAX);
    if (view && !watched->error) {
        vec_push(&self->probes, watched);
        for (size_t i = self->probes.count - 1; i > index; i--)
            self->probes.items[i] = self->probes.items[i - 1];
        self->probes.items[index] = watched;
        list_set_count(&self->probe_list, self->probes.count);
        self->probe_list.cursor = index;
        watched_prepare(watched, view->browser->session);
        view_submit(view, arm, armed, change);
        return;
    }
    if (view)
        complain(view->browser, watched);
    watched_free(watched);
    free(change);
}

void probes_request(struct probes_view *self, struct watched *watched, const struct watched *old)
{
    struct browser *browser = self->view.browser;
    const char *refusal = probes_refusal(browser, watched->object);
    if (refusal) {
        browser_complain(browser, error_new("%s", refusal));
        watched_free(watched);
        return;
    }
    struct change *change = xcalloc(1, sizeof *change);
    *change = (struct change){
        .watched = watched, .old = old, .source = &browser->code_style->options.source};
    view_submit(&self->view, resolve, resolved, change);
}

void probes_toggle(struct probes_view *self, struct watched *watched)
{
    if (watched->is_disabled || watched->state == WATCHED_OFF)
        probes_request(self,
                       watched_new(watched->object, watched->definition, watched->condition_text),
                       watched);
    else
        watched->is_disabled = true;
}

void probes_add_fds(struct view *view, pollfd_vec *fds)
{
    vec_each (watched, &((struct probes_view *)view)->probes)
        if ((*watched)->state == WATCHED_ARMED)
            vec_push(fds, (struct pollfd){.fd = watch_fd((*watched)->watch), .events = POLLIN});
}

void probes_pump(struct view *view)
{
    struct probes_view *self = (struct probes_view *)view;
    struct browser *browser = view->browser;
    bool is_due = !browser->is_frozen && clock_now() - self->updated >= TICK_NS / 2;
    vec_each (each, &self->probes) {
        struct watched *watched = *each;
        if (watched->state == WATCHED_ARMED) {
            if (watched->is_disabled || browser->session->has_ended)
                watch_stop(watched->watch);
            if (watched_pump(watched, browser))
                begin_disarming(view, watched);
        }
        if (is_due && watched_update(watched)) {
            self->updated = clock_now();
            view_invalidate(view);
            browser_repaint(browser);
        }
    }
}

void probes_free_all(struct probes_view *self)
{
    vec_each (watched, &self->probes)
        if (!is_in_a_job(*watched))
            watched_free(*watched);
    vec_free(&self->probes);
}

const char *probes_refusal(struct browser *browser, const struct object *object)
{
    const struct session *session = browser->session;
    if (!session->target)
        return "probes need a running program";
    if (session->has_ended)
        return "sampling has ended, and probes need a running program";
    if (object->kind != OBJECT_FILE && !object_is_kernel(object))
        return "this code is in no file, so it cannot be probed; probe its caller";
    bool only_breakpoints;
    struct error *error = watch_check_rights(object_is_kernel(object), &only_breakpoints);
    const char *refusal = error ? intern(error->message) : NULL;
    error_free(error);
    return refusal;
}

void probes_watch(struct browser *browser, struct object *object, const char *definition)
{
    probes_request(probes_of(browser), watched_new(object, definition, ""), NULL);
}

static bool is_on_line(const struct watched *watched, struct probed_line line)
{
    if (watched->object != line.object || !line.file)
        return false;
    vec_each (place, &watched->places)
        if (place->line == line.line && place->file && !strcmp(place->file, line.file))
            return true;
    return false;
}

size_t probes_line_rows(const struct browser *browser, struct probed_line line)
{
    size_t rows = 0;
    vec_each (watched, &probes_of(browser)->probes)
        rows += is_on_line(*watched, line) ? watched_row_count(*watched) : 0;
    return rows;
}

void probes_line_draw(const struct browser *browser, struct probed_line line, size_t row,
                      struct pen *pen)
{
    vec_each (watched, &probes_of(browser)->probes) {
        size_t rows = is_on_line(*watched, line) ? watched_row_count(*watched) : 0;
        if (row < rows) {
            pen_text(pen, SET_PROBE_MARK, "│ ");
            watched_draw_row(*watched, row, pen);
            return;
        }
        row -= rows;
    }
}

bool probes_line_remove(struct browser *browser, struct probed_line line)
{
    struct probes_view *self = probes_of(browser);
    size_t before = self->probes.count;
    for (size_t i = before; i-- > 0;)
        if (is_on_line(self->probes.items[i], line))
            probes_remove(self, i);
    return self->probes.count < before;
}
