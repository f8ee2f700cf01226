#include "capture/waits/look.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>

/* The registers that /proc gives, as a sample_regs_user mask, and where each is in a call. */
enum { SP = CALL_ARGUMENTS, PC };
#if defined(__x86_64__)
#define KNOWN_REGISTERS UINT64_C(0x701b8)
static const uint8_t register_order[] = {2, 1, 0, SP, PC, 4, 5, 3}; /* dx si di sp ip r8 r9 r10 */
#else
#define KNOWN_REGISTERS UINT64_C(0x18000003f)
static const uint8_t register_order[] = {0, 1, 2, 3, 4, 5, SP, PC};
#endif

const struct perf_event_attr *look_attr(void)
{
    static const struct perf_event_attr attr = {
        .sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = KNOWN_REGISTERS,
        .sample_stack_user = 16 << 10,
    };
    return &attr;
}

/* Such a process has other numbers for its calls. */
static bool is_32_bit(const struct thread_call *call)
{
    return (call->sp | call->pc) <= UINT32_MAX;
}

static bool is_futex(const struct thread_call *call)
{
    return call->number == SYS_futex && !is_32_bit(call);
}

static void copy_stack(struct looker *looker, const struct observed_thread *thread, size_t size,
                       struct sample_record *sample)
{
    const struct thread_call *call = &thread->call;
    for (size_t i = 0; i < COUNT_OF(register_order); i++) {
        size_t from = register_order[i];
        looker->registers[i] = from == SP   ? call->sp
                               : from == PC ? call->pc
                                            : call->arguments[from];
    }
    size_t copied =
        call->sp ? procfs_read_memory(thread->files.tid, call->sp, looker->stack, size) : 0;
    *sample = (struct sample_record){
        .ip = {call->pc},
        .regs_abi = is_32_bit(call) ? PERF_SAMPLE_REGS_ABI_32 : PERF_SAMPLE_REGS_ABI_64,
        .regs = {(const uint8_t *)looker->registers, size ? COUNT_OF(register_order) : 0},
        .stack = {looker->stack, copied},
        .stack_is_full = size && copied == size,
    };
}

/* The copy is of the wait only if the thread has not been given a CPU meanwhile. */
static bool copy_still_stack(struct looker *looker, struct observed_thread *thread, size_t size,
                             struct thread_times *times, struct sample_record *sample)
{
    uint64_t turns = times->turns;
    copy_stack(looker, thread, size, sample);
    if (!thread_files_times(&thread->files, times) && times->turns == turns)
        return true;
    *sample = (struct sample_record){0};
    return false;
}

static enum thread_state state_of_wait(const struct observed_thread *thread)
{
    const struct thread_call *call = &thread->call;
    if (thread->standing.state == 'T' || thread->standing.state == 't')
        return STATE_STOPPED;
    if (is_32_bit(call))
        return STATE_UNKNOWN;
    if (call->number == NO_CALL)
        return thread->standing.state == 'D' ? STATE_IO : STATE_OTHER;
    if (is_futex(call) && (call->arguments[1] & FUTEX_CMD_MASK) == FUTEX_LOCK_PI)
        return STATE_LOCK;
    /* The parent of a vfork waits until the child has called exec. */
    if (call->number == SYS_clone || call->number == SYS_clone3)
        return STATE_CHILD;
    return state_of_call(call->number);
}

static pid_t find_by_inner_id(const struct roster *roster, pid_t pid, pid_t inner_tid)
{
    struct observed_thread **same = observed_threads_find(&roster->threads, inner_tid);
    if (same && (*same)->standing.inner_tid == inner_tid)
        return inner_tid;
    vec_each (thread, &roster->list)
        if ((*thread)->files.pid == pid && (*thread)->standing.inner_tid == inner_tid)
            return (*thread)->files.tid;
    return 0;
}

/* glibc's mutex starts with the futex, on which a waiter expects 2 or else the holder's id. */
void look_for_holder(const struct looker *looker, struct observed_thread *thread)
{
    struct {
        uint32_t futex, depth;
        pid_t owner;
        uint32_t users, kind;
    } mutex;
    enum { KINDS = 0x400 };
    const uint64_t *arguments = thread->call.arguments;
    struct thread_reading *reading = &thread->reading;
    reading->holder = 0;
    if (!thread->waits_since || !reading->futex ||
        !(reading->state == STATE_LOCK || (uint32_t)arguments[2] == 2 ||
          arguments[2] & FUTEX_WAITERS) ||
        procfs_read_memory(thread->files.tid, reading->futex, &mutex, sizeof mutex) != sizeof mutex)
        return;
    bool is_held =
        mutex.futex <= 2 ? mutex.futex : (pid_t)(mutex.futex & FUTEX_TID_MASK) == mutex.owner;
    if (is_held && mutex.owner > 0 && mutex.users && mutex.kind < KINDS)
        reading->holder = find_by_inner_id(looker->roster, thread->files.pid, mutex.owner);
}

