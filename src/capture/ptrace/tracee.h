/* Reading and mending a thread that is in a ptrace stop. Only for its tracer, unless noted. */
#pragma once

#include "base/arena.h"
#include "capture/record.h"

enum { TRACEE_REGISTERS_MAX = 33 };

struct tracee_state {
    uint64_t abi;                             /* PERF_SAMPLE_REGS_ABI_* */
    uint64_t registers[TRACEE_REGISTERS_MAX]; /* in the order of SAMPLED_REGISTERS */
    uint64_t ip, sp, fp, thread_pointer;
    bool in_call;    /* it stopped on its way out of a system call */
    bool was_asleep; /* and that call was waiting, so the thread was not using a CPU */
};

/* Reads the registers. Some system calls fail with EINTR when a thread is merely stopped: such a
 * call is set to start again, unless a signal handler runs first. */
bool tracee_inspect(pid_t tid, struct tracee_state *out);

/* Fills in the registers, stack copy and frame-pointer chain that `attr` asks for, as the kernel
 * would, with their bytes in `arena`. */
void tracee_sample(pid_t tid, const struct tracee_state *state, const struct perf_event_attr *attr,
                   struct arena *arena, struct sample_record *out);

/* The rest is for breakpoints, which only x86-64 has. */

enum { XSAVE_BYTES = 2688 }; /* as far as the last register of AVX-512 */

/* What a client needs in order to read values from a thread, besides its memory. */
struct held_thread {
    uint64_t registers[TRACEE_REGISTERS_MAX];
    uint64_t stack_pointer, thread_pointer;
    char name[16];
    uint64_t xsave_size;
    uint8_t xsave[XSAVE_BYTES];
};

void tracee_describe(pid_t tid, const struct tracee_state *state, const char *name,
                     struct held_thread *out);
/* The low 16 bytes of a vector or x87 register, by its DWARF number. For hotline. */
bool held_thread_vector(const struct held_thread *thread, unsigned number, uint8_t *out);

/* These return 0 or an errno. `enabled` has a bit for each register, and `words` for each of those
 * that watches a word of memory, not an instruction. */
int tracee_set_breakpoint(pid_t tid, unsigned number, uint64_t address);
int tracee_enable_breakpoints(pid_t tid, unsigned enabled, unsigned words);
/* A bit for each register that it has stopped for. */
unsigned tracee_hit_breakpoints(pid_t tid);
/* Has it stop at the same instruction again as soon as it is resumed. */
bool tracee_repeat_breakpoint(pid_t tid);
/* Whether the SIGTRAP that it has stopped for is a breakpoint's. */
bool tracee_is_at_breakpoint(pid_t tid);
/* Whether such a SIGTRAP is still to come. */
bool tracee_has_pending_breakpoint(pid_t tid);

struct tracee_call {
    bool is_entry;
    bool sets_trap_action; /* it is a sigaction() for SIGTRAP */
};

/* For a stop at a system call. */
struct tracee_call tracee_inspect_call(pid_t tid);
