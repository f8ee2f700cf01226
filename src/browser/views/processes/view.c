/* The list of the processes that this user may watch. */
#include <stdio.h>

#include "base/clock.h"
#include "base/map.h"
#include "browser/views/processes/rows.h"
#include "browser/views/views.h"
#include "browser/widgets/attaching.h"
#include "browser/widgets/list.h"
#include "capture/clocks.h"
#include "capture/refusal.h"

#define INTERVAL NS_PER_SECOND
#define SECOND_INTERVAL (300 * NS_PER_MS) /* the first figures of CPU are of a mere moment */

enum { REST_PER_WORK = 100, NUMBER_WIDTH = 8, DEBUG_WIDTH = 7, INDENT_MAX = 12 };
enum debug_data { DEBUG_ASKED, DEBUG_ABSENT, DEBUG_PRESENT };

struct processes_view {
    struct attaching_view attaching;
    struct process_table table;
    process_row_vec rows;
    struct list list;
    pid_t held; /* under the cursor, once that has been moved */
    enum process_order order;
    bool is_flat;
    uint64_t next_update;   /* UINT64_MAX during one */
    struct index_map debug; /* by identity_of() */
    char *obstacle;         /* to attaching at all, or NULL */
};

struct table_job {
    struct process_table table;
    uint64_t work;
    struct error *obstacle;
};

struct debug_job {
    struct symbol_options options;
    VEC(struct debug_question {
        pid_t pid;
        uint64_t identity;
        const char *path;
        bool has_it;
    }) questions;
};

/* The command stands in for the program, which an exec changes. */
static uint64_t identity_of(const struct listed_process *process)
{
    return hash_mix(hash_mix(process->pid, process->started),
                    hash_bytes(process->command, strcspn(process->command, " ")));
}

/* Until the user moves it, the cursor is on the process that would lead a flat list by CPU. */
static void relist(struct processes_view *self)
{
    process_rows_make(&self->table, self->order, !self->is_flat, self->attaching.view.search,
                      &self->rows);
    const struct process_row *best = NULL;
    vec_each (row, &self->rows) {
        bool is_busier = self->order == BY_CPU &&
                         row->process->cpus_busy > (best ? best->process->cpus_busy : 0) + 0.01;
        if (self->list.has_moved ? row->process->pid == self->held : !best || is_busier)
            best = row;
    }
    if (best)
        list_follow(&self->list, best - self->rows.items);
    list_set_count(&self->list, self->rows.count);
}

static void update_table(void *argument)
{
    struct table_job *job = argument;
    uint64_t began = clock_thread_time();
    bool is_second = job->table.updates == 2;
    process_table_update(&job->table);
    job->work = clock_thread_time() - began;
    job->obstacle = is_second ? attaching_check() : NULL;
}

static void take_table(struct view *view, void *argument)
{
    struct processes_view *self = (struct processes_view *)view;
    struct table_job *job = argument;
    if (self) {
        struct process_table old = self->table;
        self->table = job->table;
        job->table = old;
        self->next_update = clock_now() + (old.read_at ? MAX(INTERVAL, REST_PER_WORK * job->work)
                                                       : SECOND_INTERVAL);
        self->obstacle = job->obstacle ? error_text(job->obstacle) : self->obstacle;
        view->keys_wait_until = 0;
        relist(self);
    }
    process_table_free(&job->table);
    error_free(job->obstacle);
    free(job);
}

static void pump(struct view *view)
{
    struct processes_view *self = (struct processes_view *)view;
    if (clock_now() < self->next_update)
        return;
    self->next_update = UINT64_MAX;
    view_submit(view, update_table, take_table,
                NEW(struct table_job, .table = process_table_copy(&self->table)));
}

static void look_for_debug_data(void *argument)
{
    struct debug_job *job = argument;
    vec_each (question, &job->questions) {
        question->path = procfs_executable(question->pid);
        const struct debug_question *same = job->questions.items;
        while (same->path != question->path)
            same++;
        question->has_it =
            same < question
                ? same->has_it
                : question->path && program_has_debug_data(question->path, &job->options);
    }
}

static void take_debug_data(struct view *view, void *argument)
{
    struct debug_job *job = argument;
    vec_each (question, &job->questions)
        if (view && question->path)
            *index_map_insert(&((struct processes_view *)view)->debug, question->identity, NULL) =
                question->has_it ? DEBUG_PRESENT : DEBUG_ABSENT;
    vec_free(&job->questions);
    free(job);
}

static void ask_about_visible(struct processes_view *self)
{
    struct view *view = &self->attaching.view;
    struct debug_job job = {.options = view->browser->session->options.symbols};
    for (size_t i = self->list.first; i < MIN(self->list.first + self->list.page, self->rows.count);
         i++) {
        const struct listed_process *process = self->rows.items[i].process;
        bool is_new;
        index_map_insert(&self->debug, identity_of(process), &is_new);
        if (is_new)
            vec_push(&job.questions, {.pid = process->pid, .identity = identity_of(process)});
    }
    if (job.questions.count)
        view_submit(view, look_for_debug_data, take_debug_data,
                    NEW(struct debug_job, job.options, job.questions));
}

