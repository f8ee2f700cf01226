#include "probe/watch/startup_hold.h"

#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "capture/target/entry_point.h"
#include "capture/target/snapshot.h"

#if defined(__x86_64__)
#define TRAP_INSTRUCTION 0xcc
#define TRAP_MASK 0xffUL
#define PROGRAM_COUNTER rip
#else
#define TRAP_INSTRUCTION 0xd4200000
#define TRAP_MASK 0xffffffffUL
#define PROGRAM_COUNTER pc
#endif

enum { EXEC_STOP = SIGTRAP | PTRACE_EVENT_EXEC << 8, CALL_STOP = SIGTRAP | 0x80 };

/* Lets it run, passing signals on, until it stops for `wanted`. It is not reaped if it ends. */
static bool run_until(pid_t pid, int wanted)
{
    for (long signal = 0;;) {
        siginfo_t info = {0};
        if (wanted != EXEC_STOP || signal)
            ptrace(wanted == CALL_STOP ? PTRACE_SYSCALL : PTRACE_CONT, pid, 0L,
                   signal >> 8 ? 0 : signal);
        if (TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)pid, &info, WEXITED | WSTOPPED | WNOWAIT)) ||
            info.si_code != CLD_TRAPPED)
            return false;
        if (info.si_status == wanted)
            return true;
        signal = info.si_status;
    }
}

static bool is_dynamic_linker(const char *path)
{
    const char *name = path_base_name(path);
    return text_starts_with(name, "ld") && strstr(name, ".so");
}

/* That of the first file besides the dynamic linker that has its code mapped; else 0. */
static uint64_t entry_point_of_loaded(pid_t pid)
{
    AUTO_FREE struct buf maps = {0};
    struct snapshot snapshot = {0};
    uint64_t linker = entry_point_of(pid), entry = 0, offset;
    procfs_read(&maps, "/proc/%d/maps", pid);
    snapshot_add_mappings(&snapshot, pid, buf_text(&maps));
    vec_each (record, &snapshot.records) {
        const struct mmap_record *code = &record->mmap;
        int fd = -1;
        if (code->inode && linker - code->start.v >= code->length)
            error_free(file_open_regular(code->path, 0, &fd, NULL));
        if (fd >= 0 && entry_point_find_offset(fd, &offset) && offset - code->offset < code->length)
            entry = code->start.v + offset - code->offset;
        if (fd >= 0)
            close(fd);
    }
    snapshot_free(&snapshot);
    return entry;
}

/* If the entry point cannot be found, it stays where exec left it. */
static bool run_to_entry(pid_t pid, bool is_linker)
{
    struct user_regs_struct registers;
    struct iovec where = {&registers, sizeof registers};
    uint64_t entry = is_linker ? 0 : entry_point_of(pid);
    /* A dynamic linker that is run as a command maps the real program before any library. */
    while (is_linker && !(entry = entry_point_of_loaded(pid)))
        if (!run_until(pid, CALL_STOP))
            return false;
    errno = 0;
    unsigned long code = ptrace(PTRACE_PEEKTEXT, pid, entry, 0L);
    if (errno || ptrace(PTRACE_POKETEXT, pid, entry, (code & ~TRAP_MASK) | TRAP_INSTRUCTION))
        return true;
    if (!run_until(pid, SIGTRAP) || ptrace(PTRACE_POKETEXT, pid, entry, code) ||
        ptrace(PTRACE_GETREGSET, pid, (long)NT_PRSTATUS, &where))
        return false;
    if (registers.PROGRAM_COUNTER - entry <= 1)
        registers.PROGRAM_COUNTER = entry;
    return ptrace(PTRACE_SETREGSET, pid, (long)NT_PRSTATUS, &where) == 0;
}

struct error *startup_hold(struct target *target)
{
    pid_t pid = target_scope(target)->pids.items[0];
    if (ptrace(PTRACE_SEIZE, pid, 0L, (long)(PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD)))
        return error_errno(EPERM, "cannot hold the command at its start");
    struct error *error = target_release(target);
    if (!error && !(run_until(pid, EXEC_STOP) &&
                    run_to_entry(pid, is_dynamic_linker(target_executable(target)))))
        error = error_new("the command ended while its libraries were being loaded; run it alone "
                          "to see why");
    kill(pid, error ? SIGKILL : SIGSTOP);
    /* If its parent is the tracer, that hears of its end only after we have. */
    struct task_status status = {0};
    if ((error || ptrace(PTRACE_DETACH, pid, 0L, 0L)) && procfs_status(pid, pid, &status) &&
        status.parent != getpid())
        TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)pid, &(siginfo_t){0}, WEXITED));
    return error;
}

void startup_resume(struct target *target)
{
    kill(target_scope(target)->pids.items[0], SIGCONT);
}

void startup_abandon(struct target *target)
{
    kill(target_scope(target)->pids.items[0], SIGKILL);
}
