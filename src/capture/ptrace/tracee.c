#include "capture/ptrace/tracee.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <unistd.h>

#include "capture/samplers.h"
#include "capture/target/procfs.h"

enum { STACK_COPY_MAX = 1 << 16 };

#if defined(__x86_64__)

/* Results that the kernel keeps to itself, and turns into a restart or EINTR after the stop. */
enum { RESTART_FIRST = 512, RESTART_UNLESS_HANDLED = 514, RESTART_LAST = 516 };
enum { CODE_SEGMENT_32 = 0x23, SYS_CLOSE_32 = 6 };

bool tracee_inspect(pid_t tid, struct tracee_state *out)
{
    struct user_regs_struct r;
    if (ptrace(PTRACE_GETREGS, tid, NULL, &r))
        return false;
    bool is_32 = r.cs == CODE_SEGMENT_32, in_call = (int32_t)r.orig_rax >= 0;
    int64_t failure = is_32 ? -(int64_t)(int32_t)r.rax : (int64_t)-r.rax;
    *out = (struct tracee_state){
        .abi = is_32 ? PERF_SAMPLE_REGS_ABI_32 : PERF_SAMPLE_REGS_ABI_64,
        .registers = {r.rax, r.rbx, r.rcx, r.rdx, r.rsi, r.rdi, r.rbp, r.rsp, r.rip, r.eflags,
                      r.cs,  r.ss,  r.r8,  r.r9,  r.r10, r.r11, r.r12, r.r13, r.r14, r.r15},
        .ip = r.rip,
        .sp = r.rsp,
        .fp = r.rbp,
        .thread_pointer = r.fs_base,
        .in_call = in_call,
        .was_asleep =
            in_call && (failure == EINTR || (failure >= RESTART_FIRST && failure <= RESTART_LAST)),
    };
    /* An interrupted close() has closed its descriptor all the same. */
    if (in_call && failure == EINTR && r.orig_rax != (is_32 ? SYS_CLOSE_32 : SYS_close))
        ptrace(PTRACE_POKEUSER, tid, offsetof(struct user, regs.rax),
               -(long)RESTART_UNLESS_HANDLED);
    return true;
}

#else

#define INSTRUCTION_SVC UINT32_C(0xd4000001)

/* Before the stop, the kernel has wound a restartable call back to its svc. One that failed with
 * EINTR has lost its first argument, so it cannot be started again. */
bool tracee_inspect(pid_t tid, struct tracee_state *out)
{
    struct user_regs_struct r;
    struct iovec set = {&r, sizeof r};
    if (ptrace(PTRACE_GETREGSET, tid, (long)NT_PRSTATUS, &set) || set.iov_len != sizeof r)
        return false;
    *out = (struct tracee_state){
        .abi = PERF_SAMPLE_REGS_ABI_64, .ip = r.pc, .sp = r.sp, .fp = r.regs[29]};
    memcpy(out->registers, &r, sizeof out->registers);
    uint64_t code = (uint64_t)ptrace(PTRACE_PEEKTEXT, tid, r.pc - 4, NULL);
    bool is_after = (uint32_t)code == INSTRUCTION_SVC, is_before = code >> 32 == INSTRUCTION_SVC;
    out->in_call = is_after || is_before;
    out->was_asleep = is_before || (is_after && (int64_t)r.regs[0] == -EINTR);
    return true;
}

#endif

static struct words walk_frames(pid_t tid, const struct tracee_state *state,
                                const struct sample_record *sample, struct arena *arena)
{
    uint64_t chain[1 + PERF_MAX_STACK_DEPTH] = {PERF_CONTEXT_USER, state->ip};
    size_t count = 2, word = state->abi == PERF_SAMPLE_REGS_ABI_32 ? 4 : 8;
    for (uint64_t fp = state->fp, floor = state->sp; count < COUNT_OF(chain) && fp >= floor;) {
        uint8_t frame[16];
        uint64_t offset = fp - state->sp;
        if (offset < sample->stack.size && sample->stack.size - offset >= 2 * word)
            memcpy(frame, sample->stack.data + offset, 2 * word);
        else if (!sample->stack_is_full || procfs_read_memory(tid, fp, frame, 2 * word) != 2 * word)
            break;
        floor = fp + 2 * word;
        fp = 0;
        memcpy(&fp, frame, word);
        memcpy(&chain[count++], frame + word, word);
    }
    return (struct words){arena_copy(arena, chain, count * sizeof *chain), count};
}

void tracee_sample(pid_t tid, const struct tracee_state *state, const struct perf_event_attr *attr,
                   struct arena *arena, struct sample_record *out)
{
    *out = (struct sample_record){.ip = {state->ip}};
    if (!(attr->sample_type & PERF_SAMPLE_STACK_USER))
        return;
    uint8_t stack[STACK_COPY_MAX];
    size_t size =
        procfs_read_memory(tid, state->sp, stack, MIN(attr->sample_stack_user, sizeof stack));
    size_t registers = (size_t)__builtin_popcountll(SAMPLED_REGISTERS);
    out->stack = (struct bytes){size ? arena_copy(arena, stack, size) : NULL, size};
    out->stack_is_full = size == attr->sample_stack_user;
    out->regs_abi = state->abi;
    out->regs = (struct words){arena_copy(arena, state->registers, 8 * registers), registers};
    out->chain = walk_frames(tid, state, out, arena);
}
