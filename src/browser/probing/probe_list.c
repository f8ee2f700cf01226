#include "browser/probing/probe_list.h"

#include "base/clock.h"
#include "base/intern.h"
#include "browser/probing/consent.h"
#include "browser/query/query.h"
#include "session/elapsed.h"
#include "session/watches.h"

enum { PROBES_MAX = 16 };

struct probe_request {
    struct browser *browser;
    struct shown_probe *shown;
    const struct watch *old;
    const struct source_options *source;
    struct error *error;
};

size_t probe_list_find(const struct probe_list *list, const struct watch *watch)
{
    for (size_t i = 0; i < list->probes.count; i++)
        if (list->probes.items[i]->watch == watch)
            return i;
    return SIZE_MAX;
}

void probe_list_remove(struct browser *browser, struct shown_probe *shown)
{
    vec_keep_if(each, &browser->probes->probes, *each != shown);
    session_disarm(browser->session, shown->watch);
    if (shown->times_calls)
        zoom_remove(browser, ZOOM_CALLS);
    shown_probe_free(shown);
    browser_invalidate(browser, ACT_PROBES);
}

/* The caret is for a terminal of whole lines; a message here has one. */
static void complain(struct browser *browser, struct error *error)
{
    struct text_span columns;
    probe_error_split(error, &columns);
    browser_complain(browser, error);
}

