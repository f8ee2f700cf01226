/* The top of the screen: what is profiled, its timeline, the views, and the filters in force. */
#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "browser/query/growth.h"
#include "browser/shell/shell.h"
#include "browser/widgets/figures.h"

enum {
    GAP = 2,
    TITLE_MIN = 16,
};

/* In the order shown. */
enum fact { NAME, TITLE, EVENT, RATE, SAMPLER, STATE, SAMPLES, CPU, MEMORY, TROUBLE, FACTS };

struct facts {
    struct buf texts[FACTS];
    enum colour_set sets[FACTS];
    bool needs_event; /* since it is not the usual CPU time */
};

static const struct session *loading_session(const struct browser *browser)
{
    const struct session *session = browser->session, *baseline = browser->options->baseline;
    if (!session->target && !session->has_ended)
        return session;
    return baseline && !baseline->has_ended ? baseline : NULL;
}

static enum colour_set describe_state(const struct browser *browser, struct buf *out)
{
    const struct session *session = browser->session;
    if (browser->is_frozen) {
        buf_puts(out, "■ frozen");
        return SET_MATCH;
    }
    if (query_is_live(browser) && zoom_find(browser, ZOOM_TIME)) {
        buf_puts(out, "◂ past");
        return SET_MATCH;
    }
    if (query_is_live(browser)) {
        buf_puts(out, "● live");
        return SET_LIVE;
    }
    if (loading_session(browser))
        buf_puts(out, "loading");
    else if (session->error)
        buf_puts(out, "failed");
    else if (session->was_stopped)
        buf_puts(out, session->target ? "stopped" : "partly loaded");
    else if (session->timed_out)
        buf_puts(out, "ended");
    else if (session->target && session->exit_status > 0)
        buf_printf(out, "exited (%d)", session->exit_status);
    else if (session->target)
        buf_puts(out, "exited");
    else if (!browser->shell->query.was_complete)
        buf_puts(out, "loading names");
    return SET_HEADER;
}

/* What the target does now belongs beside these samples. */
static bool shows_the_present(const struct shell *shell)
{
    const struct browser *browser = &shell->browser;
    return query_is_live(browser) && !browser->is_frozen && !zoom_find(browser, ZOOM_TIME) &&
           shell->activity.is_known;
}

static void gather_facts(const struct shell *shell, struct facts *facts)
{
    const struct browser *browser = &shell->browser;
    const struct session *session = browser->session;
    const struct profile *profile = session->profile;
    struct buf *texts = facts->texts;
    for (enum fact fact = 0; fact < FACTS; fact++)
        facts->sets[fact] = SET_HEADER;
    buf_puts(&texts[NAME], "hotline");
    buf_puts(&texts[TITLE], session->title);
    if (browser->filter.event >= profile->events.count)
        return;
    const struct profile_event *event = &profile->events.items[browser->filter.event];
    buf_puts(&texts[EVENT], event->name);
    facts->needs_event = event->is_elapsed;
    if (profile->listed_events > 1 && !growth_is_shown(browser))
        buf_printf(&texts[EVENT], " (%u/%u)", browser->filter.event + 1, profile->listed_events);
    if (session->target) {
        uint64_t frequency = event->is_elapsed ? observer_frequency(session->observer)
                                               : session_progress(session).frequency;
        const char *sampler = session->source->info.sampler;
        if (frequency)
            buf_printf(&texts[RATE], "%llu Hz", (unsigned long long)frequency);
        if (sampler && strcmp(sampler, "perf"))
            buf_puts(&texts[SAMPLER], sampler);
    }
    facts->sets[STATE] = describe_state(browser, &texts[STATE]);
    text_add_grouped(&texts[SAMPLES], shell->query.samples);
    buf_puts(&texts[SAMPLES], shell->query.samples == 1 ? " sample" : " samples");
    if (shows_the_present(shell)) {
        double percent = round(100 * shell->activity.cpus_busy);
        /* Padded, since it keeps crossing 100 and what follows it should not move. */
        buf_printf(&texts[CPU], "CPU %.0f%%%s", percent, percent < 100 ? " " : "");
        if (shell->activity.resident)
            buf_printf(
                &texts[MEMORY], "RSS %s%s",
                figure_of_amount((double)shell->activity.resident, UNIT_BYTES, AMOUNT_FULL).text,
                shell->activity.growth > 0 ? " ↑" : "");
    }
    facts->sets[TROUBLE] = SET_MATCH;
    if (shell->query.health.unsampled > 0) {
        buf_printf(&texts[TROUBLE], "! %.0f%% unsampled", 100 * shell->query.health.unsampled);
    } else if (event->lost) {
        buf_puts(&texts[TROUBLE], shell->query.health.needs_attention ? "! " : "");
        text_add_grouped(&texts[TROUBLE], event->lost);
        buf_puts(&texts[TROUBLE], " lost");
    } else if (shell->query.health.needs_attention) {
        buf_puts(&texts[TROUBLE], "! health");
    }
}

