/* What is being profiled: a command that hotline starts, or tasks that already run. Everything
 * here belongs to the main thread, unless noted. */
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "capture/ptrace/link.h"
#include "capture/target/scope.h"

enum target_output {
    OUTPUT_INHERITED,
    OUTPUT_TO_STDERR, /* our results go to stdout */
    OUTPUT_CAPTURED,  /* detached from our terminal, on a pty: see target_output_fd() */
};

/* As typed by the user; borrowed for the life of the target. */
struct target_spec {
    char **command;   /* NULL-terminated, or NULL */
    const char *pids; /* -p: numbers or names, with commas */
    const char *tids; /* -t */
    const char *cpus; /* -C: "0,2-3" */
    bool all_cpus;
    bool tree; /* also the processes that already descend from `pids` */
    enum target_output output;
};

static inline bool target_spec_is_given(const struct target_spec *spec)
{
    return spec->command || spec->pids || spec->tids || spec->cpus || spec->all_cpus;
}

struct target;

/* Resolves the spec. A command is forked, but waits before its exec until target_release().
 * Our own limits on descriptors and locked memory are raised as far as they go. */
MUST_CHECK struct error *target_open(const struct target_spec *spec, struct target **out);
/* Lets a command run, and fails if its exec does. */
MUST_CHECK struct error *target_release(struct target *target);

/* Borrowed for the life of the target; any thread may read it. */
const struct scope *target_scope(const struct target *target);

/* How many processes already descended from those of -p, and are not in scope. */
struct left_out {
    uint32_t own; /* that `tree` would take in */
    uint32_t foreign;
};

struct left_out target_left_out(const struct target *target);
/* For people: "shop (4121)", "3 processes", "all CPUs". Interned. */
const char *target_title(const struct target *target);
/* The file that the command will run, or that the first attached process runs, as a path that we
 * can open. Interned; NULL if there is none. */
const char *target_executable(const struct target *target);
/* The scope is a command that still waits for target_release(). Until its exec it is a copy of
 * hotline, so events on it want `disabled` and `enable_on_exec`, and no snapshot. */
bool target_is_waiting(const struct target *target);

/* NULL for whole CPUs without a command. Any thread. */
struct tracer_link *target_tracer(const struct target *target);
/* Tracing has side effects, so for a process that is not ours to begin with, the user must have
 * agreed to it. Any thread. */
bool target_may_be_traced(const struct target *target);
void target_allow_tracing(struct target *target);

/* Readable when the target has ended; -1 if it never does, as with -a. Any thread. */
int target_exit_fd(const struct target *target);
/* Does not block. `status` gets a command's exit status, 128+N for a signal, and else 0. */
bool target_has_ended(struct target *target, int *status);
/* It is a command that has not ended. */
bool target_runs_command(struct target *target);
/* The non-blocking pty that a captured command writes to, else -1. It must be kept drained. */
int target_output_fd(const struct target *target);

struct target_activity {
    bool is_known;
    bool mostly_waits; /* so that elapsed time would say more than CPU time */
    double cpus_busy;  /* 1.0 is one whole core */
    uint64_t resident; /* bytes, summed over its processes; 0 for whole CPUs */
    double growth;     /* bytes a second if that keeps growing, else 0 */
    /* When it mostly waits, its commonest wait state, such as "sleeping in read"; else "". */
    char wait_state[64];
};

/* What the target did since the last call. Reads only /proc, and is meant for once a tick. */
struct target_activity target_measure(struct target *target);

/* Sends a command's group SIGTERM, and SIGKILL after 2 s. Attached tasks are left running.
 * Any thread, once it has been released. */
void target_terminate(struct target *target);
/* Whether that is what ended a command. */
bool target_was_terminated(const struct target *target);
/* Terminates, then frees. */
void target_close(struct target *target);
