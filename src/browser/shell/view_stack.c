/* The stack of views, and what the browser does for them. */
#include <poll.h>

#include "base/clock.h"
#include "browser/shell/shell.h"
#include "browser/views/views.h"

#define SAYING_TIME (4 * NS_PER_SECOND)
#define COMPLAINT_TIME (20 * NS_PER_SECOND)

struct view_job {
    struct view *view; /* NULL once it has been closed */
    void (*run)(void *argument);
    void (*done)(struct view *view, void *argument);
    void *argument;
};

void hints_add(struct hints *hints, enum action action, const char *label)
{
    if (hints->count < COUNT_OF(hints->items))
        hints->items[hints->count++] = (struct hint){action, label};
}

bool view_is_dialog(const struct view *view)
{
    return view->ops->shape || view->ops->is_prompt;
}

struct view *shell_top(const struct shell *shell)
{
    return shell->pushed.count ? vec_last(&shell->pushed) : shell_base(shell);
}

struct view *shell_base(const struct shell *shell)
{
    for (size_t i = shell->pushed.count; i-- > 0;)
        if (!view_is_dialog(shell->pushed.items[i]))
            return shell->pushed.items[i];
    return shell->browser.options->is_standalone ? NULL : shell->numbered[shell->current];
}

static void refresh(struct view *view)
{
    uint64_t number = view->browser->shell->query.selection_number;
    if (view->seen_selection == number)
        return;
    view->seen_selection = number;
    if (view->ops->refresh)
        view->ops->refresh(view);
}

void shell_refresh_views(struct shell *shell)
{
    struct view *base = shell_base(shell);
    if (base)
        refresh(base);
    for (size_t i = 0; i < shell->pushed.count; i++)
        if (view_is_dialog(shell->pushed.items[i]))
            refresh(shell->pushed.items[i]);
}

void view_invalidate(struct view *view)
{
    view->seen_selection = 0;
    browser_repaint(view->browser);
}

void browser_invalidate(struct browser *browser, enum action numbered)
{
    view_invalidate(browser->shell->numbered[numbered - ACT_FUNCTIONS]);
}

bool view_is_shown(const struct view *view)
{
    return shell_base(view->browser->shell) == view;
}

bool view_act(struct view *view, enum action action)
{
    refresh(view);
    return view->ops->act && view->ops->act(view, action);
}

void view_set_search(struct view *view, const char *text)
{
    if (!strcmp(view->search, text) || strlen(text) >= sizeof view->search)
        return;
    memcpy(view->search, text, strlen(text) + 1);
    view_act(view, ACT_SEARCH);
}

void browser_clear_search(struct browser *browser, enum action numbered)
{
    view_set_search(browser->shell->numbered[numbered - ACT_FUNCTIONS], "");
}

void browser_push(struct browser *browser, struct view *view)
{
    vec_push(&browser->shell->pushed, view);
    browser_repaint(browser);
}

static void abandon_jobs(struct view *view)
{
    vec_each (job, &view->jobs)
        (*job)->view = NULL;
    vec_free(&view->jobs);
}

static void close_at(struct shell *shell, size_t index)
{
    abandon_jobs(*vec_push(&shell->closed, shell->pushed.items[index]));
    vec_remove(&shell->pushed, index);
    shell->needs_paint = true;
}

void view_close(struct view *view)
{
    struct shell *shell = view->browser->shell;
    for (size_t i = 0; i < shell->pushed.count; i++) {
        if (shell->pushed.items[i] != view)
            continue;
        close_at(shell, i);
        /* Dialogs over a whole view may point at it. A dialog may hand over to another. */
        while (!view_is_dialog(view) && i < shell->pushed.count &&
               view_is_dialog(shell->pushed.items[i]))
            close_at(shell, i);
        return;
    }
}

void browser_show(struct browser *browser, enum action numbered)
{
    struct shell *shell = browser->shell;
    if (browser->options->is_standalone)
        return;
    while (shell->pushed.count)
        close_at(shell, shell->pushed.count - 1);
    shell->current = numbered - ACT_FUNCTIONS;
    if (numbered <= ACT_FLAME)
        shell->last_of_profile = shell->current;
    shell->needs_paint = true;
}

void browser_show_profile(struct browser *browser)
{
    browser_show(browser, ACT_FUNCTIONS + browser->shell->last_of_profile);
}

void browser_open(struct browser *browser, enum view_name name, const struct view_place *place)
{
#define OPENER(id, open) open,
    static void (*const openers[])(struct browser *,
                                   const struct view_place *) = {PLACED_VIEWS(OPENER)};
    openers[name](browser, place);
}

