#include "capture/target/command.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/crash.h"
#include "base/intern.h"
#include "base/thread.h"
#include "capture/refusal.h"
#include "capture/target/exit_monitor.h"

#define GRACE_NS (2 * NS_PER_SECOND)

enum { STATUS_NOT_RUN = 127 };

static _Atomic pid_t group_to_end_on_crash;

static void end_group_on_crash(void)
{
    pid_t group = group_to_end_on_crash;
    if (group)
        kill(-group, SIGTERM);
}

static int check_runnable(const char *path)
{
    struct stat status;
    if (stat(path, &status))
        return errno;
    if (S_ISDIR(status.st_mode))
        return EISDIR;
    return faccessat(AT_FDCWD, path, X_OK, AT_EACCESS) ? errno : 0;
}

static struct error *cannot_run(int code, const char *path)
{
    return error_advise(error_errno(code, "cannot run '%s'", path), "%s",
                        code == EACCES ? "check that it is executable (chmod +x)"
                                       : "check the path");
}

static struct error *find_program(const char *name, const char **out)
{
    if (strchr(name, '/')) {
        int code = check_runnable(name);
        *out = intern(name);
        return code ? cannot_run(code, name) : NULL;
    }
    const char *folders = getenv("PATH") ? getenv("PATH") : "/usr/local/bin:/usr/bin:/bin";
    for (*out = NULL; !*out; folders++) {
        int length = (int)strcspn(folders, ":");
        AUTO_FREE char *path = xasprintf("%.*s/%s", MAX(length, 1), length ? folders : ".", name);
        if (!check_runnable(path))
            *out = intern(path);
        folders += length;
        if (!*folders)
            break;
    }
    if (*out)
        return NULL;
    struct error *error = error_new("command not found: '%s'", name);
    return check_runnable(name) ? error_advise(error, "give its path, or check PATH")
                                : error_advise(error, "did you mean ./%s?", name);
}

static struct error *open_output(struct command_process *command)
{
    struct winsize size = {.ws_row = 24, .ws_col = 80};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    int ends[2];
    struct termios modes;
    if (openpty(&ends[0], &ends[1], NULL, NULL, &size) == 0 && tcgetattr(ends[1], &modes) == 0) {
        modes.c_oflag &= ~(tcflag_t)OPOST; /* keep the bytes as they were written */
        tcsetattr(ends[1], TCSANOW, &modes);
    } else if (pipe(ends)) { /* a bare chroot has no ptys */
        return error_advise(error_errno(errno, "cannot capture the command's output"),
                            "raise the limit (ulimit -n)");
    }
    fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    fcntl(ends[1], F_SETFD, FD_CLOEXEC);
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    command->output = ends[0];
    /* We hold its side open too, or ours would poll as hung up for ever after the command's end. */
    command->output_peer = ends[1];
    return NULL;
}

/* Our handlers must not run in the child. What we inherited as ignored stays ignored. */
static void reset_signals(void)
{
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            signal(number, SIG_DFL);
    }
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static void detach_to_pty(int pty)
{
    setsid();
    ioctl(pty, TIOCSCTTY, 0);
    if (isatty(STDIN_FILENO))
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(pty, STDOUT_FILENO);
    dup2(pty, STDERR_FILENO);
}

/* Other threads may have held locks at the fork, so only async-signal-safe calls will do. */
static _Noreturn void run_child(const struct command_process *command, char **words,
                                enum target_output output, int gate)
{
    reset_signals();
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (output == OUTPUT_CAPTURED)
        detach_to_pty(command->output_peer);
    else if (command->has_own_group)
        setpgid(0, 0);
    if (output == OUTPUT_TO_STDERR)
        dup2(STDERR_FILENO, STDOUT_FILENO);

    char go;
    if (write(gate, "", 1) == 1 && TEMP_FAILURE_RETRY(read(gate, &go, 1)) == 1) {
        execvp(command->path, words);
        int code = errno;
        (void)!write(gate, &code, sizeof code);
    }
    _exit(STATUS_NOT_RUN);
}

struct command_birth {
    const struct command_process *command;
    char **words;
    enum target_output output;
    int gate[2];
};

/* In hotline or in the tracer. */
static pid_t fork_command(void *argument)
{
    const struct command_birth *birth = argument;
    pid_t pid = fork();
    if (pid == 0) {
        close(birth->gate[0]);
        run_child(birth->command, birth->words, birth->output, birth->gate[1]);
    }
    return pid;
}

/* Yama lets an ordinary user trace only descendants, so there the tracer is the parent. */
static struct error *start_processes(struct command_process *command, const struct scope *scope,
                                     struct command_birth *birth)
{
    if (!ptrace_is_privileged()) {
        struct error *error = tracer_link_open(scope, 0, fork_command, birth, &command->tracer);
        command->pid = error ? 0 : tracer_link_command(command->tracer);
        return error;
    }
    pid_t pid = fork_command(birth);
    if (pid < 0)
        return error_advise(error_errno(errno, "cannot start '%s'", birth->words[0]),
                            "raise the limit on processes (ulimit -u) or memory");
    command->pid = pid;
    struct error *error = tracer_link_open(scope, pid, NULL, NULL, &command->tracer);
    command->monitor = exit_monitor_start(&(pid_vec){&command->pid, 1, 1}, &(pid_vec){0});
    return error;
}

