/* Asks the kernel whether this user may open a perf event on this very process.
 *
 * Usage: can_open clock | breakpoint | tracepoint ID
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

enum { OPENED, REFUSED, MISTAKE };

int main(int argc, char **argv)
{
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
        fputs("usage: can_open clock | breakpoint | tracepoint ID\n", stderr);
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
