/* What a thread is doing, and how that follows from its system call or its stack. Any thread. */
#pragma once

#include <stdbool.h>

#include "capture/labels.h"

/* The enum, the name, and the letter that stands for it where there is no colour. */
#define THREAD_STATES(X)                                                                           \
    X(RUNNING, "running", 'R')                                                                     \
    X(READY, "ready", 'r')                                                                         \
    X(LOCK, "lock", 'l')                                                                           \
    X(CONDITION, "condition", 'c')                                                                 \
    X(SLEEP, "sleep", 's')                                                                         \
    X(IO, "io", 'i')                                                                               \
    X(POLL, "poll", 'p')                                                                           \
    X(CHILD, "child", 'w')                                                                         \
    X(STOPPED, "stopped", 't')                                                                     \
    X(OTHER, "other", 'o')

#define THREAD_STATE_ID(id, ...) STATE_##id,
enum thread_state { THREAD_STATES(THREAD_STATE_ID) STATE_UNKNOWN, STATE_COUNT = STATE_UNKNOWN };

/* What ended a wait, where that was no function. */
enum waker_kind { WAKER_UNKNOWN, WAKER_NONE, WAKER_TIMER, WAKER_INTERRUPT, WAKER_KINDS };

static inline bool state_is_wait(enum thread_state state)
{
    return state > STATE_READY && state < STATE_UNKNOWN;
}

const char *state_name(enum thread_state state);
char state_letter(enum thread_state state);
label_value label_of_state(enum thread_state state);
enum thread_state state_of_label(label_value value);
label_value label_of_waker(enum waker_kind kind);

/* Of a system call of this machine in which programs commonly wait; else NULL and STATE_UNKNOWN.
 * Every futex is a condition here. */
const char *call_name(long number);
enum thread_state state_of_call(long number);
/* What it means to be off the CPU under a function of the kernel or of a library; STATE_UNKNOWN if
 * the name does not say. */
enum thread_state state_of_function(const char *name);
