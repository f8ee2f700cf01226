/* The signals that ask hotline to end: SIGINT, SIGTERM, SIGHUP and SIGQUIT. A thread of their own
 * takes them, so they work whatever the others wait for. Process-wide; any thread unless noted. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/clock.h"

/* From now on such a signal only asks, and the program is to finish its work in good order. If an
 * output then blocks for two seconds, crash_by_signal() ends it. Main thread. */
void ending_catch(void);
/* From now on a signal ends the process at once. Ctrl-C has been obeyed and is forgotten, since a
 * pager may take its time over what is printed next. */
void ending_release(void);
/* SIGINT and SIGQUIT are meant for another program while that has the terminal. */
void ending_ignore_keyboard(bool ignores);

/* The first signal that has asked, or 0. */
int ending_signal(void);
/* Readable once there is one. */
int ending_fd(void);

/* Between these two calls a blocked output does not end the process, so that its caller can finish
 * cleaning up. That must take a bounded time once a signal has come. */
void ending_postpone(void);
void ending_allow(void);

/* Marks the rest of a scope as a wait for output. Async-signal-safe. */
#define MAY_BLOCK MAY_BLOCK_FOR(0)
/* The same for one that can take so many nanoseconds more with nothing amiss. */
#define MAY_BLOCK_FOR(usual)                                                                       \
    __attribute__((cleanup(ending_end_wait), unused)) int wait_slot = ending_begin_wait(usual)
/* For fsync(), and for close() on a network disk. */
#define USUAL_SYNC (10 * NS_PER_SECOND)

int ending_begin_wait(uint64_t usual);
void ending_end_wait(const int *slot);
