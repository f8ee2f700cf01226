/* A library to preload into hotline, which makes the kernel answer as another one would.
 * $OTHER_KERNEL says which:
 *
 *   4.1     refuses later system calls, fields of perf_event_open(2) and flags of waitid(2)
 *   intel   has two kinds of core: CPU 0 has the PMU of type 4, and the rest that of type 10
 *   arm     the same before Linux 6.6, which takes no PMU from the config of a generic event
 *   apple   refuses a hardware event that does not exclude guests
 *
 * The hardware events that it accepts all count what cpu-clock counts. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum { BIG_PMU = 4, SMALL_PMU = 10, BIG_LOADS = 0x1cd, SMALL_LOADS = 0x5d0 };

static const char *kernel = "";

__attribute__((constructor)) static void start(void)
{
    kernel = getenv("OTHER_KERNEL");
    unsetenv("LD_PRELOAD");
    if (strcmp(kernel, "4.1"))
        return;
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, SYS_execveat, 0, 1), /* the last until Linux 4.3 */
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_waitid, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[3])),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, __WALL | __WCLONE | __WNOTHREAD, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EINVAL),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof filter / sizeof *filter, filter};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
        abort();
}

/* These return an errno, or 0. */
static int check_age(const struct perf_event_attr *attr)
{
    for (size_t at = PERF_ATTR_SIZE_VER5; at < attr->size; at++)
        if (((const char *)attr)[at])
            return E2BIG;
    struct perf_event_attr last_flag = {.use_clockid = 1};
    if ((&attr->read_format)[1] >= 2 * (&last_flag.read_format)[1] || attr->sample_max_stack ||
        attr->sample_type >= 2 * PERF_SAMPLE_REGS_INTR ||
        attr->read_format >= 2 * PERF_FORMAT_GROUP ||
        attr->branch_sample_type >= 2 * PERF_SAMPLE_BRANCH_CALL_STACK)
        return EINVAL;
    return attr->type == PERF_TYPE_SOFTWARE && attr->config > PERF_COUNT_SW_DUMMY ? ENOENT : 0;
}

static int check_core(struct perf_event_attr *attr, long cpu)
{
    unsigned own = cpu ? SMALL_PMU : BIG_PMU, named = attr->config >> 32;
    int is_counted;
    if (attr->type == PERF_TYPE_SOFTWARE)
        return 0;
    if (!strcmp(kernel, "apple") && !attr->exclude_guest)
        return EOPNOTSUPP;
    if (!strcmp(kernel, "apple"))
        is_counted = 1;
    else if (attr->type != PERF_TYPE_HARDWARE)
        is_counted = attr->type == own && attr->config == (cpu ? SMALL_LOADS : BIG_LOADS);
    else if (!strcmp(kernel, "arm"))
        is_counted = !named;
    else
        is_counted = (named ?: PERF_TYPE_RAW) == own;
    attr->type = PERF_TYPE_SOFTWARE;
    attr->config = PERF_COUNT_SW_CPU_CLOCK;
    return is_counted ? 0 : ENOENT;
}

long syscall(long number, ...)
{
    long words[6];
    va_list list;
    va_start(list, number);
    for (int i = 0; i < 6; i++)
        words[i] = va_arg(list, long);
    va_end(list);
    struct perf_event_attr attr;
    if (number == SYS_perf_event_open) {
        attr = *(struct perf_event_attr *)words[0];
        words[0] = (long)&attr;
        errno = strcmp(kernel, "4.1") ? check_core(&attr, (int)words[2]) : check_age(&attr);
        if (errno)
            return -1;
    }
    long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
    return real(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
