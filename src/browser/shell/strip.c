/* The timeline in the header. */
#include <math.h>

#include "base/clock.h"
#include "browser/shell/shell.h"
#include "profile/timeline.h"

/* Times what it cost, before new samples alone make it be worked out again. */
enum { LOADING_PATIENCE = 10, LIVE_PATIENCE = 400 };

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

void strip_draw(struct shell *shell, struct pen pen)
{
    struct strip *strip = &shell->strip;
    const struct zoom *zoom = zoom_find(&shell->browser, ZOOM_TIME);
    int width = pen.row.width;
    struct time_range span = shell->browser.session->profile->span;
    if (width < STRIP_MIN || !pen.row.height || span.end - span.start <= 1)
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
    for (int x = 0; x < width; x++)
        pen_sparkline(&pen, x >= first && x <= MAX(first, last) ? SET_TIMELINE_RANGE : SET_TIMELINE,
                      &strip->periods.items[x], 1, top);
}

void strip_click(struct shell *shell, int x)
{
    const struct strip *strip = &shell->strip;
    struct browser *browser = &shell->browser;
    struct time_range span = browser->session->profile->span;
    if (!zoom_find(browser, ZOOM_TIME))
        time_range_act(browser, ACT_LATER);
    const struct zoom *zoom = zoom_find(browser, ZOOM_TIME);
    if (!zoom)
        return;
    uint64_t length = MIN(zoom->range.end - zoom->range.start, span.end - span.start);
    uint64_t step = (strip->range.end - strip->range.start) / strip->periods.count;
    uint64_t middle = strip->range.start + step * x + step / 2;
    uint64_t start = MIN(MAX(middle, span.start + length / 2) - length / 2, span.end - length);
    zoom_to_time(browser, (struct time_range){start, start + length});
}
