/* A command that hotline starts. Private to the target; main thread. */
#pragma once

#include "capture/target/target.h"

struct command_process {
    struct tracer_link *tracer;   /* the target closes it */
    struct exit_monitor *monitor; /* if it is our own child; else it is the tracer's */
    pid_t pid;
    const char *path;        /* interned: where the command was found */
    int gate;                /* a socket to the child until it is released, then -1 */
    int output, output_peer; /* the two sides of the pty, or -1 */
    bool has_own_group;
};

/* Starts the tracer, and a process that waits at the gate. */
MUST_CHECK struct error *command_start(struct command_process *command, const struct scope *scope,
                                       char **words, enum target_output output);
MUST_CHECK struct error *command_release(struct command_process *command);
/* Readable once it has ended. */
int command_exit_fd(const struct command_process *command);
/* If so, `status` gets its exit status, or 128+N for a signal. */
bool command_has_ended(const struct command_process *command, int *status);
void command_terminate(struct command_process *command);
/* Reaps it. Until now its zombie has kept its id from naming a stranger. */
void command_close(struct command_process *command);
