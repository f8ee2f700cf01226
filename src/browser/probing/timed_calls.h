/* Timing a function's calls from the browser, and going to the profile of the slow ones. One
 * function is timed at a time, as a probe of the list. Main thread. */
#pragma once

#include "browser/probing/probe_list.h"

/* These two show the Probes view once the function is found. */
void timed_calls_start(struct browser *browser, const struct function *function);
void timed_calls_start_named(struct browser *browser, const char *definition);
/* Lists the watch of --within, if the session has one, and zooms to its calls. */
void timed_calls_adopt(struct browser *browser);
/* Shows the functions of the calls that took `least` or more. */
void timed_calls_zoom(struct browser *browser, const struct shown_probe *shown, uint64_t least);
