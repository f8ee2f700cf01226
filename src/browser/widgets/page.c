#include "browser/widgets/page.h"

void page_clear(struct page *page)
{
    page->spans.count = page->line_starts.count = 0;
    arena_free(&page->strings);
}

void page_free(struct page *page)
{
    page_clear(page);
    vec_free(&page->spans);
    vec_free(&page->line_starts);
}

void page_new_line(struct page *page)
{
    vec_push(&page->line_starts, page->spans.count);
}

void page_put(struct page *page, int x, enum colour_set set, const char *text)
{
    vec_push(&page->spans, (struct page_span){x, set, arena_strdup(&page->strings, text)});
}

void page_put_wrapped(struct page *page, int x, int right, enum colour_set set, const char *text)
{
    for (const char *rest; *text; text = rest) {
        const char *line = arena_strndup(&page->strings, text, wrap_line(text, right - x, &rest));
        vec_push(&page->spans, (struct page_span){x, set, line});
        if (*rest)
            page_new_line(page);
    }
}

static size_t line_end(const struct page *page, size_t line)
{
    return line + 1 < page->line_starts.count ? page->line_starts.items[line + 1]
                                              : page->spans.count;
}

static void draw_line(void *owner, size_t line, struct pen *pen)
{
    struct page *page = owner;
    for (size_t i = page->line_starts.items[line]; i < line_end(page, line); i++) {
        const struct page_span *span = &page->spans.items[i];
        pen->x = span->x;
        pen_fitted(pen, span->set, pen_room(pen), span->text, page->search);
    }
}

void page_draw(struct page *page, const struct view *view, struct canvas canvas)
{
    struct list *list = &page->list;
    page->search = view->search;
    list->hides_cursor = true;
    list_set_count(list, page->line_starts.count);
    list_draw(list, canvas, draw_line, page);
    if (list->first + list->page < list->count) {
        struct pen pen = canvas_pen(canvas, canvas.height - 1);
        pen.x = canvas.width - 1;
        pen_text(&pen, SET_HINT_KEY, "↓");
    }
}

static bool line_matches(void *owner, size_t line, const char *search)
{
    struct page *page = owner;
    AUTO_FREE struct buf text = {0};
    for (size_t i = page->line_starts.items[line]; i < line_end(page, line); i++)
        buf_printf(&text, "%s\n", page->spans.items[i].text);
    return search_matches(buf_text(&text), search);
}

bool page_act(struct page *page, struct view *view, enum action action)
{
    list_set_count(&page->list, page->line_starts.count);
    return list_search_in(&page->list, view, action, line_matches, page) ||
           list_scroll(&page->list, action);
}
