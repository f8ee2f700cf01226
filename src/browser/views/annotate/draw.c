/* Painting the annotation view. */
#include "browser/views/annotate/state.h"

#include <stdio.h>

#include "base/shorten.h"
#include "base/text.h"
#include "browser/probing/probe_list.h"
#include "browser/widgets/figures.h"

enum {
    BAR_WIDTH = 8,
    NARROW_BAR_WIDTH = 4,
    NARROW_PANE = 76,
    EVENT_WIDTH = 11,
    HOSTS_NAMED = 2,
    VALUES_WIDTH = 68, /* that a row of probed values gets, even at the cost of lining up */
    MARGINS = 2 * WEIGHT_WIDTH + NARROW_BAR_WIDTH + 7, /* of a pane, besides numbers and text */
    NUMBERS_PANE = 56, /* for a source pane that has line numbers but no text */
};

/* One pane, as it is being painted. */
struct painting {
    struct annotate_view *self;
    struct annotate_pane *pane;
    struct pen *pen; /* of the row at hand */
    int bar_width;
    bool has_figures, has_numbers;
    size_t other_events;
    uint32_t linked_origin; /* the source cursor's, whose instructions are marked; or NO_INDEX */
};

static void put(void *sink, enum colour_set set, const char *text)
{
    struct painting *painting = sink;
    pen_matched(painting->pen, set, text, painting->self->view.search);
}

static void put_plain(void *sink, enum colour_set set, const char *text)
{
    pen_text(((struct painting *)sink)->pen, set, text);
}

/* Beside costly callees, a function's own lines need a second decimal. */
static void draw_weight(const struct painting *painting, struct weight weight, double heat)
{
    const struct browser *browser = painting->self->view.browser;
    const struct costs *costs = main_costs(painting->self);
    double share = costs_share(costs, weight);
    struct figure figure = figure_of_weight(browser, browser->selection, weight, share);
    if (browser->units == UNITS_PERCENT && share < 0.99995 &&
        costs_own_share(costs, costs->whole.own) > 4 * costs_share(costs, costs->whole.own))
        snprintf(figure.text, sizeof figure.text, share < 0.00005 ? "<0.01%%" : "%.2f%%",
                 100 * share);
    pen_right(painting->pen, theme_set_for_share(heat), WEIGHT_WIDTH,
              weight.samples > 0 ? figure.text : "");
}

static void draw_other_event(const struct painting *painting, const struct annotated_event *event,
                             struct cost_key key)
{
    enum units units = painting->self->view.browser->units;
    struct weight total = costs_at(event->costs, key).total;
    double share = costs_share(event->costs, total);
    struct figure figure = units == UNITS_PERCENT ? figure_of_share(share)
                           : units == UNITS_SAMPLES
                               ? figure_of_amount(total.samples, UNIT_COUNT, AMOUNT_SHORT)
                               : figure_of_amount(total.period, event->unit, AMOUNT_SHORT);
    pen_right(painting->pen, theme_set_for_share(share), EVENT_WIDTH,
              total.samples > 0 ? figure.text : "");
}

static void draw_figures(const struct painting *painting, const struct listing_entry *entry)
{
    const struct costs *costs = main_costs(painting->self);
    struct cost_key key = entry->kind == ENTRY_LOOP ? (struct cost_key){0} : entry->cost;
    struct cost cost = costs_at(costs, key);
    double total = costs_share(costs, cost.total), own = costs_own_share(costs, cost.own);
    bool is_mostly_calls = own < total && cost.own.period < cost.total.period / 2;

    draw_weight(painting, cost.self, costs_own_share(costs, cost.self));
    pen_text(painting->pen, SET_NORMAL, " ");
    pen_bar(painting->pen, is_mostly_calls ? SET_DIM : SET_BAR, painting->bar_width,
            is_mostly_calls ? total : own);
    draw_weight(painting, cost.total, total);
    for (size_t i = 1; i <= painting->other_events; i++)
        draw_other_event(painting, &painting->self->annotation.events[i], key);
}

