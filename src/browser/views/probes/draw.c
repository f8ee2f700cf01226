/* The Probes view on screen: the probes, the current one's values, and its hits and callers. */
#include <inttypes.h>

#include "base/text.h"
#include "browser/views/probes/state.h"

enum { STATUS_WIDTH = 28, SITES_WIDTH = 6, SIDE_BY_SIDE_WIDTH = 120, CALLERS_WIDTH = 50 };

static void draw_probe(void *owner, size_t row, struct pen *pen)
{
    const struct shown_probe *shown = ((struct probes_view *)owner)->list->probes.items[row];
    bool is_on = shown->watch->state == WATCH_ARMED;
    pen_text(pen, SET_PROBE_MARK, is_on ? " ● " : " - ");
    pen_left(pen, SET_NORMAL, pen_room(pen) - SITES_WIDTH - STATUS_WIDTH, shown->definition);
    pen_printf(pen, SET_NORMAL, "%*zu  ", SITES_WIDTH, shown->probe->sites.count);
    shown_probe_draw_status(shown, false, pen);
}

static void draw_probes(struct probes_view *self, struct canvas canvas)
{
    struct pen pen = canvas_pen(canvas_take_top(&canvas, 1), 0);
    pen_text(&pen, SET_COLUMNS, "   ");
    pen_left(&pen, SET_COLUMNS, pen_room(&pen) - SITES_WIDTH - STATUS_WIDTH, "Probe");
    pen_printf(&pen, SET_COLUMNS, "%*s  Hits", SITES_WIDTH, "Sites");
    list_draw(&self->probe_list, canvas, draw_probe, self);
}

static void draw_sites(const struct shown_probe *shown, struct pen *pen)
{
    const struct probe *probe = shown->probe;
    const struct probe_site *first = probe->sites.items;
    pen_text(pen, SET_ROOT, probe->name);
    if (first->file)
        pen_printf(pen, SET_NORMAL, "  %s:%u", path_base_name(first->file), first->line);
    if (shown->status.backend)
        pen_printf(pen, SET_DIM, "  %s", backend_describe(shown->status.backend, probe));
    pen_text(pen, SET_DIM, " at");
    vec_each (site, &probe->sites)
        pen_printf(pen, SET_ADDR, " %s+0x%" PRIx64, site->symbol, site->symbol_offset);
}

/* The status row is in the list above, so the sites take its place. */
static void draw_values(const struct shown_probe *shown, struct canvas canvas)
{
    size_t rows = shown_probe_row_count(shown);
    for (int y = 0; y < canvas.height && (size_t)y < rows; y++) {
        struct pen pen = canvas_pen(canvas, y);
        pen.x = y ? 3 : 1;
        if (!y)
            draw_sites(shown, &pen);
        else if (y == canvas.height - 1 && rows > (size_t)canvas.height)
            pen_printf(&pen, SET_DIM, "and %zu more, in the annotation", rows - y);
        else
            shown_probe_draw_row(shown, y, &pen);
    }
}

static void draw_hit(void *owner, size_t row, struct pen *pen)
{
    const struct probes_view *self = owner;
    const hit_vec *hits = &probes_current(self)->log.hits;
    if (row >= hits->count)
        return;
    if (self->focus != PANE_HITS) /* only the pane in focus shows its cursor */
        *pen = canvas_pen(canvas_fill(pen->row, SET_NORMAL), 0);
    hit_table_draw_row(&self->table, probes_current(self), hits->items[hits->count - 1 - row],
                       self->view.search, pen);
}

static void draw_title(const struct probes_view *self, struct canvas *canvas, enum probes_pane pane,
                       const char *title)
{
    struct pen pen = canvas_pen(canvas_take_top(canvas, 1), 0);
    pen_text(&pen, SET_DIM, "─ ");
    pen_text(&pen, self->focus == pane ? SET_TAB_ACTIVE : SET_TAB, title);
    pen_text(&pen, SET_DIM, " ");
    pen_repeat(&pen, SET_DIM, "─", pen_room(&pen));
}

static void draw_hits(struct probes_view *self, struct canvas canvas)
{
    self->areas[PANE_HITS] = canvas;
    draw_title(self, &canvas, PANE_HITS, "Hits, newest first");
    struct pen pen = canvas_pen(canvas_take_top(&canvas, 1), 0);
    hit_table_draw_heading(&self->table, probes_current(self), &pen);
    list_draw(&self->hit_list, canvas, draw_hit, self);
}

static void draw_callers(struct probes_view *self, struct canvas canvas)
{
    self->areas[PANE_CALLERS] = canvas;
    draw_title(self, &canvas, PANE_CALLERS,
               probes_current(self)->status.bursts ? "Callers of the sampled hits"
                                                   : "Callers of the hits");
    if (self->outline)
        outline_draw(self->outline, canvas);
}

static void draw_invitation(const struct browser *browser, struct canvas canvas)
{
    AUTO_FREE char *text = xasprintf(
        browser->session->target
            ? "No probes yet. Press %1$s here to search for a function, or on a function or a "
              "source "
              "line, to watch its variables while the program runs. %2$s times a function's calls."
            : "Probes need a running program. Here, %1$s on a function or a source line gives the "
              "command that watches its variables.",
        keymap_key_name(&browser->keymap, ACT_PROBE),
        keymap_key_name(&browser->keymap, ACT_TIME_CALLS));
    canvas_notice(canvas, SET_DIM, text);
}

void probes_view_draw(struct view *view, struct canvas canvas)
{
    struct probes_view *self = (struct probes_view *)view;
    const struct shown_probe *shown = probes_current(self);
    if (!shown) {
        draw_invitation(view->browser, canvas);
        return;
    }
    int list_rows = 1 + MIN((int)self->list->probes.count, MAX(canvas.height / 5, 1));
    int value_rows = MIN((int)shown_probe_row_count(shown), canvas.height / 3);
    memset(self->areas, 0, sizeof self->areas);
    self->areas[PANE_PROBES] = canvas_take_top(&canvas, list_rows);
    self->probe_list.hides_cursor =
        shown->times_calls && self->calls.focus != CALL_PANES && self->list->probes.count == 1;
    draw_probes(self, self->areas[PANE_PROBES]);
    if (shown->times_calls)
        return call_panes_draw(&self->calls, canvas);
    canvas_take_top(&canvas, 1);
    draw_values(shown, canvas_take_top(&canvas, value_rows));

    int wanted = hit_table_measure(&self->table, shown, self->hit_list.first, canvas.height);
    int half = MIN(MAX(canvas.width / 2, wanted + 2), canvas.width - CALLERS_WIDTH);
    if (canvas.width >= SIDE_BY_SIDE_WIDTH) {
        draw_hits(self, canvas_part(canvas, 0, 0, half - 1, canvas.height));
        draw_callers(self, canvas_part(canvas, half, 0, canvas.width - half, canvas.height));
    } else if (self->focus == PANE_CALLERS) {
        draw_callers(self, canvas);
    } else {
        draw_hits(self, canvas);
    }
}
