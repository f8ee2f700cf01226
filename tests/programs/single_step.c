/* Traces a child through every instruction of `journey`, and writes a sample at each: 20 registers
 * in the order of perf's mask 0xff0fff, a byte count, and the stack. The mappings go to stderr.
 * x86-64 only; needs -fno-builtin. */
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#define CALLED __attribute__((noinline))

volatile long sink;

#ifdef WITH_ASSEMBLY
#include "no_tables.h"
#endif

CALLED long tiny(long value) { return value + sink; }
CALLED long small(long value) { return tiny(value) + tiny(value + 1) + value; }

CALLED void journey(void)
{
#ifdef WITH_ASSEMBLY
    calls_assembly(sink + 32);
#endif
    sink = small(sink);
    sink = labs(sink); /* through the lazy binder */
    sink = labs(sink);
}

CALLED void child(void)
{
    ptrace(PTRACE_TRACEME, 0, 0, 0);
    raise(SIGSTOP);
    journey();
    _exit(0);
}

static void write_sample(pid_t pid, const struct user_regs_struct *r)
{
    static char stack[16384];
    struct iovec here = {stack, sizeof stack}, there = {(void *)r->rsp, sizeof stack};
    unsigned long long words[] = {
        r->rax, r->rbx, r->rcx, r->rdx, r->rsi, r->rdi, r->rbp, r->rsp, r->rip, r->eflags, r->cs,
        r->ss, r->r8, r->r9, r->r10, r->r11, r->r12, r->r13, r->r14, r->r15,
        process_vm_readv(pid, &here, 1, &there, 1, 0)};
    fwrite(words, sizeof words, 1, stdout);
    fwrite(stack, words[20], 1, stdout);
}

int main(void)
{
    pid_t pid = fork();
    if (!pid)
        child();
    unsigned long long entered = 0;
    for (int status; waitpid(pid, &status, 0) == pid && WIFSTOPPED(status);) {
        struct user_regs_struct registers;
        ptrace(PTRACE_GETREGS, pid, 0, &registers);
        if (registers.rip == (unsigned long long)journey)
            entered = registers.rsp;
        if (entered && registers.rsp > entered)
            break;
        if (entered)
            write_sample(pid, &registers);
        ptrace(PTRACE_SINGLESTEP, pid, 0, 0);
    }
    kill(pid, SIGKILL);
    FILE *maps = fopen("/proc/self/maps", "r");
    for (int byte; (byte = getc(maps)) != EOF;)
        putc(byte, stderr);
    return 0;
}