static struct probed_line probed_line(const struct annotate_view *self, struct listing_line line)
{
    return (struct probed_line){self->listing->function->object,
                                listing_source(self->listing, line)->name, line.number};
}

static void draw_probe_mark(const struct painting *painting, const struct listing_entry *entry)
{
    struct annotate_view *self = painting->self;
    struct pen mark = pen_column(painting->pen, 3);
    if (entry->kind != ENTRY_LINE || !entry->line.number)
        return;
    struct probed_line line = probed_line(self, entry->line);
    uint32_t origin = entry->origin == NO_INDEX ? self->scope : entry->origin;
    if (probed_line_rows(self->view.browser, line))
        pen_text(&mark, SET_PROBE_MARK, " ●");
    else if (annotate_is_probeable(self, self->listing->origins.items[origin].function, line.file,
                                   line.line))
        pen_text(&mark, SET_DIM, " •");
}

/* Beside the source, an instruction shows which of the lines there it belongs to. */
static void draw_link(const struct painting *painting, const struct listing_entry *entry)
{
    const struct annotate_view *self = painting->self;
    int width = painting->pane->painter.number_width;
    struct pen link = pen_column(painting->pen, width + 2);
    uint32_t origin =
        entry->kind == ENTRY_INSTRUCTION ? origin_in_scope(self, entry->origin) : NO_INDEX;
    if (origin == NO_INDEX)
        return;
    uint32_t number = listing_origin_line(self->listing, origin).number;
    bool is_linked = origin == painting->linked_origin;
    if (number)
        pen_printf(&link, is_linked ? SET_LABEL : SET_DIM, "%*u", width, number);
    link.x = width;
    pen_text(&link, SET_LABEL, is_linked ? "▌" : "");
}

static void draw_row(void *owner, size_t row, struct pen *pen)
{
    struct painting *painting = owner;
    struct annotate_view *self = painting->self;
    struct annotate_pane *pane = painting->pane;
    const struct listing_entry *entry = &pane->entries.items[row];
    bool is_echo = pane->list.hides_cursor && row == pane->list.cursor;
    painting->pen = pen;
    if (painting->has_figures)
        draw_figures(painting, entry);
    pen_text(pen, SET_LABEL, is_echo ? "▸" : " ");

    pane->painter.put = put_plain;
    if (painting->has_numbers)
        entry_paint_number(&pane->painter, entry);
    else if (is_side_by_side(self))
        draw_link(painting, entry);
    if (entry->kind == ENTRY_VALUES) {
        pen->x = MAX(MIN(pen->x + painting->has_numbers, pen->row.width - VALUES_WIDTH), 1);
        probed_line_draw(self->view.browser, probed_line(self, entry->line), entry->cost.index,
                         pen);
        return;
    }
    if (painting->has_numbers)
        draw_probe_mark(painting, entry);
    entry_paint_gutter(&pane->painter, entry);

    struct pen body = pen_column(pen, pen_room(pen));
    body.x = -pane->scroll;
    pane->painter.room = body.row.width + pane->scroll;
    painting->pen = &body;
    pane->painter.put = put;
    entry_paint_body(&pane->painter, entry);
    if (body.x > body.row.width) {
        body.x = body.row.width - 1;
        pen_text(&body, SET_DIM, "…");
    }
}

static double heat_of_rows(const struct annotate_pane *pane, const struct costs *costs,
                           size_t first, size_t end)
{
    enum entry_kind counted = pane->painter.in_address_order ? ENTRY_INSTRUCTION : ENTRY_LINE;
    double heat = 0;
    for (size_t row = first; row < end; row++)
        if (pane->entries.items[row].kind == counted)
            heat += costs_heat(costs, costs_at(costs, pane->entries.items[row].cost));
    return heat;
}

/* The whole pane in one column: where the heat is, against the hottest part, and which part is on
 * screen. */
