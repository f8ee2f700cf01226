/* Following the tracees: their threads, forks, execs, signals and job control. */
#include <errno.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/ptrace/tracer/tracer.h"

/* WNOWAIT leaves a signal with its tracee, which so gets it even if we are killed in between. */
/* Since Linux 4.7 every tracee counts without __WALL. Before, waitid() refuses that flag, and the
 * tracer can only be a command's parent. */
#define PEEK_AT_NEWS (WEXITED | WSTOPPED | WNOWAIT | WNOHANG)
#define FOLLOW_CHILDREN (PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK)

enum {
    CALL_STOP = SIGTRAP | 0x80,
    COLD_LOOKS_PER_ROUND = 8,
    /* For thread_traps.early_stops, of which each system call takes two. */
    PROGRAM_EARLY_STOPS = 300,
    THREAD_EARLY_STOPS = 24,
};

static struct traced_thread *add_thread(struct tracer *tracer, pid_t pid, pid_t tid)
{
    struct traced_thread *thread = traced_threads_insert(&tracer->threads, tid, NULL);
    *thread = (struct traced_thread){.pid = pid,
                                     .usage = procfs_thread_usage(tid),
                                     .warm_until = tracer->now + TICK_NS,
                                     .stopped_at = tracer->now};
    thread->credited = thread->usage.time;
    procfs_status(pid, tid, &thread->status);
    thread->credited_to_calls = thread->status.system_time;
    return thread;
}

/* Returns 0 or an errno. */
static int seize(struct tracer *tracer, pid_t pid, pid_t tid, bool is_whole)
{
    long options = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC | (is_whole ? FOLLOW_CHILDREN : 0);
    if (ptrace(PTRACE_SEIZE, tid, NULL, options) == 0) {
        struct traced_thread *thread = add_thread(tracer, pid, tid);
        if (strchr("Tt", thread->status.state)) /* as a command is that is held at its start */
            thread->traps.early_stops = PROGRAM_EARLY_STOPS;
        return 0;
    }
    int code = errno;
    struct task_status status;
    bool has_ended = !procfs_status(pid, tid, &status) || strchr("ZX", status.state);
    /* Or it is a new one, which came to us with its parent. */
    return has_ended || procfs_status_field(tid, "TracerPid") == gettid() ? 0 : code;
}

/* The processes all of whose threads are in scope. */
static void list_whole_processes(const struct tracer *tracer, pid_vec *out)
{
    const struct scope *scope = tracer->birth.scope;
    vec_each (pid, &scope->pids)
        vec_push(out, *pid);
    vec_each (pid, &tracer->adopted)
        vec_push(out, *pid);
    if (scope->is_command)
        vec_push(out, tracer->birth.command ?: getpid());
    procfs_add_descendants(out, scope_children_since(scope, tracer->started));
    vec_keep_if(pid, out,
                *pid != getpid() && *pid != tracer->birth.hotline &&
                    (scope->is_command || *pid != tracer->command));
}

int threads_attach(struct tracer *tracer, pid_t *failed)
{
    if (waitid(P_ALL, 0, &(siginfo_t){0}, PEEK_AT_NEWS | __WALL) && errno == EINVAL)
        return EINVAL;
    const struct scope *scope = tracer->birth.scope;
    AUTO_FREE pid_vec pids = {0}, tids = {0};
    int code = 0;
    /* This ends, since a seized thread that starts another waits for us. */
    for (size_t before = SIZE_MAX; !code && before != tracer->threads.count;) {
        before = tracer->threads.count;
        pids.count = 0;
        list_whole_processes(tracer, &pids);
        vec_each (pid, &pids) {
            /* A descendant may be another user's by now, or have a tracer of its own. */
            bool is_needed = *pid == tracer->command || pids_contain(&scope->pids, *pid);
            tids.count = 0;
            procfs_list_threads(*pid, &tids);
            vec_each (tid, &tids)
                if (!code && !traced_threads_find(&tracer->threads, *tid)) {
                    int refusal = seize(tracer, *pid, *failed = *tid, true);
                    code = is_needed ? refusal : 0;
                }
        }
    }
    vec_each (tid, &scope->tids)
        if (!code && !traced_threads_find(&tracer->threads, *tid))
            code = seize(tracer, procfs_process_of(*tid), *failed = *tid, false);
    return code;
}

static void tell_name(struct tracer *tracer, pid_t tid, const struct traced_thread *thread,
                      bool is_exec)
{
    clients_tell(tracer, (struct record){.kind = RECORD_COMM,
                                         .pid = thread->pid,
                                         .tid = tid,
                                         .comm = {thread->status.name, is_exec}});
}

