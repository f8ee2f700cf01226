/* The state of the tracer, which one thread at a time works on. */
#pragma once

#include "base/map.h"
#include "capture/ptrace/tracee.h"
#include "capture/ptrace/tracer/main.h"
#include "capture/target/mappings.h"

struct traced_client {
    int fd; /* -1 once hotline has closed it */
    bool has_joined;
    struct tracer_join join;
    uint32_t answers;
    struct buf unsent;
    size_t sent; /* of that */
    bool is_flushing;
    bool is_away; /* it has lost a hold, and has not been heard from since */
};

/* A thread that stands still until a client has read from it. */
struct thread_hold {
    uint64_t number, since;
    enum tracer_client client;
    pid_t tid;
};

/* Marks the address of a return_watch among those of instructions. */
#define WATCHED_WORD (UINT64_C(1) << 63)

enum { RETURN_WATCHES = DEBUG_REGISTERS / 2, STOP_COSTS_KEPT = 15 };

/* A thread's debug registers, and what decides how they are set. */
struct thread_traps {
    uint64_t addresses[DEBUG_REGISTERS];
    struct return_watch returns[RETURN_WATCHES];
    uint64_t repeated_at;          /* see timing_repeats_hit() */
    unsigned enabled;              /* a bit for each */
    unsigned refused;              /* how many of the last ones the kernel has refused */
    bool is_short;                 /* its process has sites that it is not armed for */
    bool owes_stop;                /* it has hit a breakpoint, and we have yet to hear of that */
    uint64_t hit_at;               /* when it last hit one */
    struct thread_usage hit_usage; /* then; zero if it was not read */
    unsigned early_stops;          /* see breakpoints_want_calls() */
    uint64_t signal_mask;          /* at its last stop */
    uint64_t barred_at;            /* since when SIGTRAP has kept it unarmed; or 0 */
};

struct traced_thread {
    pid_t pid;
    struct task_status status;
    uint64_t looked_at;        /* when that was read */
    struct thread_usage usage; /* at the last look */
    uint64_t warm_until;       /* it ran lately, so it is looked at in every round until then */
    bool is_interrupted;       /* we have asked it to stop */
    bool is_followed;          /* it stops at its next system call, or at the end of this one */
    bool is_in_call;           /* the latter */
    uint64_t hold;             /* the number of the one that it is in; or 0 */
    uint64_t hit_address;      /* where it has stopped for a breakpoint; or 0 */

    uint64_t stopped_at, held; /* see tracer_report.held */

    bool wants_sample, wants_inspection;
    bool is_young;              /* we saw its birth, and it has had no sample */
    uint64_t credited;          /* its CPU time up to its last sample */
    uint64_t turns_at_stop;     /* its usage.turns at the last stop that was not for a sample */
    uint64_t credited_to_calls; /* how much of its system time has had its samples */

    struct thread_traps traps;
};

struct traced_site {
    struct tracer_site site;
    enum trap_mode mode;
    uint64_t lost; /* hits that came while the client was away */
};

struct placed_site {
    uint64_t address;
    size_t index; /* among the tracer's sites */
};

struct semaphore {
    uint64_t address, inode;
};

typedef VEC(struct semaphore) semaphore_vec;

enum trap_action { SIGTRAP_DEFAULT, SIGTRAP_CAUGHT, SIGTRAP_IGNORED };

struct traced_process {
    struct known_mappings mappings;
    VEC(struct placed_site) placed;
    semaphore_vec raised; /* by us */
    bool has_sites;       /* other than the loader's */
    bool is_blind;        /* the loader's found no register */
    enum trap_action action;
    uint64_t action_read_at; /* 0 if it may have changed since */
    bool was_hit;            /* since then */
    unsigned warned;         /* a bit for each kind of warning that it has had */
};

MAP_DEFINE(traced_threads, pid_t, struct traced_thread);
MAP_DEFINE(traced_processes, pid_t, struct traced_process);

