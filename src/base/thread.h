/* Starting threads, and waking a thread that waits in poll(). */
#pragma once

#include <pthread.h>
#include <signal.h>

/* The thread blocks every asynchronous signal, so that those reach the main thread. */
pthread_t thread_start(const char *name, void *(*run)(void *), void *argument);

/* Calls `run` with each number below `count`, lowest first, on this thread and on up to `helpers`
 * more, as far as there are CPUs for them. */
void thread_share(const char *name, size_t helpers, size_t count,
                  void (*run)(size_t number, void *context), void *context);

/* The CPUs that this process may run on, or $HOTLINE_THREADS; at least 1. */
unsigned thread_count_available(void);

/* A descriptor that is readable from wakeup_signal() until wakeup_clear(). Close it when done.
 * Signalling is async-signal-safe. */
int wakeup_open(void);
void wakeup_signal(int fd);
void wakeup_clear(int fd);

/* Blocks the signals on this thread, and returns a non-blocking signalfd that has them instead. */
int signal_fd_open(const sigset_t *signals);
