/* The kernel forces a breakpoint's SIGTRAP on its thread before it tells us: it unblocks the
 * signal, and if that was blocked or ignored, it resets the program's action for it. */
#include <signal.h>
#include <sys/ptrace.h>

#include "base/clock.h"
#include "capture/ptrace/tracer/tracer.h"

#define BIT_OF(number) (UINT64_C(1) << ((number)-1))
#define TRAP_BIT BIT_OF(SIGTRAP)
#define ALL_STANDARD ((BIT_OF(32) - 1) & ~BIT_OF(SIGKILL) & ~BIT_OF(SIGSTOP))
/* The C library lets no program block this one, and blocks it only for a moment of its own. */
#define LIBRARY_BIT BIT_OF(32)
#define FRESH_NS (100 * NS_PER_MS)

static uint64_t signal_set(const struct buf *status, const char *label)
{
    const char *line = strstr(buf_text(status), label);
    return line ? strtoull(line + strlen(label), NULL, 16) : 0;
}

/* Returns the thread's mask. */
static uint64_t read_signals(struct tracer *tracer, pid_t tid, const struct traced_thread *thread)
{
    struct traced_process *process = tracer_process(tracer, thread->pid);
    AUTO_FREE struct buf status = {0};
    if (!procfs_read(&status, "/proc/%d/status", tid))
        return thread->traps.signal_mask;
    enum trap_action action = signal_set(&status, "\nSigIgn:") & TRAP_BIT   ? SIGTRAP_IGNORED
                              : signal_set(&status, "\nSigCgt:") & TRAP_BIT ? SIGTRAP_CAUGHT
                                                                            : SIGTRAP_DEFAULT;
    if (process->action && !action && process->action_read_at && process->was_hit &&
        tracer_is_new_warning(process, WARNING_HANDLER))
        clients_warn(
            tracer,
            "%s (%d) has lost its action for SIGTRAP, as happens when a thread blocks that "
            "signal and then hits a ptrace probe; use --prober uprobe or breakpoint",
            thread->status.name, thread->pid);
    process->action = action;
    process->action_read_at = tracer->now;
    process->was_hit = false;
    return signal_set(&status, "\nSigBlk:");
}

static bool is_barred(const struct traced_process *process, uint64_t mask)
{
    return process->action == SIGTRAP_IGNORED ||
           (process->action == SIGTRAP_CAUGHT && mask & TRAP_BIT);
}

static void warn(struct tracer *tracer, const struct traced_thread *thread)
{
    struct traced_process *process = tracer_process(tracer, thread->pid);
    if (process->has_sites && tracer_is_new_warning(process, WARNING_BARRED))
        clients_warn(tracer, "%s (%d) %s; use --prober uprobe or breakpoint", thread->status.name,
                     thread->pid,
                     process->action == SIGTRAP_IGNORED
                         ? "is not watched, since it ignores SIGTRAP and a hit would undo that"
                         : "catches SIGTRAP, so its threads are not watched while they block it");
}

bool trap_signal_allows(struct tracer *tracer, pid_t tid, struct traced_thread *thread)
{
    struct thread_traps *traps = &thread->traps;
    const struct traced_process *process = tracer_process(tracer, thread->pid);
    ptrace(PTRACE_GETSIGMASK, tid, sizeof traps->signal_mask, &traps->signal_mask);
    if (!process->action_read_at || tracer->now - process->action_read_at >= FRESH_NS)
        read_signals(tracer, tid, thread);
    bool allows = !is_barred(process, traps->signal_mask);
    traps->barred_at = allows ? 0 : traps->barred_at ?: tracer->now;
    if (!allows && !(traps->signal_mask & LIBRARY_BIT))
        warn(tracer, thread);
    return allows;
}

bool trap_signal_allows_again(struct tracer *tracer, pid_t tid, struct traced_thread *thread)
{
    uint64_t mask = read_signals(tracer, tid, thread);
    bool allows = !is_barred(tracer_process(tracer, thread->pid), mask);
    if (!allows && tracer->now - thread->traps.barred_at >= NS_PER_SECOND)
        warn(tracer, thread);
    return allows;
}

/* The mask is already without SIGTRAP. It had it if it is otherwise as we last saw it, or if the
 * thread has blocked all else since. */
void trap_signal_mend(struct tracer *tracer, pid_t tid, struct traced_thread *thread)
{
    uint64_t mask, before = thread->traps.signal_mask;
    tracer_process(tracer, thread->pid)->was_hit = true;
    if (ptrace(PTRACE_GETSIGMASK, tid, sizeof mask, &mask) || mask == before)
        return;
    mask |= TRAP_BIT;
    if (mask == before || (mask & ALL_STANDARD) == ALL_STANDARD)
        ptrace(PTRACE_SETSIGMASK, tid, sizeof mask, &mask);
}
