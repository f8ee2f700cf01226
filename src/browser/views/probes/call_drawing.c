/* The part of call_panes.h that draws. */
#include <math.h>

#include "browser/views/probes/call_panes.h"
#include "export/probes/calls.h"

enum {
    TIME_WIDTH = 8,
    COUNT_WIDTH = 10,
    SHARE_WIDTH = 7,
    LEAST_BARS_WIDTH = 29,
    MOST_BARS_WIDTH = 52,
    WIDE_PANE = 70, /* has room for every column */
};

static void pen_time(struct pen *pen, enum colour_set set, uint64_t time)
{
    AUTO_FREE struct buf text = {0};
    text_add_time(&text, time);
    pen_right(pen, set, TIME_WIDTH, text.data);
}

static void pen_count(struct pen *pen, uint64_t count)
{
    AUTO_FREE struct buf text = {0};
    text_add_grouped(&text, count);
    if (text.length >= COUNT_WIDTH) {
        buf_truncate(&text, 0);
        buf_printf(&text, "%.1f M", (double)count / 1e6);
    }
    pen_right(pen, count ? SET_NORMAL : SET_DIM, COUNT_WIDTH, text.data);
}

/* Lengths are logarithmic too, or the rare slow calls would not show. */
static void draw_bar(void *owner, size_t row, struct pen *pen)
{
    const struct call_panes *panes = owner;
    uint64_t most = 1, calls = panes->rows[row].calls;
    for (size_t each = 0; each < panes->lists[CALLS_BARS].count; each++)
        most = MAX(most, panes->rows[each].calls);
    pen_time(pen, calls ? SET_NORMAL : SET_DIM, call_bar_start(panes->rows[row].bar));
    pen_count(pen, calls);
    pen_text(pen, SET_NORMAL, " ");
    pen_bar(pen, SET_BAR, pen_room(pen), log1p((double)calls) / log1p((double)most));
}

static void draw_call(void *owner, size_t row, struct pen *pen)
{
    const struct call_panes *panes = owner;
    const struct hit *call = panes->shown->slowest.items[row];
    AUTO_FREE struct buf text = {0};
    pen_time(pen, SET_PROBE_VALUE, call->duration);
    pen_printf(pen, SET_DIM, "%7.1f s", hit_seconds(call, panes->shown->watch->armed_at));
    if (pen->row.width >= WIDE_PANE)
        pen_printf(pen, SET_DIM, "%8d", call->tid);
    pen_text(pen, SET_NORMAL, "  ");
    for (size_t i = 0; i < hit_value_count(call); i++) {
        value_format_briefly(&text, &call->values[i]);
        buf_puts(&text, "  ");
    }
    pen_fitted(pen, SET_NORMAL, pen_room(pen), buf_text(&text), NULL);
    buf_truncate(&text, 0);
    call_add_callers(&text, call, panes->browser->session->profile->locations);
    if (pen_room(pen) > TIME_WIDTH)
        pen_fitted(pen, SET_DIM, pen_room(pen), buf_text(&text), NULL);
}

static void draw_group(void *owner, size_t row, struct pen *pen)
{
    const struct call_summary *calls = &((const struct call_panes *)owner)->shown->calls;
    const struct call_group *group = &calls->groups.items[row];
    pen_printf(pen, SET_NORMAL, "%*.1f%%", SHARE_WIDTH,
               100 * (double)group->figures.total / (double)MAX(calls->all.total, 1));
    pen_count(pen, group->figures.calls);
    pen_time(pen, SET_NORMAL, group->figures.p50);
    if (pen->row.width >= WIDE_PANE)
        pen_time(pen, SET_NORMAL, group->figures.p99);
    pen_time(pen, SET_NORMAL, group->figures.max);
    pen_text(pen, SET_NORMAL, "  ");
    pen_fitted(pen, SET_PROBE_VALUE, pen_room(pen), group->value, NULL);
}

