#include "browser/widgets/attaching.h"

#include <ctype.h>

#include "browser/query/query.h"
#include "browser/widgets/dialogs.h"
#include "capture/refusal.h"

static void attach(struct browser *browser, pid_t pid, bool may_trace)
{
    *browser->options->attachment = (struct attachment_request){true, pid, may_trace};
    browser_quit(browser);
}

void attaching_explain(struct browser *browser, struct error *error)
{
    if (!error)
        return;
    AUTO_FREE char *text = error_text(error);
    *text = (char)toupper((unsigned char)*text);
    message_open(browser, "Cannot attach", text);
    error_free(error);
}

static void attach_by_ptrace(struct view *view)
{
    attach(view->browser, ((struct attaching_view *)view)->pid, true);
}

static void try_to_attach(struct view *view)
{
    pid_t pid = ((struct attaching_view *)view)->pid;
    if (perf_is_allowed()) {
        attach(view->browser, pid, false);
        return;
    }
    struct error *error = ptrace_check_access(pid);
    if (error) {
        attaching_explain(view->browser, error);
        return;
    }
    AUTO_FREE char *text =
        xasprintf("The kernel does not let you use perf events, so hotline would sample process %d "
                  "with ptrace, as a debugger does. That stops its running threads for a moment at "
                  "each sample, and no debugger can attach meanwhile. A wait such as epoll_wait "
                  "may return early.",
                  pid);
    confirmation_open(view, (struct confirmation){"Use ptrace?", text, ACT_SELECT, "attach",
                                                  "cancel", attach_by_ptrace});
}

void attach_to_process(struct attaching_view *view, pid_t pid)
{
    struct browser *browser = view->view.browser;
    struct target *target = browser->session->target;
    AUTO_FREE pid_vec sampled = {0};
    if (query_is_live(browser) && !scope_is_system_wide(target_scope(target)))
        scope_list_processes(target_scope(target), &sampled);
    view->pid = pid;
    if (pids_contain(&sampled, pid)) {
        if (sampled.count > 1)
            zoom_to_label(browser, LABEL_PID, label_of_number(pid));
        view_close(&view->view);
    } else if (target && target_runs_command(target)) {
        AUTO_FREE char *text =
            xasprintf("%s is still running, and watching another process will end it.",
                      browser->session->title);
        confirmation_open(&view->view, (struct confirmation){"Change the target?", text, ACT_SELECT,
                                                             "change", "cancel", try_to_attach});
    } else {
        try_to_attach(&view->view);
    }
}

void attach_to_children(struct browser *browser)
{
    if (!browser->options->attachment || !query_is_live(browser) ||
        !target_left_out(browser->session->target).own)
        browser_say(browser, "No child process is left out");
    else
        attach(browser, 0, target_may_be_traced(browser->session->target) && !perf_is_allowed());
}