static void draw_strip(const struct painting *painting, struct canvas strip)
{
    const struct annotate_pane *pane = painting->pane;
    const struct costs *costs = main_costs(painting->self);
    size_t count = pane->entries.count, height = (size_t)strip.height;
    AUTO_FREE double *heats = xcalloc(height, sizeof *heats);
    double most = 0;
    for (size_t y = 0; y < height; y++) {
        heats[y] = heat_of_rows(pane, costs, y * count / height, (y + 1) * count / height);
        most = MAX(most, heats[y]);
    }
    for (size_t y = 0; y < height; y++) {
        bool is_seen = (y + 1) * count / height > pane->list.first &&
                       y * count / height < pane->list.first + height;
        struct pen pen = canvas_pen(strip, (int)y);
        pen_text(&pen, SET_DIM, is_seen ? "│" : " ");
        pen_bar(&pen, SET_BAR, 1, most > 0 ? heats[y] / most : 0);
    }
}

static void draw_columns(const struct painting *painting, struct canvas canvas)
{
    const struct annotate_view *self = painting->self;
    struct pen pen = canvas_pen(canvas_fill(canvas, SET_COLUMNS), 0);
    if (painting->has_figures) {
        pen_right(&pen, SET_COLUMNS, WEIGHT_WIDTH, "Self");
        pen.x += 1 + painting->bar_width;
        pen_right(&pen, SET_COLUMNS, WEIGHT_WIDTH, "Total");
        for (size_t i = 1; i <= painting->other_events; i++) {
            pen.x++;
            pen_right(&pen, SET_COLUMNS, EVENT_WIDTH - 1, self->annotation.events[i].name);
        }
    }
    if (painting->has_numbers || is_side_by_side(self))
        pen_right(&pen, SET_COLUMNS, 1 + painting->pane->painter.number_width, "Line");
    if (painting->pane->scroll)
        pen_printf(&pen, SET_COLUMNS, "   ← %d columns", painting->pane->scroll);
}

static void draw_pane(struct annotate_view *self, struct annotate_pane *pane, struct canvas canvas,
                      int left)
{
    size_t events = self->annotation.event_count;
    const struct listing_entry *cursor = &pane->entries.items[pane->list.cursor];
    bool is_beside = is_side_by_side(self) && pane == &self->code;
    struct painting painting = {
        .self = self,
        .pane = pane,
        .bar_width = canvas.width < NARROW_PANE || is_side_by_side(self) || events > 1
                         ? NARROW_BAR_WIDTH
                         : BAR_WIDTH,
        .has_figures = events > 0,
        .has_numbers = self->mode != MODE_ASSEMBLY && !is_beside,
        .other_events = events ? MIN(events - 1, (size_t)canvas.width / 3 / EVENT_WIDTH) : 0,
        .linked_origin =
            is_beside ? self->source.entries.items[self->source.list.cursor].origin : NO_INDEX,
    };
    const struct listing_instruction *instruction =
        cursor->kind == ENTRY_INSTRUCTION ? &self->listing->instructions.items[cursor->instruction]
                                          : NULL;
    bool is_long = instruction && instruction->jump != NO_INDEX && !instruction->has_arrow;
    pane->painter.long_jump = is_long ? cursor->instruction : NO_INDEX;
    pane->painter.sink = &painting;
    pane->left = left;
    pane->list.hides_cursor = pane != focused_pane(self);

    draw_columns(&painting, canvas_take_top(&canvas, 1));
    int strip = pane->entries.count > 2 * (size_t)canvas.height ? 2 : 0;
    list_draw(&pane->list, canvas_part(canvas, 0, 0, canvas.width - strip, canvas.height), draw_row,
              &painting);
    if (strip)
        draw_strip(&painting, canvas_part(canvas, canvas.width - strip, 0, strip, canvas.height));
    pane->painter.sink = NULL;
}

static void describe_function(struct buf *out, const struct annotate_view *self, bool has_room)
{
    const struct listing *listing = self->listing;
    size_t named = has_room ? MIN(listing->hosts.count, HOSTS_NAMED) : 0;
    for (size_t i = 0; i < named; i++)
        buf_printf(out, "%s%s", i ? ", " : " (inlined in ", listing->hosts.items[i]->name);
    if (listing->hosts.count)
        buf_puts(out, !named ? " (inlined)" : named < listing->hosts.count ? ", …)" : ")");
    buf_printf(out, "  %s",
               listing->files.count ? path_base_name(listing->files.items[0].source->name)
                                    : listing->function->object->name);
}

