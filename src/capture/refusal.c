#include "capture/refusal.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"
#include "base/intern.h"
#include "capture/perf/ring.h"

#define PARANOID_PATH "/proc/sys/kernel/perf_event_paranoid"
#define FILTERED "a seccomp filter is in force, as in a container"
#define YAMA_PATH "/proc/sys/kernel/yama/ptrace_scope"

bool perf_was_refused(int code)
{
    return code == EACCES || code == EPERM || code == ENOSYS;
}

static bool is_filtered(void)
{
    return prctl(PR_GET_SECCOMP) > 0;
}

static pid_t find_foreign(const pid_vec *tasks)
{
    vec_each (tid, tasks)
        if (procfs_is_foreign(*tid))
            return *tid;
    return 0;
}

static struct error *explain_refusal(int code, const struct scope *scope, bool in_kernel)
{
    bool is_wide = scope_is_system_wide(scope);
    struct error *error =
        error_errno(code, "the kernel refuses perf_event_open%s", is_wide ? " on whole CPUs" : "");
    long paranoid = file_read_number(PARANOID_PATH, -1);
    int needed = is_wide ? 0 : in_kernel ? 1 : 2;
    pid_t foreign = find_foreign(&scope->pids);
    if (!foreign)
        foreign = find_foreign(&scope->tids);

    if (foreign)
        return error_lead(error_advise(error, "process %d belongs to another user", foreign),
                          "run with sudo");
    if (code == EACCES && geteuid() != 0 && paranoid > needed)
        return error_lead(
            error_advise(error, "kernel.perf_event_paranoid is %ld", paranoid),
            "run with sudo, or allow it with 'sudo sysctl kernel.perf_event_paranoid=%d'", needed);
    if (is_filtered())
        return error_lead(error_advise(error, FILTERED),
                          "start the container with --cap-add PERFMON (or SYS_ADMIN)");
    if (code == ENOSYS || access(PARANOID_PATH, F_OK))
        return error_advise(error, "this needs a kernel with CONFIG_PERF_EVENTS, and no emulator "
                                   "such as qemu-user");
    return error_advise(error, geteuid() ? "run with sudo"
                                         : "this needs CAP_PERFMON, and no security module or "
                                           "kernel lockdown in the way");
}

struct error *perf_explain(int code, const struct scope *scope, bool in_kernel)
{
    if (perf_was_refused(code))
        return explain_refusal(code, scope, in_kernel);
    struct rlimit files = {0};
    struct error *error;
    switch (code) {
    case EMFILE:
    case ENFILE:
        getrlimit(RLIMIT_NOFILE, &files);
        error = error_new(
            "too few file descriptors: sampling takes one for each thread, CPU and "
            "event, and the limit is %llu; raise it (ulimit -n), or name fewer processes or events",
            (unsigned long long)files.rlim_cur);
        break;
    case ENOMEM:
        error =
            error_new("too little locked memory for the sample buffers; raise the limit "
                      "(ulimit -l, or sysctl kernel.perf_event_mlock_kb), or end other profilers");
        break;
    case ESRCH:
        error = error_new("the target ended before sampling could begin");
        break;
    case ENOENT:
    case ENODEV:
    case EOPNOTSUPP:
        error = error_new("this machine cannot sample it");
        break;
    case EBUSY:
    case ENOSPC:
        error = error_new("the hardware that it needs is all in use; end other profilers and "
                          "debuggers, or ask for less");
        break;
    default:
        error = error_errno(code, "the kernel rejects it");
    }
    error->code = code;
    return error;
}

const char *perf_refusal_cure(const struct error *refusal)
{
    return intern(refusal->lead ? refusal->message + refusal->lead
                                : strstr(refusal->message, "; ") + 2);
}

struct error *perf_explain_ring(int code, const struct scope *scope)
{
    if (code != EINVAL && code != E2BIG && code != ENOENT && code != ENODEV && code != EOPNOTSUPP)
        return perf_explain(code, scope, false);
    struct error *error = error_errno(code, "this kernel's perf events are too old, or missing");
    error->code = ENOSYS;
    return error_advise(error, "they need Linux 4.1 or later, outside a sandbox such as gVisor");
}

bool ptrace_is_privileged(void)
{
    /* A container's root seldom has the capability. */
    return !geteuid() &&
           (!file_read_number(YAMA_PATH, 0) || prctl(PR_CAPBSET_READ, CAP_SYS_PTRACE) > 0);
}

static struct error *blame_yama(struct error *error, long yama, bool is_child)
{
    error_advise(error, "kernel.yama.ptrace_scope is %ld%s", yama,
                 yama < 3 ? "" : ", which only a reboot undoes");
    if (yama < 3)
        error_lead(error,
                   "run with sudo, or allow it with 'sudo sysctl kernel.yama.ptrace_scope=%d'",
                   is_child);
    return yama > 1 ? error : error_lead(error, "start the program with 'hotline -- COMMAND'");
}

struct error *ptrace_explain(int code, pid_t tid, bool is_child)
{
    struct error *error = error_errno(code, "cannot trace process %d", tid);
    long tracer = procfs_status_field(tid, "TracerPid");
    long yama = file_read_number(YAMA_PATH, 0);
    if (code == ESRCH)
        return error_advise(error, "it has ended");
    if (tracer > 0)
        return error_lead(error_advise(error, "it is traced already"),
                          "detach process %ld from it first", tracer);
    if (procfs_is_foreign(tid))
        return error_lead(error_advise(error, "it belongs to another user"), "run with sudo");
    if (yama >= 3 || (yama > is_child && geteuid()))
        return blame_yama(error, yama, is_child);
    if (is_filtered())
        return error_lead(error_advise(error, FILTERED),
                          "start the container with --cap-add SYS_PTRACE");
    return error_advise(error,
                        geteuid() ? "run with sudo"
                                  : "this needs CAP_SYS_PTRACE, and no security module in the way");
}

/* Opening this file takes the same rights, Yama's included. */
struct error *ptrace_check_access(pid_t pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/mem", pid);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return ptrace_explain(errno == ENOENT ? ESRCH : EPERM, pid, false);
    close(fd);
    return procfs_status_field(pid, "TracerPid") > 0 ? ptrace_explain(EPERM, pid, false) : NULL;
}

bool perf_is_allowed(void)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .size = sizeof attr,
                                   .config = PERF_COUNT_SW_DUMMY,
                                   .exclude_kernel = 1};
    int fd = perf_event_open(&attr, 0, -1);
    return fd >= 0 && !close(fd);
}

struct error *attaching_check(void)
{
    long yama = file_read_number(YAMA_PATH, 0);
    if (!yama || (yama < 3 && ptrace_is_privileged()) || perf_is_allowed())
        return NULL;
    return blame_yama(error_new("attaching is forbidden here"), yama, false);
}