static bool have_terminal(void)
{
    int fd = open("/dev/tty", O_RDONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (fd >= 0)
        close(fd);
    return fd >= 0;
}

struct error *command_start(struct command_process *command, const struct scope *scope,
                            char **words, enum target_output output)
{
    /* A command that shares our terminal stays in our job, so that it can read the keyboard, and
     * Ctrl-C, Ctrl-Z and fg act on it as they would without us. */
    *command =
        (struct command_process){.gate = -1,
                                 .output = -1,
                                 .output_peer = -1,
                                 .has_own_group = output == OUTPUT_CAPTURED || !have_terminal()};
    struct error *error = find_program(words[0], &command->path);
    if (!error && output == OUTPUT_CAPTURED)
        error = open_output(command);
    if (error)
        return error;
    struct command_birth birth = {.command = command, .words = words, .output = output};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, birth.gate))
        return error_advise(error_errno(errno, "cannot start '%s'", words[0]),
                            "raise the limit (ulimit -n)");

    signal(SIGCHLD, SIG_DFL); /* if we inherited SIG_IGN, the exit status would be thrown away */
    error = start_processes(command, scope, &birth);
    close(birth.gate[1]);
    command->gate = birth.gate[0];
    if (error)
        return error;
    char ready; /* its group exists from here on */
    (void)!TEMP_FAILURE_RETRY(read(command->gate, &ready, 1));
    if (command->has_own_group) {
        group_to_end_on_crash = command->pid;
        crash_add_cleanup(end_group_on_crash);
    }
    return NULL;
}

static void close_once(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

struct error *command_release(struct command_process *command)
{
    int code = 0;
    if (send(command->gate, "", 1, MSG_NOSIGNAL) == 1)
        (void)!TEMP_FAILURE_RETRY(read(command->gate, &code, sizeof code));
    close_once(&command->gate);
    if (code == ENOENT)
        return error_new("cannot run '%s': the interpreter or loader that it names is missing; "
                         "see its #! line, or 'readelf -l'",
                         command->path);
    return code ? cannot_run(code, command->path) : NULL;
}

int command_exit_fd(const struct command_process *command)
{
    return command->monitor ? exit_monitor_fd(command->monitor)
                            : tracer_link_exit_fd(command->tracer);
}

bool command_has_ended(const struct command_process *command, int *status)
{
    if (!command->monitor)
        return command->pid && tracer_link_has_ended(command->tracer, status);
    /* The monitor may learn of the end a moment after we do, or while the tracer has yet to pass it
     * on. */
    bool has_fired = exit_monitor_has_fired(command->monitor);
    siginfo_t info = {0};
    for (uint64_t deadline = clock_now() + GRACE_NS;
         !waitid(P_PID, (id_t)command->pid, &info, WEXITED | WNOHANG | WNOWAIT) && !info.si_pid &&
         has_fired && clock_now() < deadline;)
        poll(NULL, 0, 1);
    bool was_killed = info.si_code == CLD_KILLED || info.si_code == CLD_DUMPED;
    if (was_killed || info.si_code == CLD_EXITED)
        *status = info.si_status + (was_killed ? 128 : 0);
    return has_fired || was_killed || info.si_code == CLD_EXITED;
}

/* Narrows `members` to the live processes of the command's group, after adding any new ones. */
static void update_members(const struct command_process *command, pid_vec *members)
{
    if (command->has_own_group) {
        members->count = 0;
        procfs_list_processes(members);
    } else {
        procfs_add_descendants(members, 0);
    }
    pid_t group = command->has_own_group ? command->pid : getpgrp();
    size_t kept = 0;
    vec_each (pid, members) {
        struct task_status status;
        bool is_leader = *pid == command->pid;
        if ((is_leader || getpgid(*pid) == group) && procfs_status(*pid, *pid, &status) &&
            (status.state != 'Z' || status.threads > 1))
            members->items[kept++] = *pid;
    }
    members->count = kept;
}

static void signal_members(const struct command_process *command, const pid_vec *members,
                           int number)
{
    if (command->has_own_group)
        kill(-command->pid, number);
    vec_each (pid, members)
        if (!command->has_own_group || getpgid(*pid) != command->pid)
            kill(*pid, number);
}

static void wait_for_members(const struct command_process *command, pid_vec *members)
{
    uint64_t deadline = clock_now() + GRACE_NS;
    for (int pause_ms = 1; members->count && clock_now() < deadline;
         pause_ms = MIN(2 * pause_ms, 32)) {
        poll(NULL, 0, pause_ms);
        update_members(command, members);
    }
}

void command_terminate(struct command_process *command)
{
    close_once(&command->gate);
    if (!command->pid)
        return;
    AUTO_FREE pid_vec members = {0};
    vec_push(&members, command->pid);
    update_members(command, &members);
    signal_members(command, &members, SIGTERM);
    signal_members(command, &members, SIGCONT);
    wait_for_members(command, &members);
    signal_members(command, &members, SIGKILL);
    wait_for_members(command, &members);
    poll_until(&(struct pollfd){command_exit_fd(command), POLLIN, 0}, 1, clock_now() + GRACE_NS);
}

void command_close(struct command_process *command)
{
    group_to_end_on_crash = 0;
    if (command->monitor) {
        exit_monitor_free(command->monitor);
        waitpid(command->pid, NULL, WNOHANG);
    }
    close_once(&command->gate);
    close_once(&command->output);
    close_once(&command->output_peer);
}