static int fact_width(const struct facts *facts, enum fact fact)
{
    return facts->texts[fact].length ? (int)text_width(facts->texts[fact].data) + GAP : 0;
}

/* Drops the least useful facts until the rest fit, and returns how wide the title may be. */
static int fit_facts(struct facts *facts, int room)
{
    static const enum fact expendable[] = {NAME, RATE, EVENT, CPU, SAMPLES, MEMORY, SAMPLER};
    int title = fact_width(facts, TITLE), others = -title;
    for (enum fact fact = 0; fact < FACTS; fact++)
        others += fact_width(facts, fact);
    for (size_t i = 0; i < COUNT_OF(expendable); i++) {
        /* Only the first gives way to a long title. */
        if (others + (i < 1 ? title : MIN(title, TITLE_MIN)) <= room)
            break;
        if (expendable[i] == EVENT && facts->needs_event)
            continue;
        others -= fact_width(facts, expendable[i]);
        buf_truncate(&facts->texts[expendable[i]], 0);
    }
    return MIN(title, room - others) - GAP;
}

/* A part of the id in "server (4121)" would read as another. */
static void drop_cut_id(struct buf *title, int width)
{
    const char *text = buf_text(title), *id = strstr(text, " (");
    const char *end = id ? strchr(id, ')') : NULL;
    if (!end || (int)(text_width(text) - text_width(end + 1)) + !!end[1] <= width)
        return;
    AUTO_FREE char *rest = xstrdup(end + 1);
    buf_truncate(title, (size_t)(id - text));
    buf_puts(title, rest);
}

static void draw_facts(struct shell *shell, struct canvas row)
{
    struct facts facts = {0};
    gather_facts(shell, &facts);
    struct pen pen = canvas_pen(canvas_fill(row, SET_HEADER), 0);
    int title_width = fit_facts(&facts, row.width);
    pen.x = 1;
    for (enum fact fact = 0; fact < FACTS; fact++) {
        const char *text = buf_text(&facts.texts[fact]);
        if (fact == TITLE && (int)text_width(text) > title_width && !shell->browser.session->target)
            text = path_base_name(text);
        else if (fact == TITLE)
            drop_cut_id(&facts.texts[fact], title_width);
        int from = pen.x;
        pen_fitted(&pen, facts.sets[fact], fact == TITLE ? title_width : pen_room(&pen), text,
                   NULL);
        if (fact == TROUBLE)
            pen_mark_action(&pen, from, ACT_HEALTH);
        pen.x += !*text ? 0 : fact == EVENT && facts.texts[RATE].length ? 1 : GAP;
        buf_free(&facts.texts[fact]);
    }
}