void shell_make_views(struct shell *shell)
{
#define MAKE_VIEW(id, name, scopes, keys, help, title, make) make(&shell->browser),
    memcpy(shell->numbered, (struct view *[]){NUMBERED_VIEWS(MAKE_VIEW)}, sizeof shell->numbered);
}

static void free_view(struct view *view)
{
    abandon_jobs(view);
    view->ops->free(view);
}

void shell_free_closed_views(struct shell *shell)
{
    for (size_t i = 0; i < shell->closed.count; i++)
        free_view(shell->closed.items[i]);
    shell->closed.count = 0;
}

void shell_free_views(struct shell *shell)
{
    while (shell->pushed.count)
        close_at(shell, shell->pushed.count - 1);
    shell_free_closed_views(shell);
    for (size_t i = 0; i < VIEW_COUNT; i++)
        free_view(shell->numbered[i]);
    vec_free(&shell->pushed);
    vec_free(&shell->closed);
}

/* The numbered views and then the pushed ones; NULL past the last. */
static struct view *view_at(const struct shell *shell, size_t index)
{
    if (index < VIEW_COUNT)
        return shell->numbered[index];
    index -= VIEW_COUNT;
    return index < shell->pushed.count ? shell->pushed.items[index] : NULL;
}

void shell_pump_views(struct shell *shell)
{
    struct view *view;
    for (size_t i = 0; (view = view_at(shell, i)); i++)
        if (view->ops->pump)
            view->ops->pump(view);
}

static void run_job(void *argument)
{
    struct view_job *job = argument;
    job->run(job->argument);
}

static void end_job(void *argument)
{
    struct view_job *job = argument;
    struct view *view = job->view;
    if (view) {
        size_t index = 0;
        while (view->jobs.items[index] != job)
            index++;
        vec_remove(&view->jobs, index);
        browser_repaint(view->browser);
    }
    job->done(view, job->argument);
    free(job);
}

void view_submit(struct view *view, void (*run)(void *argument),
                 void (*done)(struct view *view, void *argument), void *argument)
{
    struct view_job *job = NEW(struct view_job, view, run, done, argument);
    vec_push(&view->jobs, job);
    jobs_submit(view->browser->session->jobs, run_job, end_job, job);
}

void browser_quit(struct browser *browser)
{
    browser->shell->is_quitting = true;
}

void browser_set_code_style(struct browser *browser, struct code_style style)
{
    browser->code_style = arena_copy(&browser->shell->code_styles, &style, sizeof style);
}

void browser_add_source_folder(struct browser *browser, const char *folder)
{
    struct code_style style = *browser->code_style;
    string_vec *folders = &style.options.source.directories;
    size_t count = folders->count + 1;
    const char **items = arena_alloc(&browser->shell->code_styles, count * sizeof *items);
    for (size_t i = 0; i < count; i++)
        items[i] = i ? folders->items[i - 1] : folder;
    *folders = (string_vec){items, count, count};
    browser_set_code_style(browser, style);
}

void browser_repaint(struct browser *browser)
{
    browser->shell->needs_paint = true;
}

bool browser_is_hurried(struct browser *browser)
{
    struct shell *shell = browser->shell;
    struct pollfd keyboard = {browser_interrupt_fd(browser), POLLIN, 0};
    if (!query_is_slow(browser) || (!shell->answers_key && poll(&keyboard, 1, 0) <= 0))
        return false;
    shell->needs_paint = true;
    return true;
}

int browser_interrupt_fd(struct browser *browser)
{
    const struct view *top = shell_top(browser->shell);
    bool takes_keys = top && clock_now() >= top->keys_wait_until;
    return takes_keys && query_is_slow(browser) ? terminal_fd(browser->shell->terminal) : -1;
}

void browser_copy(struct browser *browser, const char *text)
{
    terminal_copy(browser->shell->terminal, text);
}

void browser_say(struct browser *browser, const char *format, ...)
{
    struct status *status = &browser->shell->status;
    va_list args;
    va_start(args, format);
    buf_truncate(&status->text, 0);
    buf_vprintf(&status->text, format, args);
    va_end(args);
    status->set = SET_WARNING;
    /* Long messages get the time that it takes to read them. */
    status->until = clock_now() + SAYING_TIME + status->text.length * 50 * NS_PER_MS;
    browser_repaint(browser);
}

void browser_complain(struct browser *browser, struct error *error)
{
    struct status *status = &browser->shell->status;
    AUTO_FREE char *text = error_text(error);
    browser_say(browser, "%s", text);
    status->set = SET_ERROR;
    status->until += COMPLAINT_TIME;
    error_free(error);
}
