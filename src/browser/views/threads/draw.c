/* Drawing the Threads view: its columns, and a lane for each row. */
#include <math.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"
#include "browser/query/query.h"
#include "browser/views/threads/state.h"
#include "browser/widgets/figures.h"

#define SHORTEST_AXIS (5 * NS_PER_SECOND)

enum {
    GAP = 2,
    RUN_WIDTH = 5,
    READY_WIDTH = 6,
    NAME_MIN = 14,
    FUNCTION_MIN = 4,
    NAME_WIDTH_MAX = 56,
    PLACE_WIDTH_MAX = 48,
    ROOMY_WIDTH = 100,
    ROOM_FOR_PLACE = 36,
    NOTE_ROWS_MAX = 3,
    ROWS_FOR_DETAILS = 12,
};

struct thread_layout {
    const struct threads *threads;
    bool has_work, has_running, has_states;
    int id, name, place, lane;
};

static bool is_deadlocked(const struct threads *threads, const struct thread_row *row)
{
    const struct listed_thread *first = thread_row_first(threads, row);
    for (size_t i = 0; i < row->set.count; i++)
        vec_each (cycle, &threads->deadlocks)
            if (pids_contain(cycle, first[i].tid))
                return true;
    return false;
}

static bool has_ended(const struct threads *threads, const struct thread_row *row)
{
    const struct listed_thread *first = thread_row_first(threads, row);
    for (size_t i = 0; i < row->set.count; i++)
        if (!first[i].has_ended)
            return false;
    return true;
}

/* A place in words. In a narrow column the count goes first, and then the function is cut. */
struct place_text {
    const char *state, *function;
    enum colour_set set;
    char line[16], count[24], holder[24];
};

static struct place_text describe_place(const struct threads *threads, const struct thread_row *row,
                                        const struct whereabouts *place)
{
    struct place_text text = {.state = "", .function = "", .set = SET_DIM};
    bool is_latest = threads->table.query.wants_latest;
    if (place->state == STATE_UNKNOWN) {
        text.state = is_latest && has_ended(threads, row) ? "ended" : "";
        return text;
    }
    if (is_latest || thread_sums_elapsed(&row->sums) > 0)
        text.state = state_name(place->state);
    text.set = SET_STATE_RUNNING + place->state;
    if (place->state == STATE_LOCK && is_deadlocked(threads, row)) {
        text.state = "deadlock";
        text.set = SET_ERROR;
    }
    if (place->frame)
        text.function = place->frame->function->name;
    if (place->frame && place->frame->line && state_is_wait(place->state))
        snprintf(text.line, sizeof text.line, ":%u", place->frame->line);
    if (is_latest && place->weight >= 1.5)
        snprintf(text.count, sizeof text.count, " ×%.0f", place->weight);
    if (place->holder)
        snprintf(text.holder, sizeof text.holder, " ←%d", place->holder);
    return text;
}

static int place_width(const struct place_text *text)
{
    return (int)(strlen(text->state) + !!*text->state + text_width(text->function) +
                 strlen(text->line) + text_width(text->count) + text_width(text->holder));
}

static void draw_place(struct pen pen, struct place_text text)
{
    if (place_width(&text) > pen_room(&pen))
        *text.count = 0;
    int room = (int)text_width(text.function) + pen_room(&pen) - place_width(&text);
    pen_printf(&pen, text.set, "%s%s", text.state, *text.state ? " " : "");
    if (room >= MIN(FUNCTION_MIN, (int)text_width(text.function))) {
        pen_name(&pen, SET_NORMAL, room, text.function, NULL);
        pen_printf(&pen, SET_DIM, "%s%s", text.line, text.count);
    }
    if ((int)text_width(text.holder) <= pen_room(&pen))
        pen_text(&pen, SET_DIM, text.holder);
}

static struct figure count_of(const struct thread_row *row)
{
    struct figure figure = {""};
    if (thread_row_is_pool(row))
        snprintf(figure.text, sizeof figure.text, " ×%zu", row->members);
    return figure;
}

/* The threads of a lone process need no telling from another's. */
static int indent_of(const struct threads *threads, const struct thread_row *row)
{
    return GAP * (row->depth - (row->depth && threads->processes == 1));
}