void header_draw_tabs(struct shell *shell)
{
#define VIEW_TITLE(id, name, scopes, keys, help, title, make) title,
    static const char *const names[] = {NUMBERED_VIEWS(VIEW_TITLE)};
    enum { NAMED_WIDTH = 72, SPACED_WIDTH = 79 };
    const struct browser *browser = &shell->browser;
    struct canvas row = canvas_fill(shell->tab_row, SET_NORMAL);
    struct pen pen = canvas_pen(row, 0);
    pen.x = 1;
    for (size_t i = 0; i < VIEW_COUNT; i++) {
        bool is_current = i == shell->current;
        bool calls = ACT_FUNCTIONS + i == ACT_HEALTH && shell->query.health.needs_attention;
        enum colour_set set = is_current ? SET_TAB_ACTIVE : calls ? SET_WARNING : SET_TAB;
        int start = pen.x;
        pen_text(&pen, set, keymap_key_name(&browser->keymap, ACT_FUNCTIONS + i));
        if (is_current || row.width >= NAMED_WIDTH)
            pen_printf(&pen, set, " %s", names[i]);
        pen_mark_action(&pen, start, ACT_FUNCTIONS + i);
        pen.x += row.width >= NAMED_WIDTH && row.width < SPACED_WIDTH ? 1 : GAP;
    }
}

static void add_chip(struct pen *pen, const char *label, const char *detail)
{
    pen->x++;
    pen_printf(pen, SET_FILTER, " %s%s ", label, detail);
}

static void describe_baseline(const struct shell *shell, struct buf *out)
{
    const struct browser *browser = &shell->browser;
    struct time_range range = shell->query.baseline_range;
    uint64_t start = browser->session->profile->span.start;
    if (browser->options->baseline)
        buf_puts(out, path_base_name(browser->options->baseline->title));
    else if (shell->query.compares_calls)
        buf_puts(out, "the faster calls");
    else if (browser->baseline->is_decayed)
        buf_printf(out, "at %.1f s", (double)(range.end - start) / NS_PER_SECOND);
    else
        time_range_describe(out, browser->session->profile, range);
}

/* That view has the idle threads too, and says itself where each one waits. */
static bool shows_threads(const struct shell *shell)
{
    return shell_base(shell) && shell_base(shell)->guide == &threads_guide;
}

static void draw_filters(struct shell *shell, struct canvas *canvas)
{
    const struct browser *browser = &shell->browser;
    const struct view *base = shell_base(shell);
    const char *search = base ? base->search : "";
    /* The time range stands beside the timeline, so that choosing one moves nothing. */
    bool can_escape = shell->query.zooms.count > (zoom_find(browser, ZOOM_TIME) != NULL) || *search;
    if (!can_escape && !shell->query.no_inline && !shell->query.own_code && !browser->baseline &&
        !query_shows_elapsed(browser))
        return;
    struct pen pen = canvas_pen(canvas_take_top(canvas, 1), 0);
    AUTO_FREE struct buf text = {0};
    if (browser->baseline) {
        struct overall overall = query_overall(browser);
        overall_describe(&text, &overall, selection_event(browser->selection),
                         browser->measure.new_seconds > 0);
        if (overall.is_known)
            pen_printf(&pen,
                       overall.change.is_beyond_noise ? change_colour(&overall.change) : SET_NORMAL,
                       " %s", text.data);
        buf_truncate(&text, 0);
        describe_baseline(shell, &text);
        add_chip(&pen, "baseline ", buf_text(&text));
    }
    size_t idle = shows_threads(shell) ? 0 : browser->selection->idle_threads;
    if (query_shows_elapsed(browser))
        add_chip(&pen, "elapsed time",
                 !idle ? ""
                       : intern_printf(", %zu idle thread%s hidden", idle, idle == 1 ? "" : "s"));
    if (shell->query.own_code)
        add_chip(&pen, "own code", "");
    if (shell->query.no_inline)
        add_chip(&pen, "no inlines", "");
    vec_each (zoom, &shell->query.zooms)
        if (zoom->kind != ZOOM_TIME)
            add_chip(&pen, zoom->title, "");
    if (*search)
        add_chip(&pen, "/", search);
    buf_truncate(&text, 0);
    buf_printf(&text, "  %s removes the last", keymap_key_name(&browser->keymap, ACT_ESCAPE));
    if (can_escape && (int)text.length <= pen_room(&pen))
        pen_text(&pen, SET_DIM, text.data);
}

