/* The panel of processes and threads, each with its own timeline. */
#include "base/map.h"
#include "browser/query/query.h"
#include "browser/views/views.h"
#include "browser/widgets/figures.h"
#include "browser/widgets/list.h"
#include "profile/timeline.h"

enum { ID_WIDTH = 8, NAME_WIDTH = 20, STRIP_WIDTH = 64, ROWS_MIN = 3 };

struct task_row {
    label_value pid, tid, comm; /* tid is 0 for a process as a whole */
    struct weight weight;
    double process_period;
};

struct threads {
    struct view view;
    struct filter filter;       /* the browser's, for every thread */
    VEC(struct task_row) tasks; /* each process, and then its threads if it has more than one */
    double period;
    bool is_counted;
    struct list list;
    struct task_row held; /* under the cursor, once that has been moved */

    /* Of the visible rows, as they were last drawn. */
    VEC(double) strips;
    size_t strips_first;
    int strip_width;
};

static struct task_row *task_for(struct threads *threads, struct index_map *index, label_value pid,
                                 label_value tid)
{
    bool is_new;
    uint32_t *at = index_map_insert(index, (uint64_t)pid << 32 | tid, &is_new);
    if (is_new) {
        *at = threads->tasks.count;
        vec_push(&threads->tasks, (struct task_row){.pid = pid, .tid = tid});
    }
    return &threads->tasks.items[*at];
}

static int compare_tasks(const void *left, const void *right)
{
    const struct task_row *a = left, *b = right;
    const int orders[] = {COMPARE(b->process_period, a->process_period), COMPARE(a->pid, b->pid),
                          COMPARE(!b->tid, !a->tid), COMPARE(b->weight.period, a->weight.period)};
    for (size_t i = 0; i < COUNT_OF(orders); i++)
        if (orders[i])
            return orders[i];
    return COMPARE(a->tid, b->tid);
}

static void weigh_tasks(struct threads *threads, const struct selection *selection)
{
    AUTO_FREE struct index_map index = {0};
    threads->tasks.count = 0;
    vec_each (group, &selection->groups) {
        label_value pid = group->labels.of[LABEL_PID], tid = group->labels.of[LABEL_TID];
        struct weight weight = selection_between(selection, group->first, group->end);
        if (!pid || weight.samples < FADED_SAMPLES)
            continue;
        weight_add(&task_for(threads, &index, pid, 0)->weight, weight);
        if (tid)
            weight_add(&task_for(threads, &index, pid, tid)->weight, weight);
    }
    /* A task goes by its latest name, and a process by its first thread's. */
    vec_each (context, &selection->profile->contexts) {
        const label_value *of = context->labels.of;
        uint64_t process = (uint64_t)of[LABEL_PID] << 32;
        const uint32_t *thread = index_map_find(&index, process | of[LABEL_TID]);
        const uint32_t *whole = index_map_find(&index, process);
        if (thread)
            threads->tasks.items[*thread].comm = of[LABEL_COMM];
        if (whole && (of[LABEL_PID] == of[LABEL_TID] || !threads->tasks.items[*whole].comm))
            threads->tasks.items[*whole].comm = of[LABEL_COMM];
    }
    vec_each (task, &threads->tasks)
        task->process_period = task_for(threads, &index, task->pid, 0)->weight.period;
    vec_sort(&threads->tasks, compare_tasks);
}

static void drop_only_threads(struct threads *threads)
{
    struct task_row *tasks = threads->tasks.items;
    size_t kept = 0;
    for (size_t i = 0; i < threads->tasks.count; i++) {
        bool is_only = tasks[i].tid == tasks[i].pid && !tasks[kept - 1].tid &&
                       (i + 1 == threads->tasks.count || !tasks[i + 1].tid);
        if (!is_only)
            tasks[kept++] = tasks[i];
    }
    threads->tasks.count = kept;
}

static void refresh(struct view *view)
{
    struct threads *threads = (struct threads *)view;
    threads->is_counted = !browser_is_hurried(view->browser);
    if (!threads->is_counted) {
        view_invalidate(view);
        return;
    }
    threads->filter = view->browser->filter;
    threads->filter.labels[LABEL_PID] = threads->filter.labels[LABEL_TID] = (u32_vec){0};
    threads->filter.split = KEY_PID | KEY_TID;
    struct selection *selection = profile_select(view->browser->session->profile, &threads->filter);
    threads->period = selection->total.period;
    weigh_tasks(threads, selection);
    selection_free(selection);
    drop_only_threads(threads);
    threads->strips.count = 0;
    vec_each (task, &threads->tasks)
        if (threads->list.has_moved && task->pid == threads->held.pid &&
            task->tid == threads->held.tid)
            list_follow(&threads->list, task - threads->tasks.items);
    list_set_count(&threads->list, threads->tasks.count);
}

static struct dialog_shape shape(struct view *view)
{
    const struct threads *threads = (struct threads *)view;
    return (struct dialog_shape){"Processes and threads",
                                 WEIGHT_WIDTH + ID_WIDTH + NAME_WIDTH + STRIP_WIDTH + 4,
                                 (int)MAX(threads->tasks.count + 1, ROWS_MIN)};
}