static void describe_share(struct buf *out, const struct costs *costs)
{
    if (costs->overall.period > 0)
        buf_printf(out, "  %.1f%% of all%s",
                   100 * costs->whole.total.period / costs->overall.period,
                   costs->without_calls ? ", without calls" : "");
}

static void draw_title(const struct annotate_view *self, struct canvas canvas)
{
    static const char *const modes[] = {"source", "source + asm", "assembly"};
    const char *name = self->listing->function->name, *mode = modes[self->mode];
    int room = canvas.width - (int)strlen(mode) - 4;
    AUTO_FREE struct buf rest = {0}, share = {0};
    describe_share(&share, main_costs(self));
    if ((int)share.length > room / 2) /* a figure is shown whole or not at all */
        buf_truncate(&share, 0);
    int words = room - (int)share.length;
    describe_function(&rest, self, true);
    if ((int)(text_width(name) + text_width(buf_text(&rest))) > words) {
        buf_truncate(&rest, 0);
        describe_function(&rest, self, false);
    }
    int name_width =
        MIN((int)text_width(name), MAX(words - (int)text_width(buf_text(&rest)), room / 2));
    struct pen pen = canvas_pen(canvas_fill(canvas, SET_ROOT), 0);
    pen.x = 1;
    struct pen left = pen_column(&pen, room);
    pen_name(&left, SET_ROOT, name_width, name, NULL);
    pen_fitted(&left, SET_ROOT, pen_room(&left) - (int)share.length, buf_text(&rest), NULL);
    pen_text(&left, SET_ROOT, buf_text(&share));
    pen.x += 2;
    pen_text(&pen, SET_ROOT, mode);
}

static void add_crumbs(struct buf *out, const struct listing *listing, uint32_t origin)
{
    const struct listing_origin *at = &listing->origins.items[origin];
    if (at->parent != NO_INDEX) {
        add_crumbs(out, listing, at->parent);
        buf_printf(out, ":%u > ", listing_origin_line(listing, at->parent).number);
    }
    shorten_name(out, at->function->name, NAME_WIDTH, "…");
}

/* The end of a long trail matters most. */
static void draw_breadcrumb(const struct annotate_view *self, struct canvas canvas)
{
    const struct listing *listing = self->listing;
    const struct source_file *source =
        listing_source(listing, listing_origin_line(listing, self->scope));
    AUTO_FREE struct buf trail = {0};
    add_crumbs(&trail, listing, self->scope);
    if (source)
        buf_printf(&trail, "  %s", path_base_name(source->name));
    struct pen pen = canvas_pen(canvas, 0);
    pen.x = MIN(1, canvas.width - 1 - (int)text_width(buf_text(&trail)));
    pen_text(&pen, SET_INLINED, buf_text(&trail));
}

/* A warning about the numbers is never cut off. */
static void draw_caveat(const struct note *note, struct canvas *canvas)
{
    AUTO_FREE char *text = xasprintf("%s; %s", note->cause, note->advice);
    struct canvas rows = canvas_take_top(canvas, paragraph_height(text, canvas->width - 2));
    canvas_paragraph(canvas_part(rows, 1, 0, rows.width - 2, rows.height), SET_WARNING, text);
}