static void draw_progress(const struct shell *shell, const struct session *session,
                          struct canvas row)
{
    enum { BAR_WIDTH = 30 };
    struct pen pen = canvas_pen(row, 0);
    double part = session_loaded_part(session);
    pen_text(&pen, SET_NORMAL, " Loading ");
    if (part >= 0) {
        pen_progress(&pen, BAR_WIDTH, part);
    } else {
        pen_printf(&pen, SET_NORMAL, "%.1f MB so far",
                   (double)session_progress(session).bytes_done / 1e6);
    }
    int from = pen.x += GAP;
    pen_text(&pen, SET_HINT_KEY, keymap_key_name(&shell->browser.keymap, ACT_STOP));
    pen_text(&pen, SET_HINT, " stops");
    pen_mark_action(&pen, from, ACT_STOP);
}

bool shell_describe_waiting(const struct shell *shell, struct buf *out)
{
    const struct target_activity *activity = &shell->activity;
    if (!shows_the_present(shell) || !*activity->wait_state)
        return false;
    /* Our own traps stop it too. */
    if (!strcmp(activity->wait_state, "stopped") &&
        vec_any(watch, &shell->browser.session->watches, (*watch)->state == WATCH_ARMED))
        return false;
    buf_printf(out, "The target is mostly waiting: %s", activity->wait_state);
    return true;
}

/* A line about the target, with the key that follows it up unless that is ACT_COUNT. */
static void draw_notice(const struct browser *browser, struct canvas *canvas, const char *text,
                        enum action action, const char *offer)
{
    struct pen pen = canvas_pen(canvas_take_bottom(canvas, 1), 0);
    pen_printf(&pen, SET_WARNING, " %s", text);
    if (action == ACT_COUNT || !*keymap_key_name(&browser->keymap, action))
        return;
    int from = pen.x += GAP;
    pen_text(&pen, SET_HINT_KEY, keymap_key_name(&browser->keymap, action));
    pen_printf(&pen, SET_HINT, " %s", offer);
    pen_mark_action(&pen, from, action);
}

/* What comes and goes by itself stands at the bottom, so that the rows do not jump. */
static void draw_notices(const struct shell *shell, struct canvas *canvas)
{
    const struct browser *browser = &shell->browser;
    uint32_t children = query_is_live(browser) ? target_left_out(browser->session->target).own : 0;
    AUTO_FREE struct buf text = {0};
    if (loading_session(browser)) {
        draw_progress(shell, loading_session(browser), canvas_take_bottom(canvas, 1));
    } else if (growth_is_shown(browser)) {
        draw_notice(browser, canvas, "Growth: where new pages of memory are first touched.",
                    ACT_GROWTH, "goes back");
    } else if (children) {
        buf_printf(&text, "%u child process%s not sampled.", children,
                   children == 1 ? " is" : "es are");
        draw_notice(browser, canvas, text.data,
                    browser->options->attachment ? ACT_CHILDREN : ACT_COUNT,
                    children == 1 ? "takes it in" : "takes them in");
    } else if (query_is_live(browser) && shell->activity.growth > 0) {
        buf_printf(&text, "Memory is growing by %s a second.",
                   figure_of_amount(shell->activity.growth, UNIT_BYTES, AMOUNT_FULL).text);
        draw_notice(browser, canvas, text.data, ACT_GROWTH, "shows where");
    } else if (!shows_threads(shell) && shell_describe_waiting(shell, &text)) {
        draw_notice(browser, canvas, text.data, ACT_COUNT, NULL);
    }
}

void header_draw(struct shell *shell, struct canvas *canvas)
{
    enum { ROWS_FOR_FACTS = 2, ROWS_FOR_TABS = 5, ROWS_FOR_ALL = 8 };
    const struct browser *browser = &shell->browser;
    int rows = canvas->height;
    shell->strip.area = shell->tab_row = (struct canvas){0};
    if (rows >= ROWS_FOR_FACTS)
        draw_facts(shell, canvas_take_top(canvas, 1));
    if (rows < ROWS_FOR_TABS)
        return;
    struct time_range span = browser->session->profile->span;
    if (rows >= ROWS_FOR_ALL && (browser->session->target || span.end - span.start > 1))
        strip_draw(shell, canvas_take_top(canvas, 1));
    shell->tab_row = canvas_take_top(canvas, !browser->options->is_standalone);
    header_draw_tabs(shell);
    draw_filters(shell, canvas);
    draw_notices(shell, canvas);
}
