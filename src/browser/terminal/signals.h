/* The signals of a terminal and of job control, turned into requests that the loop takes when it is
 * ready. For those that end hotline, see base/ending.h. Main thread. */
#pragma once

#include <stdbool.h>

enum signal_request {
    REQUEST_SUSPEND,
    REQUEST_RESUME,
    REQUEST_RESIZE,
    REQUEST_KINDS,
};

/* Returns a descriptor that a signal makes readable, until wakeup_clear(). */
int signals_catch(void);
void signals_release(void);

/* Whether a signal has asked for it since the last call. */
bool signals_take(enum signal_request request);
/* Stops the process, or its whole job, as Ctrl-Z would. Returns once it is continued. */
void signals_stop(bool whole_job);