/* Works out the strips of the visible processes, or of the visible threads. */
static void fill_strips(struct threads *threads, size_t count, bool of_threads)
{
    const struct browser *browser = threads->view.browser;
    const struct task_row *tasks = threads->tasks.items + threads->list.first;
    size_t width = threads->strip_width;
    AUTO_FREE struct row_key *keys = xcalloc(count, sizeof *keys);
    AUTO_FREE double *periods = xcalloc(count * width, sizeof *periods);
    for (size_t i = 0; i < count; i++)
        keys[i] =
            (struct row_key){.labels.of = {[LABEL_PID] = tasks[i].pid, [LABEL_TID] = tasks[i].tid}};
    timeline_of_rows(browser->session->profile, &threads->filter,
                     of_threads ? KEY_PID | KEY_TID : KEY_PID, ORDER_BY_SELF, keys, count,
                     time_range_of_strip(browser, (int)width), periods, width);
    for (size_t i = 0; i < count; i++)
        if ((tasks[i].tid != 0) == of_threads)
            memcpy(threads->strips.items + i * width, periods + i * width, width * sizeof *periods);
}

static void update_strips(struct threads *threads, int width)
{
    const struct list *list = &threads->list;
    size_t count = MIN((size_t)list->page, list->count - list->first);
    if (threads->strips.count == count * width && threads->strips_first == list->first &&
        threads->strip_width == width)
        return;
    vec_resize(&threads->strips, count * width);
    threads->strips_first = list->first;
    threads->strip_width = width;
    fill_strips(threads, count, false);
    fill_strips(threads, count, true);
}

static void draw_task(void *owner, size_t index, struct pen *pen)
{
    const struct threads *threads = owner;
    const struct task_row *task = &threads->tasks.items[index];
    bool is_thread = task->tid;
    pen_weight(pen, threads->view.browser, task->weight, task->weight.period / threads->period);
    pen_printf(pen, SET_DIALOG, "%*d  ", ID_WIDTH, label_number(task->tid ?: task->pid));
    int end = pen->x + NAME_WIDTH + 2;
    if (is_thread)
        pen_text(pen, SET_DIM, index + 1 == threads->tasks.count || !task[1].tid ? "└ " : "├ ");
    pen_fitted(pen, is_thread ? SET_DIALOG : SET_ROOT, end - 2 - pen->x,
               interned_text(task->comm) ?: "?", threads->view.search);
    pen->x = end;
    pen_sparkline(pen, SET_TREND,
                  threads->strips.items + (index - threads->list.first) * threads->strip_width,
                  threads->strip_width, 0);
}

static void draw(struct view *view, struct canvas canvas)
{
    struct threads *threads = (struct threads *)view;
    if (!threads->is_counted || !threads->tasks.count) {
        canvas_notice(canvas, SET_DIM,
                      threads->is_counted ? "No process has samples here." : "Counting…");
        return;
    }
    struct pen pen = canvas_pen(canvas_take_top(&canvas, 1), 0);
    pen_printf(&pen, SET_COLUMNS, "%*s%*s  %-*s  ", WEIGHT_WIDTH, "Share", ID_WIDTH, "ID",
               NAME_WIDTH, "Name");
    list_place(&threads->list, canvas);
    update_strips(threads, MAX(pen_room(&pen), 1));
    pen_text(&pen, SET_COLUMNS, "Whole run");
    list_draw(&threads->list, canvas, draw_task, threads);
}

static bool task_matches(struct view *view, size_t index)
{
    const char *comm = interned_text(((struct threads *)view)->tasks.items[index].comm);
    return comm && search_matches(comm, view->search);
}

static bool hold(struct threads *threads)
{
    if (threads->tasks.count)
        threads->held = threads->tasks.items[threads->list.cursor];
    return true;
}

static bool act(struct view *view, enum action action)
{
    struct threads *threads = (struct threads *)view;
    if (action == ACT_SELECT && threads->tasks.count) {
        const struct task_row *task = &threads->tasks.items[threads->list.cursor];
        zoom_remove(view->browser, ZOOM_PID);
        zoom_remove(view->browser, ZOOM_TID);
        zoom_to_label(view->browser, task->tid ? LABEL_TID : LABEL_PID, task->tid ?: task->pid);
    }
    if (action == ACT_SELECT || action == ACT_THREADS) {
        view_close(view);
        return true;
    }
    return (list_act(&threads->list, action) ||
            list_search(&threads->list, view, action, task_matches)) &&
           hold(threads);
}

static bool click(struct view *view, struct mouse mouse)
{
    struct threads *threads = (struct threads *)view;
    return !list_click(&threads->list, view, mouse) || (hold(threads) && mouse.kind == MOUSE_CLICK);
}

static void hints(struct view *view, struct hints *out)
{
    (void)view;
    hints_add(out, ACT_SELECT, "zoom");
    hints_add(out, ACT_SEARCH, "search");
    hints_add(out, ACT_ESCAPE, "close");
}

static void destroy(struct view *view)
{
    struct threads *threads = (struct threads *)view;
    vec_free(&threads->tasks);
    vec_free(&threads->strips);
    free(threads);
}

static const struct view_ops threads_ops = {.refresh = refresh,
                                            .shape = shape,
                                            .draw = draw,
                                            .act = act,
                                            .click = click,
                                            .hints = hints,
                                            .free = destroy};

void threads_open(struct browser *browser)
{
    if (browser->options->baseline) {
        browser_say(browser, "Threads of two recordings do not correspond");
        return;
    }
    struct threads *threads =
        NEW(struct threads, .view = {.ops = &threads_ops, .browser = browser, .can_search = true});
    browser_push(browser, &threads->view);
}
