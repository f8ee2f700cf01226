#include "capture/waits/states.h"

#include <fnmatch.h>
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/text.h"

#define STATE_INFO(id, name, letter) {name, letter},

static const struct {
    const char *name;
    char letter;
} state_infos[STATE_COUNT] = {THREAD_STATES(STATE_INFO)};

static const char *const waker_names[WAKER_KINDS] = {"[unknown]", "[none]", "[timer]",
                                                     "[interrupt]"};

#define CALL(name, state)                                                                          \
    {                                                                                              \
#name, SYS_##name, STATE_##state                                                           \
    }
#ifdef SYS_poll
#define OLD_CALL CALL
#else
#define OLD_CALL(name, state)                                                                      \
    {                                                                                              \
#name, -2, STATE_##state                                                                   \
    }
#endif

/* The kernel and the C library name their functions after these. */
static const struct {
    const char *name;
    long number;
    enum thread_state state;
} calls[] = {
    CALL(futex, CONDITION),
    CALL(semop, LOCK),
    CALL(semtimedop, LOCK),
    CALL(flock, LOCK),
    CALL(fcntl, LOCK),
    CALL(nanosleep, SLEEP),
    CALL(clock_nanosleep, SLEEP),
    CALL(read, IO),
    CALL(readv, IO),
    CALL(pread64, IO),
    CALL(preadv, IO),
    CALL(preadv2, IO),
    CALL(write, IO),
    CALL(writev, IO),
    CALL(pwrite64, IO),
    CALL(pwritev, IO),
    CALL(pwritev2, IO),
    CALL(openat, IO),
    OLD_CALL(open, IO),
    CALL(close, IO),
    CALL(getdents64, IO),
    CALL(newfstatat, IO),
    CALL(statx, IO),
    CALL(ftruncate, IO),
    CALL(fallocate, IO),
    CALL(unlinkat, IO),
    OLD_CALL(unlink, IO),
    CALL(renameat2, IO),
    OLD_CALL(rename, IO),
    CALL(fsync, IO),
    CALL(fdatasync, IO),
    CALL(sync, IO),
    CALL(syncfs, IO),
    CALL(msync, IO),
    CALL(sync_file_range, IO),
    CALL(ioctl, IO),
    CALL(splice, IO),
    CALL(sendfile, IO),
    CALL(copy_file_range, IO),
    CALL(accept, IO),
    CALL(accept4, IO),
    CALL(connect, IO),
    CALL(recvfrom, IO),
    CALL(recvmsg, IO),
    CALL(recvmmsg, IO),
    CALL(sendto, IO),
    CALL(sendmsg, IO),
    CALL(sendmmsg, IO),
    CALL(msgrcv, IO),
    CALL(msgsnd, IO),
    CALL(mq_timedreceive, IO),
    CALL(mq_timedsend, IO),
    CALL(io_getevents, IO),
    CALL(io_submit, IO),
    CALL(io_uring_enter, IO),
    OLD_CALL(poll, POLL),
    CALL(ppoll, POLL),
    OLD_CALL(select, POLL),
    CALL(pselect6, POLL),
    OLD_CALL(epoll_wait, POLL),
    CALL(epoll_pwait, POLL),
    CALL(epoll_pwait2, POLL),
    CALL(wait4, CHILD),
    CALL(waitid, CHILD),
    OLD_CALL(vfork, CHILD),
    OLD_CALL(pause, OTHER),
    CALL(rt_sigsuspend, OTHER),
    CALL(rt_sigtimedwait, OTHER),
};

/* Patterns for names without their leading underscores. The first that fits counts. */
static const struct {
    enum thread_state state;
    const char *patterns[24];
} functions[] = {
    {STATE_LOCK,
     {"*pthread_mutex_*lock*", "pthread_rwlock_*lock*", "lll_lock_wait*", "mtx_*lock",
      "futex_lock_pi*", "gomp_mutex_lock_slow", "g_mutex_lock*", "g_rw_lock_*_lock",
      "std::sy*Mutex*::lock*", "std::sy*RwLock*::read*", "std::sy*RwLock*::write*",
      "parking_lot::raw_*::lock*_slow*", "absl::*Mutex::LockSlow*", "absl::*SpinLock::SlowLock*",
      "folly::*Mutex*::lock*", "ObjectMonitor::EnterI", "runtime.lock2", "*sync.(*Mutex).*ock*",
      "sync.(*RWMutex).*Lock"}},
    {STATE_CONDITION,
     {"futex_*wait*", "pthread_cond_*wait*", "pthread_*join*", "pthread_barrier_wait*",
      "sem_*wait*", "new_sem_wait*", "runtime.futexsleep", "std::sy*Condvar*::wait*",
      "std::thread::*park*"}},
    {STATE_SLEEP, {"do_nanosleep", "runtime.usleep*"}},
    {STATE_IO,
     {"io_schedule*", "handle_mm_fault", "ksys_read", "ksys_write", "recv", "send", "pread",
      "pwrite", "open64"}},
    {STATE_POLL, {"do_sys_poll", "do_select", "ep_poll", "pselect", "runtime.netpoll"}},
    {STATE_CHILD, {"do_wait", "waitpid"}},
    {STATE_STOPPED, {"do_signal_stop", "ptrace_stop"}},
    {STATE_READY, {"preempt_schedule*", "cond_resched", "do_sched_yield"}},
};

static label_value state_labels[STATE_COUNT], waker_labels[WAKER_KINDS];

static void intern_labels(void)
{
    for (enum thread_state state = 0; state < STATE_COUNT; state++)
        state_labels[state] = interned_number(intern(state_infos[state].name));
    for (enum waker_kind kind = 0; kind < WAKER_KINDS; kind++)
        waker_labels[kind] = interned_number(intern(waker_names[kind]));
}

static void need_labels(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, intern_labels);
}

const char *state_name(enum thread_state state)
{
    return state < STATE_COUNT ? state_infos[state].name : "";
}

char state_letter(enum thread_state state)
{
    return state_infos[state].letter;
}

label_value label_of_state(enum thread_state state)
{
    need_labels();
    return state < STATE_COUNT ? state_labels[state] : 0;
}

enum thread_state state_of_label(label_value value)
{
    need_labels();
    enum thread_state state = 0;
    while (state < STATE_COUNT && state_labels[state] != value)
        state++;
    return state;
}

label_value label_of_waker(enum waker_kind kind)
{
    need_labels();
    return waker_labels[kind];
}

static size_t find_call(long number)
{
    size_t at = 0;
    while (at < COUNT_OF(calls) && calls[at].number != number)
        at++;
    return at;
}

const char *call_name(long number)
{
    size_t at = find_call(number);
    return at < COUNT_OF(calls) ? calls[at].name : NULL;
}

enum thread_state state_of_call(long number)
{
    size_t at = find_call(number);
    return at < COUNT_OF(calls) ? calls[at].state : STATE_UNKNOWN;
}

enum thread_state state_of_function(const char *name)
{
    static const char *const prefixes[] = {"GI_", "libc_", "x64_sys_", "arm64_sys_"};
    name += strspn(name, "_<");
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        name += text_starts_with(name, prefixes[i]) ? strlen(prefixes[i]) : 0;
        name += strspn(name, "_");
    }
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (!strcmp(name, calls[i].name))
            return calls[i].state;
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        for (const char *const *pattern = functions[i].patterns; *pattern; pattern++)
            if (!fnmatch(*pattern, name, 0))
                return functions[i].state;
    return STATE_UNKNOWN;
}
