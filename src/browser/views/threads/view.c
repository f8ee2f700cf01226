/* The Threads view: what it asks the profile, and its keys. */
#include "base/clock.h"
#include "base/intern.h"
#include "browser/query/query.h"
#include "browser/views/threads/state.h"
#include "browser/views/views.h"
#include "session/elapsed.h"

#define RECENT_NS (20 * NS_PER_SECOND)

static uint32_t work_event(const struct browser *browser)
{
    const struct profile *profile = browser->session->profile;
    if (browser->filter.event < profile->listed_events &&
        !profile->events.items[browser->filter.event].is_elapsed)
        return browser->filter.event;
    for (uint32_t event = 0; event < profile->listed_events; event++)
        if (!profile->events.items[event].is_elapsed &&
            profile->events.items[event].unit == UNIT_NANOSECONDS)
            return event;
    return NO_EVENT;
}

/* A lane cannot fade, so recent time is a window here. */
static struct thread_query make_query(struct threads *threads)
{
    const struct browser *browser = threads->view.browser;
    const struct profile *profile = browser->session->profile;
    struct thread_query query = {.work = work_event(browser),
                                 .elapsed = profile_elapsed_event(profile),
                                 .range = profile->span};
    error_free(threads->lack);
    threads->lack = query.elapsed == NO_EVENT
                        ? session_take_elapsed(browser->session, false, &query.elapsed)
                        : NULL;
    if (zoom_find(browser, ZOOM_TIME)) {
        query.range = (struct time_range){MAX(browser->filter.range.start, profile->span.start),
                                          MIN(browser->filter.range.end, profile->span.end)};
        query.range.end = MAX(query.range.start, query.range.end);
        return query;
    }
    if (browser->is_frozen && profile->span.end)
        query.range.end = MAX(browser->query->frozen_at, query.range.start);
    else if (query_is_live(browser) && profile->span.end)
        query.range.end = MAX(query.range.end, clock_now() - TICK_NS);
    if (browser->filter.decay_from && query.range.end - query.range.start > RECENT_NS)
        query.range.start = query.range.end - RECENT_NS;
    query.is_whole_run = query.range.start == profile->span.start && !browser->is_frozen;
    query.wants_latest = query_is_live(browser) && !browser->is_frozen && !threads->lack;
    return query;
}

static void refresh(struct view *view)
{
    struct threads *threads = (struct threads *)view;
    const struct profile *profile = view->browser->session->profile;
    if (view->browser->options->baseline)
        return;
    if (browser_is_hurried(view->browser)) {
        view_invalidate(view);
        return;
    }
    thread_table_fill(&threads->table, profile, make_query(threads));
    threads->is_counted = true;
    deadlocks_free(&threads->deadlocks);
    profile_find_deadlocks(profile, &threads->deadlocks);
    thread_rows_arrange(threads);
    thread_rows_build(threads);
}

static void zoom_to_row(struct threads *threads, const struct thread_row *row)
{
    struct browser *browser = threads->view.browser;
    enum label label = row->level <= LEVEL_PROCESS ? LABEL_PID : LABEL_TID;
    const struct listed_thread *first = thread_row_first(threads, row);
    AUTO_FREE u32_vec ids = {0};
    for (const struct listed_thread *thread = first; thread < first + row->set.count; thread++) {
        label_value id = label_of_number(label == LABEL_PID ? thread->life.pid : thread->tid);
        if (!ids.count || vec_last(&ids) != id)
            vec_push(&ids, id);
    }
    zoom_remove(browser, ZOOM_PID);
    zoom_remove(browser, ZOOM_TID);
    AUTO_FREE struct buf name = {0};
    command_line_shorten(&name, row->name, ZOOM_NAME_WIDTH);
    zoom_to_labels(browser, label, ids,
                   ids.count == 1 ? intern_printf("%s %d (%s)", label_infos[label].noun, row->id,
                                                  buf_text(&name))
                                  : intern_printf("%s ×%zu", buf_text(&name), ids.count));
    if (row->sums.work.period <= 0 && thread_sums_elapsed(&row->sums) > 0)
        query_choose_event(browser, threads->table.query.elapsed);
}

static void annotate_place(struct threads *threads, const struct thread_row *row)
{
    struct browser *browser = threads->view.browser;
    struct whereabouts place = thread_table_place(&threads->table, row->set);
    if (!place.frame) {
        browser_say(browser, "This row has no place in the code");
        return;
    }
    /* Idle threads have weight only where no others are chosen. */
    if (thread_sums_are_idle(&row->sums))
        zoom_to_row(threads, row);
    if (place.state != STATE_RUNNING)
        query_choose_event(browser, threads->table.query.elapsed);
    query_run(browser);
    browser_open(browser, VIEW_ANNOTATION,
                 &(struct view_place){.function = place.frame->function,
                                      .file = place.frame->file,
                                      .line = place.frame->line,
                                      .has_location = true,
                                      .location = place.location});
}