/* The process may have ended by the time that hotline hears of it. */
static void tell_command_line(struct tracer *tracer, pid_t pid)
{
    AUTO_FREE struct buf line = {0};
    procfs_command_line(pid, &line);
    if (line.length)
        clients_tell(tracer, (struct record){.kind = RECORD_COMMAND_LINE,
                                             .pid = pid,
                                             .tid = pid,
                                             .command_line = line.data});
}

bool threads_look_at(struct tracer *tracer, pid_t tid, struct traced_thread *thread)
{
    struct task_status status;
    if (!procfs_status(thread->pid, tid, &status))
        return false;
    bool was_renamed = strcmp(status.name, thread->status.name) != 0;
    thread->status = status;
    thread->looked_at = tracer->now;
    if (was_renamed)
        tell_name(tracer, tid, thread, false);
    return true;
}

static bool is_running(struct tracer *tracer, pid_t tid, struct traced_thread *thread)
{
    if (!threads_look_at(tracer, tid, thread))
        return false;
    bool can_run = thread->status.state == 'R';
    if (!can_run && tracer->now < thread->warm_until)
        return false;
    uint64_t before = thread->usage.time;
    thread->usage = procfs_thread_usage(tid);
    if (can_run || thread->usage.time != before)
        thread->warm_until = tracer->now + TICK_NS;
    /* One that has had no CPU since we let it go is still where we put it, as in a handler. */
    return can_run && (!thread->usage.turns || thread->usage.turns != thread->turns_at_stop);
}

bool threads_find_running(struct tracer *tracer, struct thread_round *round,
                          bool (*is_wanted)(struct tracer *, pid_t, struct traced_thread *),
                          bool (*take)(pid_t, struct traced_thread *))
{
    size_t first = round->next_slot, cold_looks = 0;
    bool any_is_warm = false;
    for (size_t i = first; i < first + tracer->threads.capacity; i++) {
        size_t at = i % tracer->threads.capacity;
        struct traced_threads_slot *slot = &tracer->threads.slots[at];
        struct traced_thread *thread = &slot->value;
        if (!slot->used || !is_wanted(tracer, slot->key, thread))
            continue;
        if (tracer->now >= thread->warm_until) {
            if (cold_looks++ >= COLD_LOOKS_PER_ROUND)
                continue;
            round->next_slot = at + 1;
        }
        if (!thread->is_interrupted && !thread->hold && is_running(tracer, slot->key, thread) &&
            !take(slot->key, thread)) {
            round->next_slot = at + 1;
            return true;
        }
        any_is_warm |= tracer->now < thread->warm_until;
    }
    return any_is_warm;
}

void threads_read_mappings(struct tracer *tracer, pid_t pid, pid_t tid)
{
    struct snapshot fresh = {0};
    const struct traced_thread *thread = traced_threads_find(&tracer->threads, tid);
    bool has_changed = mappings_refresh(&tracer_process(tracer, pid)->mappings, pid, tid,
                                        thread->status.mapped_bytes, &fresh);
    for (struct record record; snapshot_next(&fresh, &record);)
        clients_tell(tracer, record);
    if (has_changed)
        breakpoints_follow(tracer, pid);
}

void threads_interrupt(pid_t tid, struct traced_thread *thread)
{
    thread->is_interrupted = ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) == 0;
}

void threads_resume(struct tracer *tracer, pid_t tid, struct traced_thread *thread, int signal)
{
    breakpoints_update(tracer, tid, thread);
    thread->hold = thread->hit_address = 0;
    thread->is_followed = !thread->is_interrupted && breakpoints_want_calls(tracer, thread);
    thread->is_in_call &= thread->is_followed;
    timing_end_stop(tracer, thread);
    ptrace(thread->is_followed ? PTRACE_SYSCALL : PTRACE_CONT, tid, NULL, (long)signal);
}

static void forget_process(struct tracer *tracer, pid_t pid)
{
    struct traced_process *process = traced_processes_find(&tracer->processes, pid);
    if (!process)
        return;
    mappings_forget(&process->mappings);
    vec_free(&process->placed);
    vec_free(&process->raised);
    traced_processes_remove(&tracer->processes, pid);
}

/* A new thread or process stops before its first instruction, and its parent stops too. We may
 * hear of either first. */