static void draw_name(struct pen pen, const struct threads *threads, const struct thread_row *row)
{
    const char *search = threads->view.search;
    struct figure count = count_of(row);
    pen.x += indent_of(threads, row);
    pen_text(&pen, SET_DIM, row->is_unfolded ? "- " : row->can_unfold ? "+ " : "  ");
    int room = pen_room(&pen) - (int)text_width(count.text);
    if (row->level <= LEVEL_PROCESS)
        pen_command_line(&pen, SET_NORMAL, room, row->name, search);
    else
        pen_fitted(&pen, SET_NORMAL, room, row->name, search);
    pen_text(&pen, SET_NORMAL, count.text);
}

/* A cell shows the state that has most of it; for running, that is a bar as high as its share. */
static void draw_lane(struct pen *pen, const struct threads *threads,
                      const struct thread_sums *cells, int width)
{
    double top = 0;
    for (int x = 0; x < width; x++)
        top = MAX(top, cells[x].work.period);
    bool had_states = false;
    for (const struct thread_sums *cell = cells; cell < cells + width; cell++) {
        enum thread_state most = thread_sums_heaviest(cell);
        struct thread_shares shares = thread_table_shares(&threads->table, cell);
        double running = shares.running, untold = shares.whole - thread_sums_elapsed(cell);
        if (most != STATE_RUNNING && cell->states[most] >= untold)
            pen_printf(pen, SET_STATE_RUNNING + most, "%c", state_letter(most));
        else if (running > 0 && (cell->states[most] > 0 || !had_states))
            pen_sparkline(pen, SET_STATE_RUNNING, &running, 1, 1);
        else if (!had_states && cell->work.period > 0)
            pen_sparkline(pen, SET_STATE_RUNNING, &cell->work.period, 1, top);
        else
            pen_text(pen, SET_DIM, cell->lived > 0 ? "·" : " ");
        had_states |= cell->states[most] > 0;
    }
}

static void draw_share(struct pen *pen, int width, double share)
{
    pen_right(pen, share < 0.005 ? SET_DIM : SET_NORMAL, width, thread_percent(share).text);
}

static void draw_row(void *owner, size_t index, struct pen *pen)
{
    const struct thread_layout *layout = owner;
    const struct threads *threads = layout->threads;
    const struct thread_row *row = &threads->rows.items[index];
    size_t on_page = index - threads->page.first;
    if (layout->has_work) {
        const struct browser *browser = threads->view.browser;
        struct selection of_work = {.profile = threads->table.profile,
                                    .event = threads->table.query.work == NO_EVENT
                                                 ? threads->table.query.elapsed
                                                 : threads->table.query.work};
        double share = row->sums.work.period > 0 ? row->sums.work.period / threads->work : 0;
        pen_right(pen, theme_set_for_share(share), WEIGHT_WIDTH,
                  share > 0 ? figure_of_weight(browser, &of_work, row->sums.work, share).text : "");
    }
    if (layout->has_running)
        draw_share(pen, RUN_WIDTH, row->shares.running);
    if (layout->has_states) {
        draw_share(pen, READY_WIDTH, row->shares.ready);
        draw_share(pen, RUN_WIDTH, row->shares.waiting);
    }
    pen->x++;
    if (!thread_row_is_pool(row))
        pen_printf(pen, SET_DIM, "%*d", layout->id, row->id);
    pen->x += 1 + (thread_row_is_pool(row) ? layout->id : 0);
    /* An unfolded row leaves the places to its members, and so has their room. */
    draw_name(pen_column(pen, layout->name + (row->is_unfolded ? 1 + layout->place : 0)), threads,
              row);
    if (!row->is_unfolded) {
        pen->x++;
        draw_place(pen_column(pen, layout->place),
                   describe_place(threads, row, &threads->page.places.items[on_page]));
    }
    pen->x++;
    draw_lane(pen, threads, threads->page.lanes.items + on_page * (size_t)layout->lane,
              layout->lane);
}

/* A live axis grows by doubling and moves by whole cells, so that the lanes keep still. */
static struct time_range axis_of(const struct threads *threads, int columns)
{
    const struct browser *browser = threads->view.browser;
    struct time_range range = threads->table.query.range;
    if (!range.end || zoom_find(browser, ZOOM_TIME) ||
        !(query_is_live(browser) || browser->is_frozen))
        return range;
    uint64_t length = SHORTEST_AXIS, origin = threads->table.profile->span.start;
    while (length < range.end - range.start)
        length *= 2;
    uint64_t step = length / (uint64_t)columns;
    uint64_t start = origin + roundup(range.start - MIN(origin, range.start), step);
    return (struct time_range){start, start + length};
}

