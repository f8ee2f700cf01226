#include "probe/watch/startup_hold.h"

#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "base/cursor.h"

#if defined(__x86_64__)
#define TRAP_INSTRUCTION 0xcc
#define TRAP_MASK 0xffUL
#define PROGRAM_COUNTER rip
#else
#define TRAP_INSTRUCTION 0xd4200000
#define TRAP_MASK 0xffffffffUL
#define PROGRAM_COUNTER pc
#endif

enum { EXEC_STOP = SIGTRAP | PTRACE_EVENT_EXEC << 8 };

/* Lets it run, passing signals on, until it stops for `wanted`. It is not reaped if it ends. */
static bool run_until(pid_t pid, int wanted)
{
    for (;;) {
        siginfo_t info = {0};
        if (TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)pid, &info, WEXITED | WSTOPPED | WNOWAIT)) ||
            info.si_code != CLD_TRAPPED)
            return false;
        if (info.si_status == wanted)
            return true;
        if (ptrace(PTRACE_CONT, pid, 0L, (long)(info.si_status >> 8 ? 0 : info.si_status)))
            return false;
    }
}

static uint64_t entry_point(pid_t pid)
{
    AUTO_FREE struct buf vector = {0};
    uint64_t entry = 0;
    procfs_read(&vector, "/proc/%d/auxv", pid);
    for (size_t i = 0; i + 1 < vector.length / 8; i += 2)
        if (word_at((const uint8_t *)vector.data, i) == AT_ENTRY)
            entry = word_at((const uint8_t *)vector.data, i + 1);
    return entry;
}

/* If the entry point cannot be found, it stays where exec left it. */
static bool run_to_entry(pid_t pid)
{
    struct user_regs_struct registers;
    struct iovec where = {&registers, sizeof registers};
    uint64_t entry = entry_point(pid);
    errno = 0;
    unsigned long code = ptrace(PTRACE_PEEKTEXT, pid, entry, 0L);
    if (errno || ptrace(PTRACE_POKETEXT, pid, entry, (code & ~TRAP_MASK) | TRAP_INSTRUCTION))
        return true;
    if (ptrace(PTRACE_CONT, pid, 0L, 0L) || !run_until(pid, SIGTRAP) ||
        ptrace(PTRACE_POKETEXT, pid, entry, code) ||
        ptrace(PTRACE_GETREGSET, pid, (long)NT_PRSTATUS, &where))
        return false;
    if (registers.PROGRAM_COUNTER - entry <= 1)
        registers.PROGRAM_COUNTER = entry;
    return ptrace(PTRACE_SETREGSET, pid, (long)NT_PRSTATUS, &where) == 0;
}

struct error *startup_hold(struct target *target)
{
    pid_t pid = target_scope(target)->pids.items[0];
    if (ptrace(PTRACE_SEIZE, pid, 0L, (long)PTRACE_O_TRACEEXEC))
        return error_errno(EPERM, "cannot hold the command at its start");
    struct error *error = target_release(target);
    if (!error && !(run_until(pid, EXEC_STOP) && run_to_entry(pid)))
        error = error_new("the command ended while its libraries were being loaded; run it alone "
                          "to see why");
    return error;
}

void startup_resume(struct target *target)
{
    ptrace(PTRACE_DETACH, target_scope(target)->pids.items[0], 0L, 0L);
}
