/* The timeline in the header. */
#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "browser/shell/shell.h"
#include "profile/timeline.h"

/* Times what it cost, before new samples alone make it be worked out again. */
enum { LOADING_PATIENCE = 10, LIVE_PATIENCE = 400 };
enum { STRIP_MIN = 8, CAPTION_WIDTH = 20 };

static void update_strip(struct shell *shell, struct strip *strip, int width)
{
    struct browser *browser = &shell->browser;
    struct time_range range = time_range_of_strip(browser, width);
    uint64_t now = clock_now();
    bool is_current = browser->is_frozen ||
                      strip->selection_number == shell->query.selection_number ||
                      (now < strip->stale_at && !shell->query.was_complete);
    if (is_current && strip->change_number == shell->query.change_number &&
        strip->periods.count == (size_t)width &&
        (!query_is_live(browser) || browser->is_frozen || strip->range.end == range.end))
        return;
    if (strip->periods.count != (size_t)width) {
        strip->periods.count = 0;
        strip->change_number = UINT64_MAX;
        vec_resize(&strip->periods, width);
    }
    strip->range = range;
    if (browser_is_hurried(browser))
        return;
    timeline_of_filter(browser->session->profile, &browser->filter, range, strip->periods.items,
                       width);
    strip->selection_number = shell->query.selection_number;
    strip->change_number = shell->query.change_number;
    strip->stale_at =
        now + (clock_now() - now) * (query_is_live(browser) ? LIVE_PATIENCE : LOADING_PATIENCE);
}

/* The nearest edge of a column. */
static int column_at(const struct strip *strip, uint64_t time)
{
    struct time_range range = strip->range;
    double part = (double)(MIN(MAX(time, range.start), range.end) - range.start) /
                  (double)(range.end - range.start);
    return (int)lround(part * (double)strip->periods.count);
}

static void draw_caption(const struct browser *browser, struct pen *pen)
{
    const struct profile *profile = browser->session->profile;
    const struct zoom *zoom = zoom_find(browser, ZOOM_TIME);
    AUTO_FREE struct buf text = {0};
    if (zoom) {
        buf_puts(&text, " time ");
        time_range_describe(&text, profile, time_range_snap(profile, zoom->range));
        buf_putc(&text, ' ');
    } else {
        uint64_t end = browser->is_frozen && profile->span.end
                           ? MAX(browser->query->frozen_at, profile->span.start)
                           : profile->span.end;
        double seconds = (double)(end - profile->span.start) / NS_PER_SECOND;
        buf_printf(&text, "%.*f s ", query_is_live(browser) || seconds >= 100 ? 0 : 2, seconds);
        if (browser->session->target)
            buf_printf(&text, "· %s ", browser->filter.decay_from ? "recent" : "whole run");
    }
    int from = pen->x = MAX(pen->row.width - (int)text_width(text.data), 0);
    pen_text(pen, zoom ? SET_FILTER : SET_DIM, text.data);
    if (query_is_live(browser))
        pen_mark_action(pen, from, ACT_WINDOW);
}

static void draw_columns(struct shell *shell, struct pen pen)
{
    struct strip *strip = &shell->strip;
    const struct zoom *zoom = zoom_find(&shell->browser, ZOOM_TIME);
    int width = pen.row.width;
    struct time_range span = shell->browser.session->profile->span;
    if (width < STRIP_MIN || span.end - span.start <= 1)
        return;
    update_strip(shell, strip, width);
    strip->area = pen.row;
    double top = 0;
    vec_each (period, &strip->periods)
        top = MAX(top, *period);
    int first = width, last = width;
    if (zoom) {
        first = MIN(column_at(strip, zoom->range.start), width - 1);
        last = column_at(strip, zoom->range.end) - 1;
    }
    for (int x = 0; x < width; x++) {
        bool is_chosen = x >= first && x <= MAX(first, last);
        if (strip->periods.items[x] > 0)
            pen_sparkline(&pen, is_chosen ? SET_TIMELINE_RANGE : SET_TIMELINE,
                          &strip->periods.items[x], 1, top);
        else
            pen_text(&pen, is_chosen ? SET_TIMELINE_RANGE : SET_DIM, "·");
    }
}

void strip_draw(struct shell *shell, struct canvas row)
{
    struct pen caption = canvas_pen(row, 0);
    draw_columns(shell, canvas_pen(canvas_part(row, 1, 0, row.width - 2 - CAPTION_WIDTH, 1), 0));
    draw_caption(&shell->browser, &caption);
}

static struct time_range column_time(const struct strip *strip, int x)
{
    uint64_t count = strip->periods.count, column = MIN((uint64_t)MAX(x, 0), count - 1);
    double step = (double)(strip->range.end - strip->range.start) / (double)count;
    return (struct time_range){strip->range.start + (uint64_t)(step * (double)column),
                               strip->range.start + (uint64_t)(step * (double)(column + 1))};
}

static void centre_range(struct browser *browser, uint64_t middle)
{
    struct time_range span = browser->session->profile->span;
    if (!zoom_find(browser, ZOOM_TIME))
        time_range_act(browser, ACT_LATER);
    const struct zoom *zoom = zoom_find(browser, ZOOM_TIME);
    if (!zoom)
        return;
    uint64_t length = MIN(zoom->range.end - zoom->range.start, span.end - span.start);
    uint64_t start = MIN(MAX(middle, span.start + length / 2) - length / 2, span.end - length);
    zoom_to_time(browser, (struct time_range){start, start + length});
}

void strip_take_mouse(struct shell *shell, const struct input *input)
{
    struct strip *strip = &shell->strip;
    struct time_range here = column_time(strip, input->x - strip->area.left);
    struct time_range span = shell->browser.session->profile->span;
    strip->is_held = input->kind != INPUT_RELEASE;
    if (input->kind == INPUT_CLICK) {
        strip->held = here;
        strip->was_dragged = false;
        centre_range(&shell->browser, here.start + (here.end - here.start) / 2);
    } else if ((strip->was_dragged |= here.start != strip->held.start) && span.end) {
        uint64_t start = MIN(MIN(here.start, strip->held.start), span.end - 1);
        uint64_t end = MIN(MAX(here.end, strip->held.end), span.end);
        zoom_to_time(&shell->browser, (struct time_range){start, MAX(end, start + 1)});
    }
}
