/* The way into the tracer's process. All else in this folder runs there, and nowhere else. */
#pragma once

#include "capture/ptrace/protocol.h"
#include "capture/target/scope.h"

struct tracer_birth {
    const struct scope *scope; /* a command's is still without its id */
    pid_t command;             /* if hotline has started it */
    pid_t (*start_command)(void *argument);
    void *argument;
    pid_t hotline;
    struct tracer_page *page;
    int control, channels[CLIENT_COUNT];
};

/* For the child of a fork. No other thread may have been interning a string then. */
_Noreturn void tracer_main(const struct tracer_birth *birth);
