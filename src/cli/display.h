/* The steps that the subcommands share between their options and a screen or a printout. */
#pragma once

#include "browser/browser.h"
#include "cli/options/display.h"

/* Call first. Applies the theme, decides between browsing and printing, and checks the terminal. */
MUST_CHECK struct error *display_prepare(struct display_settings *display);

struct session_options display_session_options(const struct display_settings *display);

/* Opens `paths`, or perf.data if there are none, under --time. Unless browsing, reads them to the
 * end. Sets the filter's event. Close the session with session_close(). */
MUST_CHECK struct error *display_open_recordings(struct display_settings *display, string_vec paths,
                                                 struct session **out);

/* Work that goes on in the background while recordings are read for print. */
struct head_start {
    void (*begin)(struct session *session, void *context); /* it may pump the session */
    void (*abandon)(void *context);                        /* the session is about to be closed */
    void *context;
};

/* As display_open_recordings(). After a success, the work is the caller's to end. */
MUST_CHECK struct error *display_open_ahead(struct display_settings *display, string_vec paths,
                                            const struct head_start *ahead, struct session **out);

/* Options for browser_run(), which borrow from `display`. */
struct browser_options display_browser_options(struct display_settings *display);

/* Prints a finished session in the chosen format: the annotation of `symbol`, or else all of it.
 * Closes `output`, which the caller opened early so that a bad path is found before the work. */
MUST_CHECK struct error *display_print(struct display_settings *display, struct session *session,
                                       struct output *output, const char *symbol);

/* Says on stderr what is wrong with the input, since a script's user never reads the printout. */
void display_warn_of_notes(const struct display_settings *display, const struct session *session);

/* Closes `output` if `error` is NULL, and else discards it. Returns the first error. */
MUST_CHECK struct error *display_end_output(struct output *output, struct error *error);
/* Warns of objects with a notable share whose functions have no names, and so match none. */
void display_warn_of_lost_names(const struct display_settings *display,
                                const struct selection *selection, const char *title);