static void add_heading(const struct probe *probe, enum call_pane pane, bool is_wide,
                        struct buf *out)
{
    if (pane == CALLS_BARS)
        return buf_puts(out, "    From     Calls Log scale");
    if (pane == CALLS_GROUPS)
        return buf_printf(out, "    Time     Calls     p50%s     Max  %s",
                          is_wide ? "     p99" : "", probe->values.items[0].key);
    buf_printf(out, " Slowest       At%s", is_wide ? "  Thread" : "");
    for (size_t i = 0; i < probe_value_count(probe); i++)
        buf_printf(out, "  %s", probe->values.items[i].key);
}

static void draw_pane(struct call_panes *panes, enum call_pane pane, struct canvas canvas)
{
    static void (*const draw_row[])(void *, size_t, struct pen *) = {
        [CALLS_SLOWEST] = draw_call, [CALLS_BARS] = draw_bar, [CALLS_GROUPS] = draw_group};
    AUTO_FREE struct buf heading = {0};
    add_heading(panes->shown->probe, pane, canvas.width >= WIDE_PANE, &heading);
    panes->areas[pane] = canvas;
    struct pen pen = canvas_pen(canvas_take_top(&canvas, 1), 0);
    pen_left(&pen, SET_COLUMNS, pen_room(&pen), heading.data);
    panes->lists[pane].hides_cursor = panes->focus != pane;
    list_draw(&panes->lists[pane], canvas, draw_row[pane], panes);
}

static void draw_figures(const struct shown_probe *shown, struct canvas *canvas)
{
    AUTO_FREE struct buf text = {0};
    struct pen pen = canvas_pen(canvas_take_top(canvas, 1), 0);
    pen.x = 3;
    shown_probe_draw_durations(shown, &pen);
    text_add_grouped(&text, shown->calls.unfinished);
    if (shown->calls.unfinished)
        pen_printf(&pen, SET_WARNING, "%s unfinished", text.data);
    pen = canvas_pen(canvas_take_top(canvas, 1), 0);
    pen.x = 3;
    buf_truncate(&text, 0);
    text_add_time(&text, shown->calls.overhead);
    if (shown->calls.all.calls && shown->status.backend)
        pen_printf(&pen, SET_DIM, "%s with %s, whose %s a call is subtracted",
                   shown->calls.coverage.is_sampled || shown->status.lost ? "timed"
                                                                          : "every call is timed",
                   backend_describe(shown->status.backend, shown->probe), text.data);
    const string_vec *lists[] = {&shown->call_limits, &shown->probe->warnings};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        vec_each (limit, lists[i]) {
            pen = canvas_pen(canvas_take_top(canvas, 1), 0);
            pen.x = 3;
            pen_left(&pen, SET_WARNING, pen_room(&pen), *limit);
        }
}

void call_panes_draw(struct call_panes *panes, struct canvas canvas)
{
    const struct shown_probe *shown = panes->shown;
    memset(panes->areas, 0, sizeof panes->areas);
    draw_figures(shown, &canvas);
    if (!shown->calls.all.calls)
        return canvas_notice(canvas, SET_DIM,
                             shown->watch->state == WATCH_ARMING
                                 ? "Measuring what the probes cost…"
                                 : "No call has begun and returned yet. One that was already under "
                                   "way cannot be timed.");
    canvas_take_top(&canvas, 1);
    int left = MIN(MAX(canvas.width / 3, LEAST_BARS_WIDTH), MOST_BARS_WIDTH);
    call_panes_fit_bars(panes, canvas.height - 1);
    draw_pane(panes, CALLS_BARS, canvas_part(canvas, 0, 0, left, canvas.height));
    canvas = canvas_part(canvas, left + 1, 0, canvas.width - left - 1, canvas.height);
    if (shown->calls.groups.count) {
        int rows = MIN((int)shown->calls.groups.count + 1,
                       MAX(canvas.height / 2, canvas.height - SLOWEST_CALLS - 2));
        draw_pane(panes, CALLS_GROUPS, canvas_take_top(&canvas, rows));
        canvas_take_top(&canvas, 1);
    }
    draw_pane(panes, CALLS_SLOWEST, canvas);
}
