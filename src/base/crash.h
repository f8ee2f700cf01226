/* What must happen even when hotline itself dies. Process-wide; any thread. */
#pragma once

#include <signal.h>

/* Catches every signal that would end us. A SIGBUS inside a file_map is repaired; the rest run the
 * cleanups and then end the process in the default way. */
void crash_handlers_install(void);

/* Runs the cleanups, and ends the process as that signal does by default. Async-signal-safe. */
void crash_by_signal(int number);

/* Calls `run` on this new thread so that the cleanups happen even if it overflows its stack. */
void *crash_guard_thread(void *(*run)(void *), void *argument);
/* Takes the signals that a thread raises by its own fault out of a set that it is to block. */
void crash_remove_faults(sigset_t *signals);

/* Adds one of at most eight cleanups, which must be async-signal-safe and harmless when there is
 * nothing to undo. Adding one twice has no effect. */
void crash_add_cleanup(void (*cleanup)(void));

/* How crash_with() ends the process; it must not allocate. The default is to abort. */
void crash_set_ending(void (*ending)(const char *reason));
/* For running out of memory, threads or descriptors: runs the cleanups, and ends the process. */
_Noreturn void crash_with(const char *reason);