/* Where a round of looking at the threads goes on. */
struct thread_round {
    size_t next_slot;
    uint64_t due;
};

struct tracer {
    struct tracer_birth birth;
    uint64_t started;       /* since boot */
    pid_t command;          /* or 0 */
    bool before_exec;       /* of the command, which is a copy of hotline until then */
    bool command_has_ended; /* and is our child */
    bool is_ending;
    uint64_t now; /* of what is being dealt with */

    struct traced_client clients[CLIENT_COUNT];
    uint64_t next_flush;
    bool has_reported; /* since the last flush */
    VEC(struct thread_hold) holds;
    uint64_t hold_count;

    pid_vec adopted; /* for the next join */
    struct traced_threads threads;
    struct traced_processes processes;
    size_t turn; /* the slot of the thread that was last asked for news */

    struct thread_round sampling;
    bool reports_queued;
    uint64_t interval;  /* in force */
    uint64_t unclaimed; /* CPU time that threads used between their last sample and their end */

    VEC(struct traced_site) sites;
    unsigned registers; /* that it may use */
    struct thread_round arming;
    uint64_t next_review;

    /* From resuming a thread until hearing of its next stop, if that comes at once. */
    uint64_t stop_cost, stop_costs[STOP_COSTS_KEPT];
    uint64_t stop_costs_taken, timed_hits;
    uint64_t calls_paid_until; /* see breakpoints_want_calls() */
};

static inline bool tracer_is_sampling(const struct tracer *tracer)
{
    const struct traced_client *sampler = &tracer->clients[CLIENT_SAMPLER];
    return (sampler->has_joined && sampler->join.interval) ||
           tracer->clients[CLIENT_LABELLER].has_joined;
}

static inline struct traced_process *tracer_process(struct tracer *tracer, pid_t pid)
{
    return traced_processes_insert(&tracer->processes, pid, NULL);
}

/* clients.c: requests, reports and holds. */

void clients_read(struct tracer *tracer, enum tracer_client number);
void clients_write(struct tracer *tracer, enum tracer_client number);
void clients_dismiss(struct tracer *tracer);
/* Each of the `tend` functions does what is due, and returns when it next wants to be called. */
uint64_t clients_tend(struct tracer *tracer);
/* A record about a task or a mapping, for every client. */
void clients_tell(struct tracer *tracer, struct record record);
/* A sample or a loss, for one client. `thread` goes with the sample of a held thread. */
void clients_report(struct tracer *tracer, enum tracer_client client, struct tracer_report report,
                    struct bytes thread);
void clients_warn(struct tracer *tracer, const char *format, ...) PRINTF_LIKE(2, 3);
/* Whether a thread can be held for the client. */
bool clients_can_hold(const struct tracer *tracer, enum tracer_client client);
/* Leaves a stopped thread as it is, until the client has dealt with all that it has been sent. The
 * reports that it is to read the thread for have `hold_count + 1` as their hold. */
void clients_hold(struct tracer *tracer, enum tracer_client client, pid_t tid,
                  struct traced_thread *thread);

/* threads.c: following the tracees. */

/* Seizes every thread in scope, without stopping any. Returns 0, or an errno for `*failed`. */
int threads_attach(struct tracer *tracer, pid_t *failed);
/* Deals with a stop or an exit. False if there was none. */
bool threads_serve(struct tracer *tracer);
void threads_interrupt(pid_t tid, struct traced_thread *thread);
void threads_resume(struct tracer *tracer, pid_t tid, struct traced_thread *thread, int signal);
/* Reads its status. False if it is gone. */
bool threads_look_at(struct tracer *tracer, pid_t tid, struct traced_thread *thread);
/* Reads a process's mappings through one of its threads, and tells of the new ones. */
void threads_read_mappings(struct tracer *tracer, pid_t pid, pid_t tid);
/* Offers `take` the running ones among the threads that pass `is_wanted`, until it returns false.
 * Returns whether any of them has run lately. */
