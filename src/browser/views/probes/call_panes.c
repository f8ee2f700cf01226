/* The part of call_panes.h that takes keys and clicks. */
#include "browser/views/probes/call_panes.h"

#include "browser/probing/timed_calls.h"
#include "browser/widgets/dialogs.h"
#include "export/probes/calls.h"

/* All below a microsecond is one row, since the probes cannot tell more. So is a run of empty rows.
 * Returns how many there are. */
static size_t make_rows(const struct call_summary *calls, size_t step, struct call_row *rows)
{
    const size_t finest = call_bar_of(1024);
    size_t count = 0;
    for (size_t bar = call_bar_of(calls->all.min), end;
         calls->all.calls && bar <= call_bar_of(calls->all.max); bar = end) {
        bar = bar < finest ? 0 : bar - (bar - finest) % step;
        end = bar < finest ? finest : MIN(bar + step, (size_t)CALL_BARS);
        struct call_row row = {.bar = bar};
        for (size_t each = bar; each < end; each++)
            row.calls += calls->bars[each];
        if (row.calls || !count || rows[count - 1].calls)
            rows[count++] = row;
    }
    return count;
}

void call_panes_fit_bars(struct call_panes *panes, int height)
{
    enum { STEP_MAX = 4 };
    struct list *list = &panes->lists[CALLS_BARS];
    size_t chosen = panes->rows[list->cursor].bar, count = SIZE_MAX;
    for (size_t step = 1; step <= STEP_MAX && count > (size_t)MAX(height, 1); step++)
        count = make_rows(&panes->shown->calls, step, panes->rows);
    list_set_count(list, count);
    for (size_t row = 0; row < count; row++)
        if (!list->has_moved || panes->rows[row].bar <= chosen)
            list->cursor = row;
}

void call_panes_refresh(struct call_panes *panes, const struct browser *browser,
                        const struct shown_probe *shown)
{
    panes->browser = browser;
    panes->shown = shown;
    list_set_count(&panes->lists[CALLS_GROUPS], shown->calls.groups.count);
    list_set_count(&panes->lists[CALLS_SLOWEST], shown->slowest.count);
    vec_each (call, &shown->slowest)
        if ((*call)->time == panes->chosen_call)
            list_follow(&panes->lists[CALLS_SLOWEST], call - shown->slowest.items);
}

static const struct hit *current_call(const struct call_panes *panes)
{
    const struct list *list = &panes->lists[CALLS_SLOWEST];
    return list->count ? panes->shown->slowest.items[list->cursor] : NULL;
}

static void remember_call(struct call_panes *panes)
{
    panes->chosen_call = panes->lists[CALLS_SLOWEST].cursor ? current_call(panes)->time : 0;
}

static void show_call(const struct call_panes *panes, struct browser *browser,
                      const struct hit *call)
{
    AUTO_FREE struct buf title = {0}, text = {0};
    AUTO_FREE string_vec stack = {0};
    buf_puts(&title, "A call of ");
    text_add_time(&title, call->duration);
    buf_printf(&text, "%s %d/%d, %.3f s after timing began\n", call->comm, call->pid, call->tid,
               hit_seconds(call, panes->shown->watch->armed_at));
    for (size_t i = 0; i < hit_value_count(call); i++) {
        buf_printf(&text, "%s = ", call->probe->values.items[i].key);
        value_format(&text, &call->values[i]);
        buf_putc(&text, '\n');
    }
    call_list_stack(call, browser->session->profile->locations, &stack);
    for (size_t i = stack.count; i-- > 0;)
        buf_printf(&text, "\n%s%s", i + 1 < stack.count ? "from " : "", stack.items[i]);
    message_open(browser, title.data, text.data);
}

static void choose(const struct call_panes *panes, struct browser *browser)
{
    const struct list *list = &panes->lists[panes->focus];
    if (!list->count)
        browser_say(browser, "No call has returned yet");
    else if (panes->focus == CALLS_SLOWEST)
        timed_calls_zoom(browser, panes->shown, current_call(panes)->duration);
    else if (panes->focus == CALLS_BARS)
        timed_calls_zoom(browser, panes->shown, call_bar_start(panes->rows[list->cursor].bar));
    else
        message_open(browser, panes->shown->probe->values.items[0].key,
                     panes->shown->calls.groups.items[list->cursor].value);
}

static enum call_pane next_pane(const struct call_panes *panes, bool has_more)
{
    enum call_pane next = (panes->focus + 1) % (CALL_PANES + 1);
    next += next == CALLS_GROUPS && !probe_value_count(panes->shown->probe);
    return next == CALL_PANES && !has_more ? CALLS_SLOWEST : next;
}

bool call_panes_act(struct call_panes *panes, struct view *view, enum action action, bool has_more)
{
    if (action == ACT_NEXT_PANE || (action == ACT_SELECT && panes->focus == CALL_PANES)) {
        panes->focus = next_pane(panes, has_more);
    } else if (action == ACT_LEFT || action == ACT_RIGHT) {
        panes->focus = action == ACT_LEFT ? CALLS_BARS : CALLS_SLOWEST;
    } else if (action == ACT_SELECT) {
        choose(panes, view->browser);
    } else if (action == ACT_DETAILS && current_call(panes)) {
        show_call(panes, view->browser, current_call(panes));
    } else if (panes->focus != CALL_PANES && list_act(&panes->lists[panes->focus], action)) {
        remember_call(panes);
    } else {
        return false;
    }
    return true;
}

bool call_panes_click(struct call_panes *panes, const struct view *view, struct mouse mouse)
{
    int x = view->canvas.left + mouse.x;
    for (enum call_pane pane = 0; pane < CALL_PANES; pane++) {
        struct canvas area = panes->areas[pane];
        if (x >= area.left && x < area.left + area.width &&
            list_click(&panes->lists[pane], view, mouse)) {
            panes->focus = pane;
            remember_call(panes);
            return true;
        }
    }
    return false;
}

void call_panes_hints(const struct call_panes *panes, struct hints *out)
{
    if (panes->focus < CALLS_GROUPS && !panes->shown->probe->has_goroutines)
        hints_add(out, ACT_SELECT, "profile");
    hints_add(out, ACT_NEXT_PANE, "pane");
    if (panes->focus == CALLS_SLOWEST)
        hints_add(out, ACT_DETAILS, "callers");
    hints_add(out, ACT_EDIT_PROBE, "values");
    hints_add(out, ACT_ALL_HITS, panes->shown->all_hits ? "windows" : "all calls");
    hints_add(out, ACT_REMOVE_PROBE, "remove");
    hints_add(out, ACT_ZERO, "zero");
}
