/* For report, whose input may turn out to be a diff. */
#pragma once

#include "cli/display.h"

/* These compare a session with its own baseline. The first closes `output`. */
MUST_CHECK struct error *diff_print_pair(struct display_settings *display, struct session *session,
                                         struct output *output);
MUST_CHECK struct error *diff_browse_pair(struct display_settings *display,
                                          struct session *session);
