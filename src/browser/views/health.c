/* The Health view: what limits the profile, the cure, and where each object's names came from. */
#include "base/text.h"
#include "browser/query/query.h"
#include "browser/views/views.h"
#include "browser/widgets/figures.h"
#include "browser/widgets/page.h"

enum { LEFT = 1, TEXT_X = 9, VALUE_X = TEXT_X + 9 };

struct health_view {
    struct view view;
    struct page page;
    int right;
};

static void add_heading(struct page *page, const char *text)
{
    if (page->line_starts.count)
        page_new_line(page);
    page_new_line(page);
    page_put(page, LEFT, SET_COLUMNS, text);
}

static void start_entry(struct page *page, double share)
{
    struct figure figure = figure_of_share(share);
    page_new_line(page);
    if (share >= 0)
        page_put(page, TEXT_X - 2 - (int)strlen(figure.text), theme_set_for_share(share),
                 figure.text);
}

/* Newlines in outside text must not start lines of the page. */
static void put_text(struct health_view *health, int x, enum colour_set set, const char *text)
{
    AUTO_FREE struct buf safe = {0};
    text_add_safe(&safe, text);
    page_put_wrapped(&health->page, x, health->right, set, buf_text(&safe));
}

static void add_fact(struct health_view *health, const char *label, enum colour_set set,
                     const char *value)
{
    page_new_line(&health->page);
    page_put(&health->page, TEXT_X, SET_DIM, label);
    put_text(health, VALUE_X, set, value);
}

static void add_findings(struct health_view *health, const struct health *assessed)
{
    struct page *page = &health->page;
    const struct browser *browser = health->view.browser;
    const string_vec *mistakes = &browser->options->config->mistakes;
    add_heading(page, "Problems");
    if (browser->session->error) {
        start_entry(page, -1);
        put_text(health, TEXT_X, SET_ERROR, browser->session->error->message);
    }
    vec_each (finding, &assessed->findings) {
        const struct note *note = &finding->note;
        start_entry(page, finding->share);
        page_put(page, TEXT_X, SET_WARNING, note->problem);
        if (note->object)
            page_put(page, TEXT_X + (int)strlen(note->problem) + 2, SET_NORMAL, note->object);
        add_fact(health, "cause", SET_NORMAL, note->cause);
        if (note->advice && *note->advice)
            add_fact(health, "cure", SET_NORMAL, note->advice);
    }
    vec_each (mistake, mistakes) {
        start_entry(page, -1);
        put_text(health, TEXT_X, SET_WARNING, *mistake);
    }
    if (!assessed->findings.count && !mistakes->count && !browser->session->error) {
        start_entry(page, -1);
        page_put(page, TEXT_X, SET_NORMAL, "None found.");
    }
}

static void add_origin(struct health_view *health, const char *label, const char *origin)
{
    add_fact(health, label, origin ? SET_NORMAL : SET_DIM, origin ? origin : "none");
}

static void add_objects(struct health_view *health, const struct health *assessed)
{
    if (assessed->objects.count)
        add_heading(&health->page, "Objects, by self time");
    vec_each (entry, &assessed->objects) {
        if (entry->object->kind == OBJECT_UNKNOWN && entry->share <= 0)
            continue;
        start_entry(&health->page, entry->share);
        put_text(health, TEXT_X, SET_ROOT, entry->object->path);
        if (entry->origins.activity)
            add_fact(health, "now", SET_WARNING, entry->origins.activity);
        add_origin(health, "symbols", entry->origins.symbols);
        add_origin(health, "lines", entry->origins.lines);
        add_origin(health, "CFI", entry->origins.unwind);
    }
}

static void add_sampling(struct health_view *health)
{
    const struct session *session = health->view.browser->session;
    const struct profile *profile = session->profile;
    AUTO_FREE struct buf text = {0};
    add_heading(&health->page, "Sampling");
    if (session->source && session->source->info.sampler)
        add_fact(health, "sampler", SET_NORMAL, session->source->info.sampler);
    for (uint32_t i = 0; i < profile->listed_events; i++) {
        const struct profile_event *event = &profile->events.items[i];
        buf_truncate(&text, 0);
        buf_printf(&text, "%s: ", event->name);
        text_add_grouped(&text, event->samples);
        buf_puts(&text, " samples, ");
        text_add_grouped(&text, event->lost);
        buf_puts(&text, " lost");
        add_fact(health, "event", SET_NORMAL, text.data);
    }
    if (profile->machine && profile->kernel_release) {
        buf_truncate(&text, 0);
        buf_printf(&text, "%s, Linux %s", profile->machine, profile->kernel_release);
        add_fact(health, "machine", SET_NORMAL, text.data);
    }
}

static void refresh(struct view *view)
{
    struct health_view *health = (struct health_view *)view;
    const struct health *assessed = &view->browser->query->health;
    page_clear(&health->page);
    add_findings(health, assessed);
    add_sampling(health);
    add_objects(health, assessed);
}

static void draw(struct view *view, struct canvas canvas)
{
    struct health_view *health = (struct health_view *)view;
    int right = MAX(canvas.width - 1, 2 * VALUE_X);
    if (health->right != right) {
        health->right = right;
        refresh(view);
    }
    page_draw(&health->page, view, canvas);
}

/* A download makes progress without changing a sample or a name. */
static void pump(struct view *view)
{
    const struct query *query = view->browser->query;
    if (!view_is_shown(view))
        return;
    AUTO_FREE note_vec notes = {0};
    vec_each (entry, &query->health.objects) {
        if (!entry->origins.activity && query->was_complete)
            continue;
        struct object_origins origins = object_health(entry->object, &notes);
        if (origins.activity != entry->origins.activity) {
            entry->origins = origins;
            view_invalidate(view);
        }
    }
}

static bool act(struct view *view, enum action action)
{
    return page_act(&((struct health_view *)view)->page, view, action);
}

static void hints(struct view *view, struct hints *out)
{
    (void)view;
    hints_add(out, ACT_PAGE_DOWN, "more");
    hints_add(out, ACT_SEARCH, "search");
}

static void destroy(struct view *view)
{
    page_free(&((struct health_view *)view)->page);
    free(view);
}

static const struct view_ops health_ops = {
    .refresh = refresh, .draw = draw, .pump = pump, .act = act, .hints = hints, .free = destroy};

struct view *health_view_new(struct browser *browser)
{
    struct health_view *health = NEW(struct health_view,
                                     .view = {.ops = &health_ops,
                                              .browser = browser,
                                              .guide = &health_guide,
                                              .can_search = true},
                                     .right = 79);
    return &health->view;
}
