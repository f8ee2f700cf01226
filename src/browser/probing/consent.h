/* Asking the user whether a process that was already running may be traced. Main thread. */
#pragma once

#include "browser/view.h"

/* `reason` is a sentence on what tracing is needed for. `can_do_without` offers to go on untraced.
 * `answer` is always called, even as the browser ends, so it can own the argument. A yes holds for
 * the rest of the session. */
void consent_ask(struct browser *browser, const char *reason, bool can_do_without,
                 void (*answer)(bool is_given, void *argument), void *argument);
