/* The trend of each row's self or total time, whichever orders the rows, worked out only for rows
 * near the screen. */
#include "browser/query/query.h"
#include "browser/widgets/outline/state.h"
#include "profile/timeline.h"

enum { TRENDS_AT_ONCE = 64 }; /* rows past the visible ones, so that scrolling finds them ready */

static bool lacks_trend(const struct outline *outline, const struct outline_line *line)
{
    const struct branch *row = line->branch;
    return row->is_row &&
           (outline->shape.order == ORDER_BY_SELF ? row->self : row->total).new.period > 0 &&
           !trend_map_find(&outline->trends, row->id.exact);
}

void outline_update_trends(struct outline *outline, int width)
{
    struct browser *browser = outline->owner->browser;
    if (outline->trend_width != width)
        trend_map_clear(&outline->trends);
    if (!outline->trends.count)
        outline->trend_peak = 0;
    outline->trend_width = width;
    const struct outline_line *line;
    for (int y = 0; (line = outline_visible_line(outline, y)) && !lacks_trend(outline, line);)
        y++;
    if (!line || browser_is_hurried(browser))
        return;
    AUTO_FREE VEC(struct row_key) keys = {0};
    AUTO_FREE u64_vec ids = {0};
    size_t first = outline->list.first - MIN(outline->list.first, TRENDS_AT_ONCE);
    size_t end =
        MIN(outline->list.first + outline->list.page + TRENDS_AT_ONCE, outline->lines.count);
    for (line = outline->lines.items + first; line < outline->lines.items + end; line++) {
        if (lacks_trend(outline, line)) {
            vec_push(&keys, line->branch->key);
            vec_push(&ids, line->branch->id.exact);
        }
    }
    AUTO_FREE double *periods = xcalloc(keys.count * width, sizeof *periods);
    if (!timeline_of_rows(browser->session->profile, &browser->filter, outline->shape.keys,
                          outline->shape.order, keys.items, keys.count,
                          query_trend_range(browser, width), periods, width,
                          browser_interrupt_fd(browser))) {
        browser_repaint(browser);
        return;
    }
    for (size_t i = 0; i < ids.count; i++)
        memcpy(trend_map_insert(&outline->trends, ids.items[i], NULL)->periods, periods + i * width,
               width * sizeof *periods);
    for (size_t i = 0; i < ids.count * width; i++)
        outline->trend_peak = MAX(outline->trend_peak, periods[i]);
}

/* Each has its own scale, but a few stray samples do not get to look like a peak. */
void outline_draw_trend(const struct outline *outline, int width, struct pen *pen,
                        const struct branch *row)
{
    enum { MAGNIFICATION_MAX = 10 };
    const struct trend *trend = trend_map_find(&outline->trends, row->id.exact);
    if (!trend)
        return;
    double top = outline->trend_peak / MAGNIFICATION_MAX;
    for (int i = 0; i < width; i++)
        top = MAX(top, trend->periods[i]);
    pen_sparkline(pen, SET_TREND, trend->periods, width, top);
}