static struct traced_thread *on_birth(struct tracer *tracer, pid_t tid)
{
    pid_t pid = procfs_process_of(tid);
    struct traced_thread *thread = add_thread(tracer, pid > 0 ? pid : tid, tid);
    thread->is_young = true;
    thread->traps.early_stops = THREAD_EARLY_STOPS;
    pid_t parent = thread->pid == tid ? thread->status.parent : thread->pid;
    clients_tell(tracer, (struct record){.kind = RECORD_FORK,
                                         .pid = thread->pid,
                                         .tid = tid,
                                         .task = {.parent_pid = parent, .parent_tid = parent}});
    tell_name(tracer, tid, thread, false);
    if (thread->pid == tid && tracer->clients[CLIENT_PROBER].has_joined) {
        semaphores_inherit(tracer, tid, parent);
        threads_read_mappings(tracer, tid, tid);
    }
    return thread;
}

static void on_parenthood(struct tracer *tracer, pid_t parent)
{
    unsigned long child;
    siginfo_t info;
    if (ptrace(PTRACE_GETEVENTMSG, parent, NULL, &child) ||
        traced_threads_find(&tracer->threads, (pid_t)child))
        return;
    /* It may have come and gone already. */
    if (waitid(P_PID, (id_t)child, &info, PEEK_AT_NEWS) == 0)
        on_birth(tracer, (pid_t)child);
}

static void on_exec(struct tracer *tracer, pid_t pid)
{
    /* Whichever thread did it now has the main thread's id. The kernel refuses all requests for
     * that id until we have taken the news, since they might be meant for its former owner. */
    waitid(P_PID, (id_t)pid, &(siginfo_t){0}, WSTOPPED | WNOHANG);
    unsigned long former_tid = (unsigned long)pid;
    ptrace(PTRACE_GETEVENTMSG, pid, NULL, &former_tid);
    const struct traced_thread *found = traced_threads_find(&tracer->threads, (pid_t)former_tid);
    struct traced_thread former =
        found && !tracer->before_exec ? *found : (struct traced_thread){0};
    traced_threads_remove(&tracer->threads, (pid_t)former_tid);
    forget_process(tracer, pid);
    struct traced_thread *thread = add_thread(tracer, pid, pid);
    thread->credited = former.pid ? former.credited : thread->credited;
    thread->is_young = former.is_young;
    thread->turns_at_stop = thread->usage.turns;
    thread->traps.early_stops = PROGRAM_EARLY_STOPS;
    tell_name(tracer, pid, thread, true);
    tell_command_line(tracer, pid);
    tracer->before_exec = false;
    if (tracer->clients[CLIENT_PROBER].has_joined)
        threads_read_mappings(tracer, pid, pid);
    if (clients_can_hold(tracer, CLIENT_PROBER))
        clients_hold(tracer, CLIENT_PROBER, pid, thread);
    else
        threads_resume(tracer, pid, thread, 0);
}

/* It stays stopped until SIGCONT, once it has taken a SIGTRAP that would be its end without us. */
static void on_job_control(struct tracer *tracer, pid_t tid, struct traced_thread *thread)
{
    breakpoints_update(tracer, tid, thread);
    ptrace(thread->traps.owes_stop ? PTRACE_CONT : PTRACE_LISTEN, tid, NULL, NULL);
}

static void on_call(struct tracer *tracer, pid_t tid, struct traced_thread *thread)
{
    struct tracee_call call = tracee_inspect_call(tid);
    thread->is_in_call = call.is_entry;
    if (call.sets_trap_action)
        tracer_process(tracer, thread->pid)->action_read_at = 0;
    /* This stop has used up our request, which may yet make the call fail. Only the stop that we
     * asked for can mend that. */
    if (thread->is_interrupted)
        threads_interrupt(tid, thread);
    threads_resume(tracer, tid, thread, 0);
}