static size_t visible_rows(const struct threads *threads)
{
    return MIN((size_t)threads->list.page, threads->rows.count - threads->list.first);
}

static void find_places(struct threads *threads)
{
    struct thread_page *page = &threads->page;
    if (page->first == threads->list.first && page->places.count == visible_rows(threads))
        return;
    page->first = threads->list.first;
    page->lane_width = 0;
    vec_resize(&page->places, visible_rows(threads));
    for (size_t i = 0; i < page->places.count; i++) {
        const struct thread_row *row = &threads->rows.items[page->first + i];
        page->places.items[i] = thread_table_place(&threads->table, row->set);
        struct place_text text = describe_place(threads, row, &page->places.items[i]);
        size_t name = row->is_unfolded ? 0
                                       : (size_t)(GAP + indent_of(threads, row)) +
                                             text_width(row->name) + text_width(count_of(row).text);
        threads->name_width = MAX(threads->name_width, (int)MIN(name + 1, NAME_WIDTH_MAX));
        threads->place_width =
            MAX(threads->place_width, MIN(place_width(&text) + 1, PLACE_WIDTH_MAX));
    }
}

static void find_lanes(struct threads *threads, int width)
{
    struct thread_page *page = &threads->page;
    size_t count = page->places.count;
    if (page->lane_width == width || !count)
        return;
    AUTO_FREE struct thread_set *sets = xcalloc(count, sizeof *sets);
    for (size_t i = 0; i < count; i++)
        sets[i] = threads->rows.items[page->first + i].set;
    page->lane_width = width;
    page->axis = axis_of(threads, width);
    vec_resize(&page->lanes, count * (size_t)width);
    thread_table_lanes(&threads->table, sets, count, page->axis, page->lanes.items, (size_t)width);
}

static struct thread_layout lay_out(const struct threads *threads, int width)
{
    struct thread_layout layout = {threads, .has_states = threads->table.states_since, .id = 2,
                                   .name = MAX(threads->name_width, NAME_MIN),
                                   .place = MAX(threads->place_width, (int)strlen("Mostly"))};
    layout.has_work = !layout.has_states || threads->processes > 1 || width >= ROOMY_WIDTH;
    vec_each (row, &threads->rows) {
        layout.has_running |= row->shares.running >= 0;
        layout.id = MAX(layout.id, (int)log10(MAX(row->id, 1)) + 1);
    }
    int room = width - layout.has_work * WEIGHT_WIDTH - layout.has_running * RUN_WIDTH -
               layout.has_states * (READY_WIDTH + RUN_WIDTH) - layout.id - 5;
    /* Among many processes, their command lines say most. */
    bool is_mixed = threads->processes > 1;
    int lane = room * (is_mixed ? 25 : 30) / 100;
    layout.place = room < ROOM_FOR_PLACE ? 0 : layout.place;
    while (layout.name + layout.place > MAX(room - lane, 0))
        --*(layout.place > layout.name * (is_mixed ? 0.6 : 1.4) ? &layout.place : &layout.name);
    layout.lane = MAX(room - layout.name - layout.place, 1);
    return layout;
}

static void draw_heading(struct pen *pen, int width, const char *text, enum thread_order order)
{
    int from = pen->x;
    pen_printf(pen, SET_COLUMNS, "%*s", width, text);
    pen_mark_heading(pen, from, order);
}

static struct figure seconds_at(const struct threads *threads, uint64_t time)
{
    struct figure figure;
    uint64_t origin = threads->table.profile->span.start,
             length = threads->page.axis.end - threads->page.axis.start;
    int digits = time <= origin || length >= SHORTEST_AXIS ? 0
                 : length >= NS_PER_SECOND / 10            ? 2
                                                           : 4;
    snprintf(figure.text, sizeof figure.text, "%.*f s", digits,
             (double)(time - MIN(origin, time)) / NS_PER_SECOND);
    return figure;
}

