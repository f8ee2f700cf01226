/* The part of tracee.h that is for breakpoints. */
#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>

#include "capture/ptrace/tracee.h"

static bool is_breakpoint(const siginfo_t *info)
{
    return info->si_signo == SIGTRAP && info->si_code == TRAP_HWBKPT;
}

bool tracee_is_at_breakpoint(pid_t tid)
{
    siginfo_t info;
    return ptrace(PTRACE_GETSIGINFO, tid, NULL, &info) == 0 && is_breakpoint(&info);
}

bool tracee_has_pending_breakpoint(pid_t tid)
{
    siginfo_t info;
    for (struct __ptrace_peeksiginfo_args next = {.nr = 1};
         ptrace(PTRACE_PEEKSIGINFO, tid, &next, &info) == 1; next.off++)
        if (is_breakpoint(&info))
            return true;
    return false;
}

#if defined(__x86_64__)

#include <cpuid.h>

enum { STATUS_REGISTER = 6, CONTROL_REGISTER = 7, VECTOR_SIZE = 16, WIDEST_VECTOR_SIZE = 64 };
enum { XSAVE_LEAF = 0xd, XSAVE_HIGH_VECTORS = 7 };
/* DWARF's numbers. */
enum { XMM0 = 17, ST0 = 33, ST_COUNT = 8, XMM16 = 67, XMM_COUNT = 16 };

void tracee_describe(pid_t tid, const struct tracee_state *state, const char *name,
                     struct held_thread *out)
{
    memcpy(out->registers, state->registers, sizeof out->registers);
    out->stack_pointer = state->sp;
    out->thread_pointer = state->thread_pointer;
    snprintf(out->name, sizeof out->name, "%s", name);
    struct iovec set = {out->xsave, sizeof out->xsave};
    bool was_read = ptrace(PTRACE_GETREGSET, tid, (long)NT_X86_XSTATE, &set) == 0 ||
                    ptrace(PTRACE_GETREGSET, tid, (long)NT_PRFPREG, &set) == 0;
    out->xsave_size = was_read ? set.iov_len : 0;
}

/* 0 on a CPU without them. In a virtual machine, asking is slow. */
static unsigned high_vectors_offset(void)
{
    static atomic_uint known;
    unsigned size, offset = 0, flags, unused;
    if (!known &&
        __get_cpuid_count(XSAVE_LEAF, XSAVE_HIGH_VECTORS, &size, &offset, &flags, &unused))
        known = offset;
    return known;
}

bool held_thread_vector(const struct held_thread *thread, unsigned number, uint8_t *out)
{
    size_t at = 0;
    if (number - XMM0 < XMM_COUNT)
        at = offsetof(struct user_fpregs_struct, xmm_space) + (size_t)(number - XMM0) * VECTOR_SIZE;
    else if (number - ST0 < ST_COUNT)
        at = offsetof(struct user_fpregs_struct, st_space) + (size_t)(number - ST0) * VECTOR_SIZE;
    else if (number - XMM16 < XMM_COUNT && high_vectors_offset())
        at = high_vectors_offset() + (size_t)(number - XMM16) * WIDEST_VECTOR_SIZE;
    if (!at || at + VECTOR_SIZE > thread->xsave_size)
        return false;
    memcpy(out, thread->xsave + at, VECTOR_SIZE);
    return true;
}

int tracee_set_breakpoint(pid_t tid, unsigned number, uint64_t address)
{
    size_t place = offsetof(struct user, u_debugreg) + number * sizeof(long);
    return ptrace(PTRACE_POKEUSER, tid, place, address) ? errno : 0;
}

int tracee_enable_breakpoints(pid_t tid, unsigned enabled, unsigned words)
{
    enum { READ_OR_WRITE_8_BYTES = 0xb };
    uint64_t control = 0; /* the zeros of each register's kind mean an instruction */
    for (unsigned i = 0; enabled >> i; i++)
        control |= (uint64_t)(enabled >> i & 1) << 2 * i |
                   (uint64_t)(words >> i & 1) * READ_OR_WRITE_8_BYTES << (16 + 4 * i);
    return tracee_set_breakpoint(tid, CONTROL_REGISTER, control);
}

unsigned tracee_hit_breakpoints(pid_t tid)
{
    return ptrace(PTRACE_PEEKUSER, tid, offsetof(struct user, u_debugreg[STATUS_REGISTER]), NULL) &
           0xf;
}

bool tracee_repeat_breakpoint(pid_t tid)
{
    enum { RESUME_FLAG = 1 << 16 };
    size_t place = offsetof(struct user, regs.eflags);
    long flags = ptrace(PTRACE_PEEKUSER, tid, place, NULL);
    return flags != -1 && ptrace(PTRACE_POKEUSER, tid, place, flags & ~(long)RESUME_FLAG) == 0;
}

struct tracee_call tracee_inspect_call(pid_t tid)
{
    struct user_regs_struct r = {0};
    ptrace(PTRACE_GETREGS, tid, NULL, &r);
    return (struct tracee_call){(int64_t)r.rax == -ENOSYS,
                                r.orig_rax == SYS_rt_sigaction && r.rdi == SIGTRAP};
}

#else

/* The prober never joins here, so none of these is reached. */

void tracee_describe(pid_t tid, const struct tracee_state *state, const char *name,
                     struct held_thread *out)
{
    (void)tid, (void)name;
    *out = (struct held_thread){.stack_pointer = state->sp};
    memcpy(out->registers, state->registers, sizeof out->registers);
}

bool held_thread_vector(const struct held_thread *thread, unsigned number, uint8_t *out)
{
    (void)thread, (void)number, (void)out;
    return false;
}

int tracee_set_breakpoint(pid_t tid, unsigned number, uint64_t address)
{
    (void)tid, (void)number, (void)address;
    return ENOSYS;
}

int tracee_enable_breakpoints(pid_t tid, unsigned enabled, unsigned words)
{
    return tracee_set_breakpoint(tid, words, enabled);
}

unsigned tracee_hit_breakpoints(pid_t tid)
{
    (void)tid;
    return 0;
}

bool tracee_repeat_breakpoint(pid_t tid)
{
    return tracee_hit_breakpoints(tid);
}

struct tracee_call tracee_inspect_call(pid_t tid)
{
    (void)tid;
    return (struct tracee_call){0};
}

#endif