/* The kernel has one sum for the time in its queue. Where the thread has been preempted since the
 * last look, that is taken for the cause. */
static void add_up(struct observed_thread *thread, const struct thread_times *times,
                   const struct thread_standing *before, bool was_waiting)
{
    struct thread_totals *totals = &thread->reading.totals;
    const struct thread_standing *standing = &thread->standing;
    bool is_preempted = standing->preemptions > before->preemptions;
    bool is_first_turn = was_waiting && times->turns == thread->times.turns + 1;
    uint64_t ready = times->ready - MIN(thread->times.ready, times->ready);
    *((is_preempted || thread->was_preempted) && !is_first_turn ? &totals->preempted
                                                                : &totals->woken) += ready;
    if (times->turns != thread->times.turns)
        thread->was_preempted = is_preempted && !thread->call.is_blocked &&
                                times->turns == standing->sleeps + standing->preemptions;
    totals->running = times->running;
    totals->sleeps = standing->sleeps;
    thread->times = *times;
}

/* Without the right to see its call, its state still says whether it waits. */
static void read_call(struct looker *looker, struct observed_thread *thread)
{
    int code = thread_files_call(&thread->files, &thread->call);
    if (!code)
        return;
    struct thread_standing standing;
    bool is_there = !thread_files_standing(&thread->files, &standing);
    thread->call =
        (struct thread_call){.is_blocked = is_there && standing.state != 'R', .number = NO_CALL};
    if (is_there && standing.mapped_bytes && code != ESRCH)
        looker->refusal = code;
}

static enum reading_kind look_again(struct looker *looker, struct observed_thread *thread,
                                    struct thread_times *times, struct sample_record *sample)
{
    if (is_long_wait(thread, thread->looked_at))
        thread_files_close(&thread->files, FILE_SYSCALL);
    else
        read_call(looker, thread);
    if (!thread->call.is_blocked)
        return READING_WOKEN;
    if (thread->needs_larger_copy &&
        !copy_still_stack(looker, thread, WAIT_STACK_MAX, times, sample))
        return READING_RUNNABLE;
    thread->needs_larger_copy = false;
    return READING_SAME_WAIT;
}

static enum reading_kind look_afresh(struct looker *looker, struct observed_thread *thread,
                                     struct thread_times *times, struct sample_record *sample)
{
    read_call(looker, thread);
    if (!thread->call.is_blocked ||
        !copy_still_stack(looker, thread, looker->stack_bytes, times, sample))
        return READING_RUNNABLE;
    thread->needs_larger_copy = sample->stack_is_full;
    return READING_NEW_WAIT;
}

bool look_at_thread(struct looker *looker, struct observed_thread *thread,
                    struct sample_record *sample)
{
    struct thread_reading *reading = &thread->reading;
    enum reading_kind last = reading->kind;
    bool is_first = !thread->looked_at, was_waiting = thread->waits_since || last == READING_WOKEN;
    struct thread_times times;
    *sample = (struct sample_record){0};
    if (thread_files_times(&thread->files, &times))
        reading->kind = READING_GONE;
    else if (!was_waiting || times.turns != thread->times.turns)
        reading->kind = look_afresh(looker, thread, &times, sample);
    else if (last != READING_WOKEN)
        reading->kind = look_again(looker, thread, &times, sample);
    reading->previous = thread->looked_at;
    thread->looked_at = clock_now();
    if (reading->kind == READING_GONE)
        return true;

    bool is_new =
        is_first || times.turns != thread->times.turns || reading->kind == READING_NEW_WAIT;
    struct thread_standing before = thread->standing;
    if (is_new && !thread_files_standing(&thread->files, &thread->standing) &&
        strchr("ZX", thread->standing.state))
        reading->kind = READING_GONE;
    add_up(thread, &times, &before, was_waiting);
    if (reading->kind == READING_NEW_WAIT) {
        thread->waits_since = thread->looked_at;
        reading->state = state_of_wait(thread);
        reading->futex = is_futex(&thread->call) ? thread->call.arguments[0] : 0;
    } else if (reading->kind != READING_SAME_WAIT) {
        thread->waits_since = 0;
    }
    return is_new || sample->ip.v || (reading->kind == READING_WOKEN && last != READING_WOKEN);
}