static void announce(struct browser *browser, const struct shown_probe *shown)
{
    const struct probe *probe = shown->probe;
    if (probe->warnings.count)
        browser_say(browser, "%s", probe->warnings.items[0]);
    else if (!shown->times_calls)
        browser_say(browser, "watching %s at %zu site%s; %s shows its hits and callers",
                    probe->name, probe->sites.count, probe->sites.count == 1 ? "" : "s",
                    keymap_key_name(&browser->keymap, ACT_PROBES));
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

/* A sample is marked with one call, so one function is timed at a time. */
static bool replaces(const struct shown_probe *shown, const struct shown_probe *old)
{
    return shown->times_calls == old->times_calls &&
           (shown->times_calls || has_same_sites(shown->probe, old->probe));
}

/* Samples are marked, and waits taken, from the start, since a slow call is chosen afterwards. */
static void prepare_for_calls(struct browser *browser, struct watch *watch)
{
    uint32_t event;
    watch->marks_samples = !watch->probes.items[0]->has_goroutines;
    if (watch->marks_samples)
        error_free(session_take_elapsed(browser->session, false, &event));
}

/* Removes what the new probe replaces, and returns the place for the new one. */
static size_t make_room(struct browser *browser, const struct probe_request *request)
{
    const struct probe_list *list = browser->probes;
    size_t index = probe_list_find(list, request->old);
    for (size_t i = 0; index == SIZE_MAX && i < list->probes.count; i++)
        if (replaces(request->shown, list->probes.items[i]))
            index = i;
    if (index != SIZE_MAX)
        probe_list_remove(browser, list->probes.items[index]);
    return MIN(index, list->probes.count);
}

static void arm_at(struct browser *browser, struct shown_probe *shown, size_t index)
{
    struct probe_list *list = browser->probes;
    probe_vec alone = {0};
    vec_push(&alone, shown->probe);
    list->newest = shown->watch = session_add_watch(browser->session, alone, shown->condition,
                                                    shown->backends, shown->all_hits);
    if (shown->times_calls)
        prepare_for_calls(browser, shown->watch);
    session_arm_in_background(browser->session, shown->watch);
    vec_push(&list->probes, shown);
    for (size_t i = list->probes.count - 1; i > index; i--)
        list->probes.items[i] = list->probes.items[i - 1];
    list->probes.items[index] = shown;
    if (shown->session)
        browser_show(browser, ACT_PROBES);
    browser_invalidate(browser, ACT_PROBES);
}

static void resolve(void *argument)
{
    struct probe_request *request = argument;
    request->error = shown_probe_resolve(request->shown, request->source);
}

static struct error *choose_backends(const struct probe_request *request)
{
    const struct session *session = request->browser->session;
    struct shown_probe *shown = request->shown;
    return backend_choose_for(session->target, session->options.prober, shown->probe,
                              &shown->backends);
}

static void conclude(struct probe_request *request, bool is_cancelled)
{
    struct browser *browser = request->browser;
    bool is_wanted = !is_cancelled && !browser->probes->is_closed && !request->error &&
                     !(request->error = choose_backends(request));
    size_t index = is_wanted ? make_room(browser, request) : 0;
    if (index == PROBES_MAX)
        request->error = error_new("%d probes are the most at one time; remove one", PROBES_MAX);
    if (is_wanted && !request->error)
        arm_at(browser, request->shown, index);
    else
        shown_probe_free(request->shown);
    if (request->error)
        complain(browser, request->error);
    free(request);
}

static void answered(bool is_given, void *argument)
{
    struct probe_request *request = argument;
    conclude(request, !is_given && !request->shown->backends.count);
}

static void resolved(void *argument)
{
    struct probe_request *request = argument;
    const struct backend_list *backends = &request->shown->backends;
    if (!request->error && !request->browser->probes->is_closed)
        error_free(choose_backends(request));
    /* A no holds for a probe that is only being renewed. */
    if (!backends->wants_consent || (request->old && request->old->backends.wants_consent))
        return conclude(request, false);
    consent_ask(request->browser,
                backends->count ? "Only ptrace can get all that this probe asks for."
                                : "Only ptrace can watch it here.",
                backends->count, answered, request);
}

void probe_list_request(struct browser *browser, struct shown_probe *shown, const struct watch *old)
{
    const char *refusal = probe_refusal(browser, shown->object);
    if (refusal) {
        shown_probe_free(shown);
        browser_complain(browser, error_new("%s", refusal));
        return;
    }
    shown->keymap = &browser->keymap;
    shown->times_calls |= old && old->tally;
    struct probe_request *request =
        NEW(struct probe_request, browser, shown, old, &browser->code_style->options.source, NULL);
    jobs_submit(browser->session->jobs, resolve, resolved, request);
}

void probe_list_add(struct browser *browser, struct object *object, const char *definition,
                    const char *condition, const struct watch *old)
{
    struct shown_probe *shown = shown_probe_new(object, definition, condition);
    shown->all_hits = old && old->all_hits;
    probe_list_request(browser, shown, old);
}

void probe_list_switch_budget(struct browser *browser, struct shown_probe *shown)
{
    if (shown->status.takes_turns) {
        browser_complain(browser,
                         error_new("the probes have more sites than the %d debug registers, so "
                                   "some hits are always missed; remove a probe, or run with sudo",
                                   DEBUG_REGISTERS));
        return;
    }
    struct shown_probe *renewed =
        shown_probe_new(shown->object, shown->definition, shown->condition_text);
    renewed->all_hits = !shown->all_hits;
    probe_list_request(browser, renewed, shown->watch);
}

void probe_list_toggle(struct browser *browser, struct shown_probe *shown)
{
    if (shown->is_disabled || shown->watch->state == WATCH_OFF) {
        probe_list_add(browser, shown->object, shown->definition, shown->condition_text,
                       shown->watch);
    } else {
        shown->is_disabled = true;
        session_disarm(browser->session, shown->watch);
    }
}

static void take_hits(struct browser *browser)
{
    hit_vec hits = session_take_hits(browser->session), own = {0};
    vec_each (shown, &browser->probes->probes) {
        vec_each (hit, &hits)
            if ((*hit)->event == (*shown)->watch->event)
                vec_push(&own, *hit);
        vec_keep_if(hit, &hits, (*hit)->event != (*shown)->watch->event);
        hit_log_add(&(*shown)->new_hits, &own);
    }
    vec_free(&own);
    hits_free(&hits);
}

void probe_list_pump(struct browser *browser)
{
    struct probe_list *list = browser->probes;
    bool is_due = !browser->is_frozen && clock_now() - list->updated >= TICK_NS / 2;
    take_hits(browser);
    for (size_t i = list->probes.count; i-- > 0;) {
        struct shown_probe *shown = list->probes.items[i];
        if (is_due && shown_probe_update(shown)) {
            list->updated = clock_now();
            browser_invalidate(browser, ACT_PROBES);
        }
        if (shown->is_announced || shown->watch->state == WATCH_ARMING)
            continue;
        shown->is_announced = true;
        if (shown->watch->error) {
            complain(browser, error_new("%s", shown->watch->error->message));
            probe_list_remove(browser, shown);
        } else {
            announce(browser, shown);
        }
    }
    for (const char *warning; (warning = session_take_warning(browser->session));)
        browser_complain(browser, error_new("%s", warning));
}

void probe_list_free(struct probe_list *list)
{
    vec_each (shown, &list->probes)
        shown_probe_free(*shown);
    vec_free(&list->probes);
}

const char *probe_refusal(struct browser *browser, const struct object *object)
{
    const struct session *session = browser->session;
    if (!session->target)
        return "probes need a running program";
    if (session->has_ended)
        return "sampling has ended, and probes need a running program";
    if (!object)
        return NULL;
    if (object->kind != OBJECT_FILE && !object_is_kernel(object))
        return "this code is in no file, so it cannot be probed; probe its caller";
    struct backend_list backends;
    struct error *error = backend_choose(session->target, session->options.prober,
                                         object_is_kernel(object), NEEDS_STACK, 1, &backends);
    const char *refusal = error && !backends.wants_consent ? intern(error->message) : NULL;
    error_free(error);
    return refusal;
}

static bool is_on_line(const struct shown_probe *shown, struct probed_line line)
{
    if (shown->object != line.object || !line.file)
        return false;
    vec_each (place, &shown->places)
        if (place->line == line.line && place->file && !strcmp(place->file, line.file))
            return true;
    return false;
}

size_t probed_line_rows(const struct browser *browser, struct probed_line line)
{
    size_t rows = 0;
    vec_each (shown, &browser->probes->probes)
        rows += is_on_line(*shown, line) ? shown_probe_row_count(*shown) : 0;
    return rows;
}

void probed_line_draw(const struct browser *browser, struct probed_line line, size_t row,
                      struct pen *pen)
{
    vec_each (shown, &browser->probes->probes) {
        size_t rows = is_on_line(*shown, line) ? shown_probe_row_count(*shown) : 0;
        if (row < rows) {
            pen_text(pen, SET_PROBE_MARK, "│ ");
            shown_probe_draw_row(*shown, row, pen);
            return;
        }
        row -= rows;
    }
}

bool probed_line_change(struct browser *browser, struct probed_line line,
                        void (*change)(struct browser *browser, struct shown_probe *shown))
{
    const struct probe_list *list = browser->probes;
    bool any = false;
    for (size_t i = list->probes.count; i-- > 0;)
        if (is_on_line(list->probes.items[i], line)) {
            change(browser, list->probes.items[i]);
            any = true;
        }
    return any;
}