/* What is wrong with the file under the cursor comes before the other notes. */
static void draw_warning(struct annotate_view *self, const note_vec *notes, struct canvas canvas)
{
    const struct keymap *keymap = &self->view.browser->keymap;
    const struct source_file *source = listing_source(self->listing, cursor_entry(self)->line);
    const struct note *note = &notes->items[0];
    const char *problem = source ? source->problem : NULL;
    bool is_of_source = problem || text_starts_with(note->problem, "source-");
    char *cure =
        xasprintf("  %s %s", keymap_key_name(keymap, is_of_source ? ACT_LOCATE : ACT_EXPLAIN),
                  is_of_source ? "locates it" : "says more");
    AUTO_FREE char *text = xasprintf("%s%s%s", problem ? problem : note->cause,
                                     is_of_source ? "" : "; ", is_of_source ? "" : note->advice);
    int room = canvas.width - 1 - (int)text_width(cure);
    /* A path's folders are the first to go. */
    const char *shown = text;
    while (is_of_source && (int)text_width(shown) + 1 > room && strchr(shown + 1, '/'))
        shown = strchr(shown + 1, '/');
    struct pen pen = canvas_pen(canvas, 0);
    pen.x = 1;
    pen_text(&pen, SET_WARNING, shown == text ? "" : "…");
    pen_fitted(&pen, SET_WARNING, room - (shown != text), shown, NULL);
    pen_text(&pen, SET_DIM, cure);
    free(cure);
}

static void draw_heading(struct annotate_view *self, struct canvas *canvas)
{
    draw_title(self, canvas_take_top(canvas, 1));
    if (self->annotation.scope) {
        struct pen pen = canvas_pen(canvas_take_top(canvas, 1), 0);
        pen_printf(&pen, SET_FILTER, " only %s ", self->annotation.scope);
    }
    AUTO_FREE note_vec notes = {0};
    annotation_notes(&self->annotation, &notes);
    if (notes.count && !note_is_of_source(notes.items))
        draw_caveat(notes.items, canvas);
    else if (notes.count)
        draw_warning(self, &notes, canvas_take_top(canvas, 1));
    if (self->source.entries.count && self->listing->origins.items[self->scope].parent != NO_INDEX)
        draw_breadcrumb(self, canvas_take_top(canvas, 1));
}

static int source_pane_width(const struct annotate_view *self, int width)
{
    const struct listing *listing = self->listing;
    const struct source_file *source =
        listing_source(listing, listing_origin_line(listing, self->scope));
    bool has_text = source && source->state != SOURCE_MISSING;
    vec_each (rows, &self->value_rows)
        has_text |= *rows > 0;
    int source_need = MARGINS + self->source.painter.number_width + self->source.wanted_width;
    int code_need = MARGINS + self->code.painter.number_width + self->code.wanted_width;
    /* Each pane has its half, and gives what it does not need of that to the other. */
    int spare = width - code_need;
    return has_text ? MAX(MIN(source_need, spare), MIN(width / 2, MAX(source_need, spare)))
                    : NUMBERS_PANE;
}

void annotate_draw(struct view *view, struct canvas canvas)
{
    struct annotate_view *self = (struct annotate_view *)view;
    bool is_wide = canvas.width >= SIDE_BY_SIDE_WIDTH;
    annotate_restyle(self);
    if (!self->listing) {
        self->is_wide = is_wide;
        canvas_notice(canvas, self->failure ? SET_WARNING : SET_DIM,
                      self->failure ? self->failure : "Reading the code and its debug data…");
        return;
    }
    if (is_wide != self->is_wide) {
        struct pane_position position = cursor_position(self);
        bool is_usual = self->mode == annotate_usual_mode(self) && !position.on_instruction;
        self->is_wide = is_wide;
        self->mode = is_usual ? annotate_usual_mode(self) : self->mode;
        self->code_has_focus = position.on_instruction;
        panes_show(self, position);
    }
    draw_heading(self, &canvas);
    self->source.list.page = self->code.list.page = MAX(canvas.height - 1, 0);
    annotate_place_cursor(self);
    panes_update_values(self);
    if (!is_side_by_side(self)) {
        draw_pane(self, focused_pane(self), canvas, 0);
        return;
    }
    int split = source_pane_width(self, canvas.width);
    draw_pane(self, &self->source, canvas_part(canvas, 0, 0, split, canvas.height), 0);
    draw_pane(self, &self->code, canvas_part(canvas, split, 0, canvas.width - split, canvas.height),
              split);
}
