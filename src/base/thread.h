/* Starting threads, and waking a thread that waits in poll(). */
#pragma once

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>

#include "base/vec.h"

/* The thread blocks every asynchronous signal, so that those reach the main thread. */
pthread_t thread_start(const char *name, void *(*run)(void *), void *argument);

/* Calls `run` with each number below `count`, lowest first, on this thread and on up to `helpers`
 * more, as far as there are CPUs for them. */
void thread_share(const char *name, size_t helpers, size_t count,
                  void (*run)(size_t number, void *context), void *context);

/* Lets this thread go ahead of others when it wakes, as far as this user may. */
void thread_hurry(void);

/* The CPUs that this process may run on, or $HOTLINE_THREADS; at least 1. */
unsigned thread_count_available(void);

/* A descriptor that is readable from wakeup_signal() until wakeup_clear(). Close it when done.
 * Signalling is async-signal-safe. */
int wakeup_open(void);
void wakeup_signal(int fd);
void wakeup_clear(int fd);

/* Blocks the signals on this thread, and returns a non-blocking signalfd that has them instead. */
int signal_fd_open(const sigset_t *signals);

typedef VEC(struct pollfd) pollfd_vec;

/* As poll(), until a time of clock_now() that may be UINT64_MAX. */
void poll_until(struct pollfd *fds, size_t count, uint64_t deadline);
