#include "capture/refusal.h"

#include <errno.h>
#include <linux/capability.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/intern.h"

#define PARANOID_PATH "/proc/sys/kernel/perf_event_paranoid"
#define YAMA_PATH "/proc/sys/kernel/yama/ptrace_scope"

bool perf_was_refused(int code)
{
    return code == EACCES || code == EPERM || code == ENOSYS;
}

static bool is_filtered(void)
{
    return prctl(PR_GET_SECCOMP) > 0;
}

/* A process that is not dumpable, as after setuid, counts as root's. */
static bool is_foreign(pid_t tid)
{
    char path[32];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%d/status", tid);
    return geteuid() != 0 && stat(path, &status) == 0 && status.st_uid != geteuid();
}

static pid_t find_foreign(const pid_vec *tasks)
{
    vec_each (tid, tasks)
        if (is_foreign(*tid))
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
        return error_advise(error, "process %d belongs to another user, so run with sudo", foreign);
    if (code == EACCES && geteuid() != 0 && paranoid > needed)
        return error_advise(error,
                            "kernel.perf_event_paranoid is %ld, so run with sudo, or allow it with "
                            "'sudo sysctl kernel.perf_event_paranoid=%d'",
                            paranoid, needed);
    if (is_filtered())
        return error_advise(error, "a seccomp filter is in force, as in a container, so start that "
                                   "with --cap-add PERFMON (or SYS_ADMIN)");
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
    return intern(strstr(refusal->message, "; ") + 2);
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

struct error *ptrace_explain(int code, pid_t tid, bool is_child)
{
    struct error *error = error_errno(code, "cannot trace process %d", tid);
    long tracer = procfs_status_field(tid, "TracerPid");
    long yama = file_read_number(YAMA_PATH, 0);
    if (code == ESRCH)
        return error_advise(error, "it has ended");
    if (tracer > 0)
        return error_advise(error, "process %ld traces it already, so detach that first", tracer);
    if (is_foreign(tid))
        return error_advise(error, "it belongs to another user, so run with sudo");
    if (yama >= 3)
        return error_advise(error, "kernel.yama.ptrace_scope is 3, which only a reboot undoes");
    if (yama > is_child && geteuid())
        return error_advise(error,
                            "kernel.yama.ptrace_scope is %ld, so run with sudo, or allow it with "
                            "'sudo sysctl kernel.yama.ptrace_scope=%d'",
                            yama, is_child);
    if (is_filtered())
        return error_advise(error, "a seccomp filter is in force, as in a container, so start that "
                                   "with --cap-add SYS_PTRACE");
    return error_advise(error,
                        geteuid() ? "run with sudo"
                                  : "this needs CAP_SYS_PTRACE, and no security module in the way");
}
