/* The Output view: what the command has written, as plain text. */
#include "base/clock.h"
#include "base/text.h"
#include "browser/views/views.h"
#include "browser/widgets/list.h"

#define REPAINT_INTERVAL (100 * NS_PER_MS)

enum { TAB_WIDTH = 8, SIDEWAYS_STEP = 16, LINE_SHOWN_MAX = 8192 };

struct output_view {
    struct view view;
    const struct command_output *output;
    u32_vec line_starts;
    uint64_t indexed, dropped; /* how much of the output `line_starts` covers, and from where */
    uint64_t painted_at;
    struct list list;
    bool is_scrolled; /* away from the end, which it otherwise follows */
    int left;
    struct buf line;
};

static bool has_news(const struct output_view *view)
{
    return view->dropped != view->output->dropped || view->indexed != view->output->text.length;
}

static void index_lines(struct output_view *view)
{
    const struct buf *text = &view->output->text;
    if (view->dropped != view->output->dropped) {
        size_t gone = 0;
        vec_each (start, &view->line_starts)
            gone += view->dropped + *start < view->output->dropped;
        view->list.cursor = view->list.first -= MIN(gone, view->list.first);
        view->line_starts.count = view->indexed = 0;
        view->dropped = view->output->dropped;
    }
    for (; view->indexed < text->length; view->indexed++)
        if (!view->indexed || text->data[view->indexed - 1] == '\n')
            vec_push(&view->line_starts, view->indexed);
    list_set_count(&view->list, view->line_starts.count);
}

/* A line without its colours, and only as it was last overwritten, as by a progress meter. */
static const char *line_text(struct output_view *view, size_t index)
{
    const struct buf *text = &view->output->text;
    const char *at = text->data + view->line_starts.items[index];
    const char *end =
        text->data +
        (index + 1 < view->line_starts.count ? view->line_starts.items[index + 1] : view->indexed);
    while (end > at && (end[-1] == '\n' || end[-1] == '\r'))
        end--;
    const char *restart = memrchr(at, '\r', end - at);
    at = restart ? restart + 1 : at;
    buf_truncate(&view->line, 0);
    while (at < end && view->line.length < LINE_SHOWN_MAX) {
        char byte = *at++;
        if (byte == '\033')
            at = escape_sequence_end(at, end);
        else if (byte == '\t')
            buf_repeat(&view->line, ' ', TAB_WIDTH - text_width(buf_text(&view->line)) % TAB_WIDTH);
        else if (byte && byte != '\a')
            buf_putc(&view->line, byte);
    }
    return buf_text(&view->line);
}

static void draw_line(void *owner, size_t index, struct pen *pen)
{
    struct output_view *view = owner;
    pen->x = 1 - view->left;
    pen_matched(pen, SET_NORMAL, line_text(view, index), view->view.search);
    if (pen->x > pen->row.width) {
        pen->x = pen->row.width - 1;
        pen_text(pen, SET_DIM, "…");
    }
}

static void draw(struct view *base, struct canvas canvas)
{
    struct output_view *view = (struct output_view *)base;
    const struct target *target = base->browser->session->target;
    index_lines(view);
    view->painted_at = clock_now();
    if (!view->is_scrolled)
        list_act(&view->list, ACT_LAST);
    list_draw(&view->list, canvas, draw_line, view);
    if (!view->list.count)
        canvas_notice(canvas, SET_DIM,
                      target && target_output_fd(target) >= 0
                          ? "The command has written nothing."
                          : "This shows the output of a command that hotline starts, as in "
                            "hotline -- COMMAND.");
}

static void pump(struct view *base)
{
    struct output_view *view = (struct output_view *)base;
    if (has_news(view) && view_is_shown(base) && clock_now() - view->painted_at >= REPAINT_INTERVAL)
        browser_repaint(base->browser);
}

static bool line_matches(struct view *view, size_t index)
{
    return search_matches(line_text((struct output_view *)view, index), view->search);
}

static bool act(struct view *base, enum action action)
{
    struct output_view *view = (struct output_view *)base;
    struct list *list = &view->list;
    index_lines(view);
    if (action == ACT_LEFT || action == ACT_RIGHT) {
        int left = view->left + (action == ACT_LEFT ? -SIDEWAYS_STEP : SIDEWAYS_STEP);
        view->left = MIN(MAX(left, 0), LINE_SHOWN_MAX);
    } else if (list_search(list, base, action, line_matches)) {
        view->is_scrolled |= *base->search != 0;
    } else if (list_scroll(list, action)) {
        view->is_scrolled = list->first + list->page < list->count;
    } else {
        return false;
    }
    return true;
}

static void hints(struct view *base, struct hints *out)
{
    hints_add(out, ACT_PAGE_UP, "earlier");
    if (((struct output_view *)base)->is_scrolled)
        hints_add(out, ACT_LAST, "follow");
    hints_add(out, ACT_SEARCH, "search");
}

static void destroy(struct view *base)
{
    struct output_view *view = (struct output_view *)base;
    vec_free(&view->line_starts);
    buf_free(&view->line);
    free(view);
}

static const struct view_ops output_ops = {
    .draw = draw, .pump = pump, .act = act, .hints = hints, .free = destroy};

struct view *output_view_new(struct browser *browser)
{
    struct output_view *view =
        NEW(struct output_view,
            .view = {.ops = &output_ops,
                     .browser = browser,
                     .guide = &output_guide,
                     .can_search = true},
            .output = &browser->session->output, .list = {.hides_cursor = true});
    return &view->view;
}
