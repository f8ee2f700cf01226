/* What a view is, and what the browser does for it. Only the loop waits: prompts and dialogs are
 * views too, so data keeps moving behind them. Main thread. */
#pragma once

#include "browser/browser.h"
#include "browser/draw/canvas.h"
#include "browser/guides.h"
#include "browser/keys.h"
#include "profile/diff.h"

struct view;

enum mouse_kind { MOUSE_CLICK, MOUSE_DOUBLE_CLICK };

/* In the coordinates of the canvas that the view drew on. The wheel arrives as ACT_UP and
 * ACT_DOWN instead, and a double click that the view leaves alone as ACT_SELECT. */
struct mouse {
    enum mouse_kind kind;
    int x, y;
};

/* The hint line, most useful first: those that do not fit are left out. */
struct hints {
    struct hint {
        enum action action;
        const char *label;
    } items[24];
    size_t count;
};

void hints_add(struct hints *hints, enum action action, const char *label);

/* A click on what the pen has written since `from` does what the action's key does. */
static inline void pen_mark_action(const struct pen *pen, int from, enum action action)
{
    pen_button(pen, from, action);
}

/* The same for a column's heading: a click passes `column`, which is not negative, to `sort`. */
static inline void pen_mark_heading(const struct pen *pen, int from, int column)
{
    pen_button(pen, from, ACT_COUNT + column);
}

struct dialog_shape {
    const char *title; /* borrowed until the view is drawn */
    int width, height; /* wanted for the inside; a small screen gives less */
};

/* The largest inside that a dialog can have on this screen. */
int dialog_width_max(const struct browser *browser);
int dialog_height_max(const struct browser *browser);

/* Only `draw` and `free` are required. The screen is painted after every key and click. */
struct view_ops {
    unsigned scopes; /* whose keys it takes, besides IN_ALL */
    /* browser->selection is a new one, and the old one is gone. Comes before anything else here
     * but `pump` and `free`, and only once the view is visible. */
    void (*refresh)(struct view *view);
    void (*draw)(struct view *view, struct canvas canvas);
    /* Sees a key before the key map does, for text fields. These four return whether they took
     * it. What `act` leaves goes to the browser, which ignores most actions under a dialog. */
    bool (*type)(struct view *view, keystroke key);
    bool (*act)(struct view *view, enum action action);
    bool (*click)(struct view *view, struct mouse mouse);
    void (*sort)(struct view *view, int column);
    void (*hints)(struct view *view, struct hints *out);
    /* Makes it a dialog: framed, over the view below, with its hints in the frame. */
    struct dialog_shape (*shape)(struct view *view);
    /* It takes the place of the hint line instead, as a prompt does. */
    bool is_prompt;
    /* Work that goes on while hidden: called whenever the loop wakes, at least once a tick. */
    void (*pump)(struct view *view);
    void (*free)(struct view *view);
};

/* The first member of each view's own struct. Set `ops` and `browser`; the rest starts as zero. */
struct view {
    const struct view_ops *ops;
    struct browser *browser;
    const struct guide *guide; /* for the help; may be NULL */
    /* What the user searches for, or "". If a view sets `can_search`, the browser prompts for it,
     * sends ACT_SEARCH after each change, and clears it on Esc. */
    bool can_search;
    char search[128];
    /* While a view loads, keys typed ahead wait until this time, or until it sets this to 0. */
    uint64_t keys_wait_until;
    /* The browser's own. */
    uint64_t seen_selection;
    struct canvas canvas;
    VEC(struct view_job *) jobs;
};

enum units { UNITS_PERCENT, UNITS_SAMPLES, UNITS_PERIOD };

/* How code is shown: as the options say at first, and then as the user switches it. */
struct code_style {
    struct annotate_options options;
    bool without_calls;
    bool has_chosen_mode; /* so source and assembly show together even on a narrow screen */
};

/* For reading. */
struct browser {
    const struct browser_options *options;
    struct session *session;
    struct filter filter;        /* the one that made `selection`; it has no split */
    struct selection *selection; /* never NULL */
    struct selection *baseline;  /* what it is compared with, or NULL; replaced along with it */
    struct measure measure;      /* of that comparison */
    enum units units;
    bool is_frozen;
    /* Replaced, never changed. Old ones last as long as the browser, so jobs may borrow them. */
    const struct code_style *code_style;
    struct keymap keymap;
    /* Each of these is changed through its own header. */
    struct query *query;
    struct probe_list *probes;
    struct file_question *file_question;
    struct writing *writing; /* NULL unless a file is being written */
    struct shell *shell;     /* which no view can see into */
};

/* Shows a view over the others, and owns it from now on. */
void browser_push(struct browser *browser, struct view *view);
/* Takes a pushed view off the screen. It is freed later, so it may close itself and go on. */
void view_close(struct view *view);
/* Closes the pushed views and shows one of NUMBERED_VIEWS. */
void browser_show(struct browser *browser, enum action numbered);
/* The same for the view of the profile that was shown last. */
void browser_show_profile(struct browser *browser);
void browser_quit(struct browser *browser);

/* Both replace browser->code_style. The folder is interned, and is searched before the others. */
void browser_set_code_style(struct browser *browser, struct code_style style);
void browser_add_source_folder(struct browser *browser, const char *folder);

/* Something that shows has changed, other than by a key or in a view_submit() job. */
void browser_repaint(struct browser *browser);
/* Whether work that goes through all the samples should be left out of this paint, because a key
 * waits for it and the profile is large. If so, another paint follows at once. */
bool browser_is_hurried(struct browser *browser);
/* Readable when a key waits, for which such work should be dropped until the next paint; or -1. */
int browser_interrupt_fd(struct browser *browser);
/* Has `refresh` called again before the view is next drawn. */
void view_invalidate(struct view *view);
void browser_invalidate(struct browser *browser, enum action numbered);
/* It fills the screen, though maybe under a dialog. */
bool view_is_shown(const struct view *view);

/* Does what the action's key would do in the top view. Returns whether it applied. */
bool browser_perform(struct browser *browser, enum action action);
/* Offers an action to a view as a key would, and returns whether it took it. */
bool view_act(struct view *view, enum action action);
void view_set_search(struct view *view, const char *text);
void browser_clear_search(struct browser *browser, enum action numbered);

/* Runs `run` on a worker, then `done` here, and repaints. `done` always happens, with a NULL view
 * if that has been closed meanwhile, so it can own the argument. */
void view_submit(struct view *view, void (*run)(void *argument),
                 void (*done)(struct view *view, void *argument), void *argument);

/* A message above the hint line, until the next key or for a few seconds. */
void browser_say(struct browser *browser, const char *format, ...) PRINTF_LIKE(2, 3);
/* The same in SET_ERROR, and for longer. Frees `error`. */
void browser_complain(struct browser *browser, struct error *error);

/* Hands the terminal to a program, such as an editor, until it ends; sampling goes on. `argv` is
 * searched for in PATH and meets no shell. */
MUST_CHECK struct error *browser_run_program(struct browser *browser, char *const argv[]);
/* Offers text to the terminal's clipboard (OSC 52), which not every terminal accepts. */
void browser_copy(struct browser *browser, const char *text);