static bool hold(struct threads *threads)
{
    threads->list.has_moved = true;
    threads->held = threads->rows.items[threads->list.cursor].key;
    return true;
}

static void set_unfolded(struct threads *threads, const struct thread_row *row, bool is_unfolded)
{
    *index_map_insert(&threads->unfolded, row->key, NULL) = is_unfolded;
    hold(threads);
    thread_rows_build(threads);
}

static void fold(struct threads *threads, const struct thread_row *row)
{
    if (row->is_unfolded) {
        set_unfolded(threads, row, false);
        return;
    }
    while (row->depth && threads->rows.items[threads->list.cursor].depth >= row->depth)
        threads->list.cursor--;
    hold(threads);
}

static void sort(struct view *view, int column)
{
    struct threads *threads = (struct threads *)view;
    threads->order = column;
    threads->list.has_moved = false;
    list_jump(&threads->list, 0);
    thread_rows_build(threads);
}

static bool act_on_row(struct threads *threads, const struct thread_row *row, enum action action)
{
    switch (action) {
    case ACT_SELECT:
    case ACT_ZOOM_THREAD:
        zoom_to_row(threads, row);
        browser_show_profile(threads->view.browser);
        return true;
    case ACT_ANNOTATE:
        annotate_place(threads, row);
        return true;
    case ACT_DETAILS:
        thread_details_open(threads, row);
        return true;
    case ACT_UNFOLD:
    case ACT_RIGHT:
        set_unfolded(threads, row, true);
        return true;
    case ACT_FOLD:
    case ACT_LEFT:
        fold(threads, row);
        return true;
    case ACT_UNFOLD_ALL:
    case ACT_FOLD_ALL:
        index_map_clear(&threads->unfolded);
        threads->is_all_chosen = true;
        threads->is_all_unfolded = action == ACT_UNFOLD_ALL;
        thread_rows_build(threads);
        return true;
    case ACT_ORDER:
        sort(&threads->view, threads->order == BY_WORK ? BY_START : BY_WORK);
        return true;
    default:
        return list_act(&threads->list, action) && hold(threads);
    }
}

static bool act(struct view *view, enum action action)
{
    struct threads *threads = (struct threads *)view;
    if (action == ACT_SEARCH) {
        threads->list.has_moved = false;
        list_jump(&threads->list, 0);
        view_invalidate(view);
        return true;
    }
    return threads->rows.count &&
           act_on_row(threads, &threads->rows.items[threads->list.cursor], action);
}

static bool click(struct view *view, struct mouse mouse)
{
    struct threads *threads = (struct threads *)view;
    return !list_click(&threads->list, view, mouse) || (hold(threads) && mouse.kind == MOUSE_CLICK);
}

static void hints(struct view *view, struct hints *out)
{
    const struct threads *threads = (struct threads *)view;
    const struct browser *browser = view->browser;
    if (threads->rows.count) {
        const struct thread_row *row = &threads->rows.items[threads->list.cursor];
        hints_add(out, ACT_SELECT, "zoom");
        if (row->can_unfold)
            hints_add(out, row->is_unfolded ? ACT_FOLD : ACT_UNFOLD,
                      row->is_unfolded ? "fold" : "unfold");
        hints_add(out, ACT_ANNOTATE, "annotate");
        hints_add(out, ACT_SEARCH, "filter");
        hints_add(out, ACT_ORDER, threads->order == BY_WORK ? "by start" : "by share");
        hints_add(out, ACT_DETAILS, "details");
    }
    if (query_is_live(browser))
        hints_add(out, ACT_WINDOW, browser->filter.decay_from ? "whole run" : "recent");
    hints_add(out, ACT_LATER, "time range");
}

static void destroy(struct view *view)
{
    struct threads *threads = (struct threads *)view;
    thread_table_free(&threads->table);
    deadlocks_free(&threads->deadlocks);
    error_free(threads->lack);
    vec_free(&threads->rows);
    index_map_free(&threads->unfolded);
    vec_free(&threads->page.places);
    vec_free(&threads->page.lanes);
    free(threads);
}

struct view *threads_view_new(struct browser *browser)
{
    static const struct view_ops ops = {.scopes = IN_ROWS,
                                        .refresh = refresh,
                                        .draw = threads_draw,
                                        .act = act,
                                        .click = click,
                                        .sort = sort,
                                        .hints = hints,
                                        .free = destroy};
    return &NEW(struct threads, .view = {.ops = &ops,
                                         .browser = browser,
                                         .guide = &threads_guide,
                                         .can_search = true})
                ->view;
}