static void on_stop(struct tracer *tracer, pid_t tid, int number, int event)
{
    if (event == PTRACE_EVENT_CLONE || event == PTRACE_EVENT_FORK || event == PTRACE_EVENT_VFORK)
        on_parenthood(tracer, tid);
    struct traced_thread *thread = traced_threads_find(&tracer->threads, tid);
    if (!thread)
        thread = on_birth(tracer, tid);
    thread->stopped_at = tracer->now;
    if (event == PTRACE_EVENT_EXEC)
        return on_exec(tracer, tid);
    if (number == CALL_STOP)
        return on_call(tracer, tid, thread);
    bool wants_sample = thread->wants_sample && event == PTRACE_EVENT_STOP;
    bool wants_inspection = thread->wants_inspection && event == PTRACE_EVENT_STOP;
    /* Any other stop answers the request. */
    thread->is_interrupted = thread->wants_sample = thread->wants_inspection = thread->is_in_call =
        false;
    if (event == PTRACE_EVENT_STOP && number != SIGTRAP)
        return on_job_control(tracer, tid, thread);

    /* A signal that the program ignores wakes it only because it is traced, so that case needs the
     * mending of system calls too. */
    struct tracee_state state;
    bool is_inspected = (!event || event == PTRACE_EVENT_STOP) && tracee_inspect(tid, &state);
    if (is_inspected && (wants_sample || wants_inspection) &&
        tracer->clients[CLIENT_LABELLER].has_joined)
        return sampling_hold(tracer, tid, thread, &state, wants_sample, wants_inspection);
    if (is_inspected && wants_sample)
        return sampling_take(tracer, tid, thread, &state);
    if (tracer_is_sampling(tracer))
        thread->turns_at_stop = procfs_thread_usage(tid).turns;
    if (is_inspected && !event && number == SIGTRAP && tracee_is_at_breakpoint(tid))
        return breakpoints_take_hit(tracer, tid, thread, &state);
    /* A handler may run with SIGTRAP blocked, so we look again at its first instruction. */
    if (!event && thread->traps.enabled &&
        tracer_process(tracer, thread->pid)->action == SIGTRAP_CAUGHT)
        threads_interrupt(tid, thread);
    threads_resume(tracer, tid, thread, event ? 0 : number);
}

/* The command stays a zombie, so that its id names no stranger while hotline runs. */
static void on_command_end(struct tracer *tracer, const siginfo_t *info)
{
    int status = info->si_status + (info->si_code == CLD_EXITED ? 0 : 128);
    tracer->command_has_ended = true;
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    clients_dismiss(tracer);
    send(tracer->birth.control, &status, sizeof status, MSG_NOSIGNAL);
}

static void on_end(struct tracer *tracer, siginfo_t info)
{
    pid_t tid = info.si_pid;
    struct traced_thread *thread = traced_threads_find(&tracer->threads, tid);
    if (thread) {
        sampling_end_thread(tracer, tid, thread);
        clients_tell(tracer, (struct record){.kind = RECORD_EXIT, .pid = thread->pid, .tid = tid});
        forget_process(tracer, tid);
        traced_threads_remove(&tracer->threads, tid);
    }
    if (tid == tracer->command && tracer->birth.start_command)
        on_command_end(tracer, &info);
    else
        waitid(P_PID, (id_t)tid, &info, WEXITED | WNOHANG);
}

/* Of thread `tid`, or of any if that is 0. */
static bool serve_news(struct tracer *tracer, pid_t tid)
{
    siginfo_t info = {0};
    if (waitid(tid ? P_PID : P_ALL, (id_t)tid, &info, PEEK_AT_NEWS) || !info.si_pid)
        return false;
    tracer->now = clock_now();
    if (info.si_code == CLD_TRAPPED)
        on_stop(tracer, info.si_pid, info.si_status & 0xff, info.si_status >> 8);
    else if (info.si_code == CLD_STOPPED) /* a child that we do not trace */
        waitid(P_PID, (id_t)info.si_pid, &info, WSTOPPED | WNOHANG);
    else
        on_end(tracer, info);
    return true;
}

/* There must be a thread. */
static pid_t next_in_turn(struct tracer *tracer)
{
    do
        tracer->turn = (tracer->turn + 1) % tracer->threads.capacity;
    while (!tracer->threads.slots[tracer->turn].used);
    return tracer->threads.slots[tracer->turn].key;
}

bool threads_serve(struct tracer *tracer)
{
    /* Asked for anyone's news, the kernel would now tell only of the command's zombie. */
    if (tracer->command_has_ended) {
        for (size_t left = tracer->threads.count; left; left--)
            if (serve_news(tracer, next_in_turn(tracer)))
                return true;
        return false;
    }
    if (!serve_news(tracer, 0))
        return false;
    /* The kernel looks at its tracees in a fixed order, so a few that stop all the time would keep
     * the rest stopped. Hence each is also asked in its turn. */
    if (tracer->threads.count > 1)
        serve_news(tracer, next_in_turn(tracer));
    return true;
}

void threads_forget(struct tracer *tracer)
{
    map_each (slot, &tracer->threads)
        forget_process(tracer, slot->value.pid);
    traced_threads_free(&tracer->threads);
}