bool threads_find_running(struct tracer *tracer, struct thread_round *round,
                          bool (*is_wanted)(struct tracer *, pid_t, struct traced_thread *),
                          bool (*take)(pid_t, struct traced_thread *));
void threads_forget(struct tracer *tracer);

/* sampling.c */

uint64_t sampling_tend(struct tracer *tracer);
/* Samples a thread that has stopped as asked, and resumes it. */
void sampling_take(struct tracer *tracer, pid_t tid, struct traced_thread *thread,
                   const struct tracee_state *state);
/* The same while there is a labeller, for which it holds the thread. */
void sampling_hold(struct tracer *tracer, pid_t tid, struct traced_thread *thread,
                   const struct tracee_state *state, bool wants_sample, bool wants_inspection);
void sampling_ask_for_inspection(struct tracer *tracer, pid_t tid);
void sampling_end_thread(struct tracer *tracer, pid_t tid, const struct traced_thread *thread);

/* breakpoints.c: which sites a thread is armed for. */

void breakpoints_add(struct tracer *tracer, struct tracer_site site);
void breakpoints_set_mode(struct tracer *tracer, uint32_t trap, enum trap_mode mode);
void breakpoints_remove_all(struct tracer *tracer);
/* After a change of the process's mappings. */
void breakpoints_follow(struct tracer *tracer, pid_t pid);
uint64_t breakpoints_tend(struct tracer *tracer);
/* Sets the registers of a stopped thread as they should be now. */
void breakpoints_update(struct tracer *tracer, pid_t tid, struct traced_thread *thread);
/* Whether a thread that is being resumed should stop at its system calls. */
bool breakpoints_want_calls(struct tracer *tracer, struct traced_thread *thread);
/* Reports the hit of a thread that has stopped for one, and holds or resumes it. */
void breakpoints_take_hit(struct tracer *tracer, pid_t tid, struct traced_thread *thread,
                          const struct tracee_state *state);
void breakpoints_report_losses(struct tracer *tracer);

/* semaphores.c: the counts that tell a program that its USDT markers are watched. */

/* Raises those of the process's placed sites, and lowers the others that we have raised. */
void semaphores_update(struct tracer *tracer, pid_t pid, struct traced_process *process);
/* For a new process, which has a copy of its parent's memory. */
void semaphores_inherit(struct tracer *tracer, pid_t pid, pid_t parent);

/* timing.c: what timing calls takes. */

void timing_watch_return(struct tracer *tracer, pid_t tid, struct return_watch watch);
/* Ends the watches of one trap, or of all if that is NULL. */
void timing_forget_returns(struct tracer *tracer, const uint32_t *trap);
/* For a hit at a timed site. Now and then it has the thread hit that again, to see what a stop
 * costs, and returns true; such a hit is not to be reported. */
bool timing_repeats_hit(struct tracer *tracer, pid_t tid, struct traced_thread *thread);
/* Just before a thread is resumed. */
void timing_end_stop(const struct tracer *tracer, struct traced_thread *thread);

/* trap_signal.c: keeping our SIGTRAPs from changing what the program has set for that signal. */

/* Whether a stopped thread can be armed. If not, `barred_at` is set. */
bool trap_signal_allows(struct tracer *tracer, pid_t tid, struct traced_thread *thread);
/* The same for a barred thread that need not be stopped. */
bool trap_signal_allows_again(struct tracer *tracer, pid_t tid, struct traced_thread *thread);
/* Undoes what a hit has done to the thread's signal mask. */
void trap_signal_mend(struct tracer *tracer, pid_t tid, struct traced_thread *thread);

enum trap_warning { WARNING_BARRED, WARNING_HANDLER, WARNING_REGISTERS, WARNING_SEMAPHORE };

/* Whether the process has yet to have this warning, which it then must get. */
static inline bool tracer_is_new_warning(struct traced_process *process, enum trap_warning warning)
{
    bool is_new = !(process->warned >> warning & 1);
    process->warned |= 1U << warning;
    return is_new;
}
