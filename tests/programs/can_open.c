/* Asks the kernel whether this user may open a perf event on this very process, or set a
 * debug register of its child.
 *
 * Usage: can_open clock | breakpoint | tracepoint ID | debug-register
 * The status is 0 if so, and 1 if the kernel refuses the event or lacks it. Any other error is a
 * mistake in the question and has status 2, so that it cannot pass for a refusal. */
#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <signal.h>
#include <stddef.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

enum { OPENED, REFUSED, MISTAKE };

static int set_debug_register(void)
{
    long failed = errno = ENOSYS;
#ifdef __x86_64__
    pid_t child = fork();
    if (child == 0)
        _exit(ptrace(PTRACE_TRACEME, 0, 0, 0) || raise(SIGSTOP));
    waitpid(child, NULL, 0);
    failed = ptrace(PTRACE_POKEUSER, child, offsetof(struct user, u_debugreg), set_debug_register);
    if (!failed)
        kill(child, SIGKILL);
#endif
    if (failed)
        perror("setting a debug register");
    return failed ? REFUSED : OPENED;
}

int main(int argc, char **argv)
{
    if (argc == 2 && !strcmp(argv[1], "debug-register"))
        return set_debug_register();
    struct perf_event_attr attr = {
        .size = sizeof attr, .sample_period = 1000000, .disabled = 1, .exclude_hv = 1};
    if (argc == 2 && !strcmp(argv[1], "clock")) {
        attr.type = PERF_TYPE_SOFTWARE;
        attr.config = PERF_COUNT_SW_CPU_CLOCK;
        attr.exclude_kernel = 1;
    } else if (argc == 2 && !strcmp(argv[1], "breakpoint")) {
        attr.type = PERF_TYPE_BREAKPOINT;
        attr.bp_type = HW_BREAKPOINT_X;
        attr.bp_addr = (uintptr_t)main;
#ifdef __aarch64__
        attr.bp_len = HW_BREAKPOINT_LEN_4;
#else
        attr.bp_len = sizeof(long);
#endif
        attr.exclude_kernel = 1;
    } else if (argc == 3 && !strcmp(argv[1], "tracepoint")) {
        attr.type = PERF_TYPE_TRACEPOINT;
        attr.config = strtoull(argv[2], NULL, 10);
    } else {
        fputs("usage: can_open clock | breakpoint | tracepoint ID | debug-register\n", stderr);
        return MISTAKE;
    }
    if (syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0) >= 0)
        return OPENED;
    int code = errno;
    perror("perf_event_open");
    return code == EACCES || code == EPERM || code == ENOENT || code == ENODEV || code == ENOSPC ||
                   code == ENOSYS || code == EOPNOTSUPP
               ? REFUSED
               : MISTAKE;
}
