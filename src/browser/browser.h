/* The full-screen browser, as the command line sees it. Main thread. */
#pragma once

#include "annotate/options.h"
#include "config/config.h"
#include "export/export.h"

struct browser;

/* A change of target, which ends this browser and leads to the next. */
struct attachment_request {
    bool is_made;
    pid_t pid;      /* 0 for the same target, with the processes that descend from it */
    bool may_trace; /* the user has agreed to ptrace */
};

/* Everything is borrowed until browser_run() returns. Only `config` must be set. */
struct browser_options {
    const struct config *config;  /* the theme and key bindings; its mistakes are shown */
    struct filter filter;         /* to start with; its decay and split are the browser's own */
    struct report_options report; /* the sort keys, order and limits, also for writing files */
    const struct annotate_options *annotate;
    bool has_chosen_event; /* filter.event is shown even while it has no samples */
    bool no_mouse;
    bool no_colour;
    /* A function to open annotated as soon as it has samples. */
    const char *symbol;
    /* Compares the session with this older one, which is pumped as well. */
    struct session *baseline;

    /* Opens the first views, such as the probe picker. A failure ends the browser. */
    struct error *(*start)(struct browser *browser, void *argument);
    void *start_argument;
    struct attachment_request *attachment; /* NULL unless the caller can change targets */
    /* There is no profile to browse: no numbered views, and closing the last view quits. */
    bool is_standalone;
};

/* Whether the browser can run here. Call it before starting a command. */
MUST_CHECK struct error *browser_check_terminal(void);

/* Returns once the user quits or a signal asks for it, with the terminal as it was found and a
 * command of the session terminated. The session may have no source and no samples. */
MUST_CHECK struct error *browser_run(struct session *session,
                                     const struct browser_options *options);

/* For `start`: opens the list of processes, and shows and frees the error, if there is one, that
 * the last attempt to attach met. */
MUST_CHECK struct error *browser_list_processes(struct browser *browser, void *failure);

/* The signal that ended the browser; 0 if the user did, or if it has not run. */
int browser_ending_signal(void);

/* Adds unknown actions and keys among the config's bindings to its mistakes. */
void browser_check_bindings(struct config *config);
/* Appends a "NAME = KEY, KEY" line for each action, with the keys in force under `config`. */
void browser_add_bindings(struct buf *out, const struct config *config);
