/* Signals, turned into requests that the loop takes when it is ready. Main thread. */
#pragma once

#include <stdbool.h>

enum signal_request {
    REQUEST_QUIT,      /* SIGTERM and SIGHUP */
    REQUEST_INTERRUPT, /* SIGINT and SIGQUIT, which a program that has the terminal gets too */
    REQUEST_SUSPEND,
    REQUEST_RESUME,
    REQUEST_RESIZE,
    REQUEST_KINDS,
};

/* Returns a descriptor that a signal makes readable, until wakeup_clear(). */
int signals_catch(void);
void signals_release(void);

/* The signal that has asked for it since the last call, or 0. */
int signals_take(enum signal_request request);
/* Stops the process, or its whole job, as Ctrl-Z would. Returns once it is continued. */
void signals_stop(bool whole_job);