static void draw_row(void *owner, size_t index, struct pen *pen)
{
    const struct processes_view *self = owner;
    const struct process_row *row = &self->rows.items[index];
    const struct listed_process *process = row->process;
    const char *search = self->attaching.view.search;
    uint32_t debug = *index_map_find(&self->debug, identity_of(process));
    char pid[16];
    snprintf(pid, sizeof pid, "%*d", NUMBER_WIDTH, process->pid);
    pen_matched(pen, SET_NORMAL, pid, search);
    pen_printf(pen, process->cpus_busy < 0.005 ? SET_DIM : theme_set_for_share(process->cpus_busy),
               "%*.0f%%", NUMBER_WIDTH - 3, 100 * process->cpus_busy);
    pen_right(pen, SET_NORMAL, NUMBER_WIDTH + 1,
              figure_of_amount((double)process->resident, UNIT_BYTES, AMOUNT_FULL).text);
    pen->x += 2;
    pen_left(pen, debug == DEBUG_PRESENT ? SET_BETTER : SET_DIM, DEBUG_WIDTH,
             debug == DEBUG_PRESENT  ? "yes"
             : debug == DEBUG_ABSENT ? "no"
                                     : "");
    for (uint32_t level = row->depth - MIN(row->depth, INDENT_MAX); level < row->depth; level++) {
        bool continues = row->continues >> level & 1;
        pen_text(pen, SET_DIM,
                 level + 1 < row->depth ? (continues ? "│ " : "  ")
                 : continues            ? "├ "
                                        : "└ ");
    }
    /* Its folder gives way to its arguments. */
    const char *command = process->command, *slash = memrchr(command, '/', strcspn(command, " "));
    if (slash && *command == '/' && (int)text_width(command) > pen_room(pen))
        command = slash + 1;
    pen_fitted(pen, SET_NORMAL, pen_room(pen), command, search);
}

static void draw_heading(const struct processes_view *self, struct pen *pen, int width,
                         const char *text, enum process_order order)
{
    int from = pen->x;
    pen_printf(pen, SET_COLUMNS, "%*s%s", width - (width && self->order == order), text,
               self->order != order ? ""
               : order < BY_PID     ? "▼"
                                    : "▲");
    pen_mark_heading(pen, from, order);
}

static void draw(struct view *view, struct canvas canvas)
{
    struct processes_view *self = (struct processes_view *)view;
    if (self->obstacle) {
        struct canvas area =
            canvas_take_bottom(&canvas, paragraph_height(self->obstacle, canvas.width - 2));
        canvas_paragraph(canvas_part(area, 1, 0, area.width - 2, area.height), SET_WARNING,
                         self->obstacle);
    }
    struct pen pen = canvas_pen(canvas_take_top(&canvas, 1), 0);
    draw_heading(self, &pen, NUMBER_WIDTH, "PID", BY_PID);
    draw_heading(self, &pen, NUMBER_WIDTH - 2, "CPU", BY_CPU);
    draw_heading(self, &pen, NUMBER_WIDTH + 1, "Memory", BY_MEMORY);
    pen_printf(&pen, SET_COLUMNS, "  %-*s", DEBUG_WIDTH, "Debug");
    draw_heading(self, &pen, 0, "Command", BY_COMMAND);
    list_place(&self->list, canvas);
    ask_about_visible(self);
    list_draw(&self->list, canvas, draw_row, self);
    if (self->table.read_at && !self->rows.count)
        canvas_notice(
            canvas, SET_DIM,
            *view->search
                ? "No process matches."
                : "None of your processes is running. To start one, run: hotline -- COMMAND");
}

static bool hold(struct processes_view *self)
{
    self->list.has_moved = self->rows.count;
    self->held = self->rows.count ? self->rows.items[self->list.cursor].process->pid : 0;
    return true;
}

static void sort(struct view *view, int column)
{
    struct processes_view *self = (struct processes_view *)view;
    self->order = column;
    self->list = (struct list){0};
    relist(self);
}

static bool act(struct view *view, enum action action)
{
    struct processes_view *self = (struct processes_view *)view;
    switch (action) {
    case ACT_SELECT:
        if (hold(self) && self->held)
            attach_to_process(&self->attaching, self->held);
        return true;
    case ACT_PROCESS_TREE:
        self->is_flat = !self->is_flat;
        relist(self);
        return true;
    case ACT_ORDER:
        sort(view, (self->order + 1) % (BY_COMMAND + 1));
        return true;
    case ACT_SEARCH:
        sort(view, self->order);
        return true;
    case ACT_PROCESSES:
        return true;
    default:
        return list_act(&self->list, action) && hold(self);
    }
}

static bool click(struct view *view, struct mouse mouse)
{
    struct processes_view *self = (struct processes_view *)view;
    return !list_click(&self->list, view, mouse) || (hold(self) && mouse.kind == MOUSE_CLICK);
}

static void hints(struct view *view, struct hints *out)
{
    hints_add(out, ACT_SELECT, "attach");
    hints_add(out, ACT_SEARCH, "search");
    hints_add(out, ACT_PROCESS_TREE,
              ((struct processes_view *)view)->is_flat ? "tree" : "flat list");
    hints_add(out, ACT_ORDER, "order");
}

static void destroy(struct view *view)
{
    struct processes_view *self = (struct processes_view *)view;
    process_table_free(&self->table);
    vec_free(&self->rows);
    index_map_free(&self->debug);
    free(self->obstacle);
    free(self);
}

void processes_open(struct browser *browser)
{
    static const struct view_ops ops = {.scopes = IN_PROCESSES,
                                        .draw = draw,
                                        .act = act,
                                        .click = click,
                                        .sort = sort,
                                        .hints = hints,
                                        .pump = pump,
                                        .free = destroy};
    if (!browser->options->attachment) {
        browser_say(browser, "Run hotline without a file or a subcommand to list the processes");
        return;
    }
    struct view *view =
        &NEW(struct processes_view, .attaching.view = {.ops = &ops,
                                                       .browser = browser,
                                                       .guide = &processes_guide,
                                                       .can_search = true,
                                                       .keys_wait_until = clock_now() + INTERVAL})
             ->attaching.view;
    browser_push(browser, view);
    pump(view);
}
