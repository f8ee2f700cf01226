/* The tracer's process: its start, its loop and its end. */
#include <dirent.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/crash.h"
#include "base/thread.h"
#include "capture/ptrace/tracer/tracer.h"

/* While it lets go, an exit can come without a word. */
#define PARTING_LOOK_NS (10 * NS_PER_MS)

enum { NEWS_PER_ROUND = 16, STAT_ARGUMENTS = 48 };

struct tracer_loop {
    struct tracer tracer;
    int signal_fd;
    bool has_news;
};

/* The command line is rewritten too, for those who search by that. */
static void take_own_name(void)
{
    prctl(PR_SET_NAME, TRACER_NAME);
    AUTO_FREE struct buf text = {0};
    char *at = procfs_read(&text, "/proc/self/stat") ? strrchr(text.data, ')') : NULL;
    for (int field = 2; at && field < STAT_ARGUMENTS; field++)
        at = strchr(at + 1, ' ');
    uintptr_t start = at ? strtoull(at, &at, 10) : 0, end = at ? strtoull(at, NULL, 10) : 0;
    if (start < end)
        strncpy((char *)start, TRACER_NAME, end - start - 1);
}

/* Others wait for the end of hotline's pipes and terminals, and must not wait for us. */
static void close_inherited(const struct tracer_birth *birth)
{
    DIR *folder = opendir("/proc/self/fd");
    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        bool is_ours = fd == birth->control || fd == dirfd(folder);
        for (size_t i = 0; i < CLIENT_COUNT; i++)
            is_ours |= fd == birth->channels[i];
        if (!is_ours)
            close(fd);
    }
    if (folder)
        closedir(folder);
}

static void end(struct tracer *tracer)
{
    tracer->is_ending = true;
    clients_dismiss(tracer);
}

/* A command that signals its parent means hotline. */
static void on_signal(struct tracer *tracer, const struct signalfd_siginfo *signal)
{
    if (tracer->birth.start_command && (pid_t)signal->ssi_pid == tracer->command)
        kill(tracer->birth.hotline, (int)signal->ssi_signo);
    else
        end(tracer);
}

static void read_signals(struct tracer_loop *loop)
{
    struct signalfd_siginfo signals[4];
    ssize_t got = read(loop->signal_fd, signals, sizeof signals);
    for (ssize_t i = 0; i < got / (ssize_t)sizeof *signals; i++)
        if (signals[i].ssi_signo != SIGCHLD)
            on_signal(&loop->tracer, &signals[i]);
    loop->has_news = true;
}

static void wait_and_serve(struct tracer_loop *loop, uint64_t deadline)
{
    struct tracer *tracer = &loop->tracer;
    struct pollfd fds[CLIENT_COUNT + 2] = {
        [CLIENT_COUNT] = {loop->signal_fd, POLLIN, 0},
        {tracer->is_ending ? -1 : tracer->birth.control, POLLIN, 0}};
    for (enum tracer_client i = 0; i < CLIENT_COUNT; i++)
        fds[i] = (struct pollfd){tracer->clients[i].fd,
                                 POLLIN | (tracer->clients[i].is_flushing ? POLLOUT : 0), 0};
    poll_until(fds, COUNT_OF(fds), loop->has_news ? 0 : deadline);
    tracer->now = clock_now();
    if (fds[CLIENT_COUNT + 1].revents)
        end(tracer);
    if (fds[CLIENT_COUNT].revents)
        read_signals(loop);
    for (enum tracer_client i = 0; i < CLIENT_COUNT; i++) {
        if (fds[i].revents & POLLOUT)
            clients_write(tracer, i);
        if (fds[i].revents & ~POLLOUT)
            clients_read(tracer, i);
    }
    for (int i = 0; loop->has_news && i < NEWS_PER_ROUND; i++)
        loop->has_news = threads_serve(tracer);
}

static bool has_clients(const struct tracer *tracer)
{
    bool any = false;
    for (size_t i = 0; i < CLIENT_COUNT; i++)
        any |= tracer->clients[i].has_joined;
    return any;
}

/* An armed thread would die of its next hit, so it is waited for however long it takes to stop. One
 * that we have only interrupted may still need its system call mended. */
static bool can_let_go(const struct tracer *tracer, bool is_patient)
{
    map_each (slot, &tracer->threads) {
        const struct traced_thread *thread = &slot->value;
        struct task_status status;
        if ((thread->traps.enabled || thread->traps.owes_stop ||
             (is_patient && thread->is_interrupted)) &&
            procfs_status(thread->pid, slot->key, &status) && !strchr("ZX", status.state))
            return false;
    }
    return true;
}

/* Returns when the tracees are to be let go, which the end of this thread does without waking any
 * of them, as PTRACE_DETACH would. */
static void *serve(void *argument)
{
    struct tracer_loop *loop = argument;
    struct tracer *tracer = &loop->tracer;
    thread_hurry();
    for (uint64_t wanted_at = 0;;) {
        tracer->now = clock_now();
        uint64_t sampling = sampling_tend(tracer), arming = breakpoints_tend(tracer);
        uint64_t reporting = clients_tend(tracer), due = MIN(MIN(sampling, arming), reporting);
        if (has_clients(tracer) || (!tracer->threads.count && !tracer->is_ending))
            wanted_at = 0;
        else if (can_let_go(tracer, tracer->now < (wanted_at = wanted_at ?: tracer->now) + TICK_NS))
            return (void *)(intptr_t)gettid();
        wait_and_serve(loop, wanted_at ? tracer->now + PARTING_LOOK_NS : due);
    }
}

static void serve_once(struct tracer_loop *loop)
{
    void *tid;
    pthread_join(thread_start(TRACER_NAME, serve, loop), &tid);
    /* The kernel lets the tracees go a moment after that. */
    while (tgkill(getpid(), (pid_t)(intptr_t)tid, 0) == 0)
        sched_yield();
    threads_forget(&loop->tracer);
    loop->has_news = true;
}

static int catch_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGQUIT);
    return signal_fd_open(&signals);
}

void tracer_main(const struct tracer_birth *birth)
{
    sigset_t blocked;
    sigfillset(&blocked);
    crash_remove_faults(&blocked);
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    signal(SIGCHLD, SIG_DFL); /* if it is ignored, no stop is signalled */
    struct tracer_loop loop = {
        .tracer = {.birth = *birth, .command = birth->command, .registers = DEBUG_REGISTERS}};
    struct tracer *tracer = &loop.tracer;
    if (birth->start_command) {
        prctl(PR_SET_CHILD_SUBREAPER, 1); /* so that orphans stay our descendants */
        pid_t command = birth->start_command(birth->argument);
        tracer->command = command < 0 ? -errno : command;
    }
    setsid();
    take_own_name();
    close_inherited(birth);
    if (birth->start_command)
        send(birth->control, &tracer->command, sizeof tracer->command, MSG_NOSIGNAL);
    struct task_status status = {0};
    procfs_status(getpid(), getpid(), &status);
    tracer->started = status.started;
    for (size_t i = 0; i < CLIENT_COUNT; i++)
        tracer->clients[i].fd = birth->channels[i];
    loop.signal_fd = catch_signals();

    while (!tracer->is_ending)
        serve_once(&loop);
    /* The end of its parent sends the command SIGTERM, which a stopped one would not act on. */
    if (tracer->command > 0 && waitpid(tracer->command, NULL, WNOHANG) <= 0)
        kill(tracer->command, SIGCONT);
    _exit(0);
}