static void draw_headings(const struct thread_layout *layout, struct canvas row)
{
    const struct threads *threads = layout->threads;
    struct pen pen = canvas_pen(canvas_fill(row, SET_COLUMNS), 0);
    if (layout->has_work)
        draw_heading(&pen, WEIGHT_WIDTH, "Work", BY_WORK);
    if (layout->has_running)
        draw_heading(&pen, RUN_WIDTH, "Run", BY_RUNNING);
    if (layout->has_states) {
        draw_heading(&pen, READY_WIDTH, "Ready", BY_READY);
        draw_heading(&pen, RUN_WIDTH, "Wait", BY_WAITING);
    }
    draw_heading(&pen, layout->id + 1, "ID", BY_START);
    pen.x += 1 + GAP;
    draw_heading(&pen, GAP - layout->name - 1, threads->plural ? "Thread" : "Process", BY_NAME);
    pen_left(&pen, SET_COLUMNS, layout->place,
             threads->table.query.wants_latest ? "Now" : "Mostly");
    pen.x++;
    if (threads->page.axis.end - threads->page.axis.start <= 1)
        return;
    struct figure first = seconds_at(threads, threads->page.axis.start),
                  last = seconds_at(threads, threads->page.axis.end);
    int room = layout->lane - (int)strlen(first.text);
    pen_text(&pen, SET_COLUMNS, first.text);
    if (room > (int)strlen(last.text))
        pen_right(&pen, SET_COLUMNS, room, last.text);
}

static void draw_note(struct canvas *canvas, bool on_top, enum colour_set set, const char *text)
{
    int rows =
        MIN(paragraph_height(text, canvas->width - 2), MIN(NOTE_ROWS_MAX, canvas->height / 3));
    struct canvas area = on_top ? canvas_take_top(canvas, rows) : canvas_take_bottom(canvas, rows);
    canvas_paragraph(canvas_part(area, 1, 0, area.width - 2, rows), set, text);
}

static void draw_deadlocks(const struct threads *threads, struct canvas *canvas)
{
    AUTO_FREE struct buf text = {0};
    if (!threads->deadlocks.count)
        return;
    if (threads->deadlocks.count > 1)
        buf_printf(&text, "%zu deadlocks. In the first, ", threads->deadlocks.count);
    else
        buf_puts(&text, "Deadlock: ");
    deadlock_describe(&text, threads->deadlocks.items);
    draw_note(canvas, true, SET_ERROR, text.data);
}

/* What the figures leave out. */
static void draw_limits(const struct threads *threads, struct canvas *canvas)
{
    const struct browser *browser = threads->view.browser;
    const struct thread_table *table = &threads->table;
    AUTO_FREE struct buf text = {0};
    if (threads->lack)
        buf_printf(&text, "Waits are not shown: %s. ", threads->lack->message);
    else if (table->query.work != NO_EVENT &&
             table->states_since > table->query.range.start + 2 * TICK_NS)
        buf_printf(&text, "Run, Ready and Wait count from %.1f s, when waits were first taken. ",
                   (double)(table->states_since - table->profile->span.start) / NS_PER_SECOND);
    if (vec_any(zoom, &browser->query->zooms, zoom->kind != ZOOM_TIME))
        buf_puts(&text, "No filter but time applies here.");
    if (text.length)
        draw_note(canvas, false, SET_DIM, text.data);
}

static const char *explain_emptiness(const struct threads *threads)
{
    const struct browser *browser = threads->view.browser;
    if (browser->options->baseline)
        return "The threads of two recordings do not correspond. Open each with hotline report.";
    if (!threads->is_counted ||
        (!browser->session->has_ended && !browser->session->profile->span.end))
        return "Counting…";
    if (*threads->view.search)
        return "No thread matches.";
    return browser->session->profile->span.end ? "No thread is known in this time."
                                               : "This profile does not tell threads apart.";
}

void threads_draw(struct view *view, struct canvas canvas)
{
    struct threads *threads = (struct threads *)view;
    if (!threads->rows.count) {
        canvas_notice(canvas, SET_DIM, explain_emptiness(threads));
        return;
    }
    bool has_details = canvas.height >= ROWS_FOR_DETAILS;
    draw_deadlocks(threads, &canvas);
    if (has_details) {
        struct canvas details = canvas_take_bottom(&canvas, THREAD_DETAIL_ROWS + 1);
        struct pen rule = canvas_pen(canvas_take_top(&details, 1), 0);
        pen_repeat(&rule, SET_DIM, "─", details.width);
        thread_details_draw(threads, &threads->rows.items[threads->list.cursor], details);
    }
    draw_limits(threads, &canvas);
    struct canvas headings = canvas_take_top(&canvas, 1);
    list_place(&threads->list, canvas);
    find_places(threads);
    struct thread_layout layout = lay_out(threads, canvas.width);
    find_lanes(threads, layout.lane);
    draw_headings(&layout, headings);
    list_draw(&threads->list, canvas, draw_row, &layout);
}
