#include "base/ending.h"

#include <errno.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/crash.h"
#include "base/thread.h"

#define PATIENCE (2 * NS_PER_SECOND)

enum { LOOK_MS = 100 };

static _Atomic uint64_t waits[64]; /* since when each is overdue; 0 for a free slot */
static atomic_int postponements;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* over the rest */
static int signal_fd = -1, wakeup = -1;
static bool is_catching, ignores_keyboard;
static int asked_by;
static uint64_t asked_at;

int ending_begin_wait(uint64_t usual)
{
    uint64_t since = clock_now() + usual;
    for (size_t slot = 0; slot < COUNT_OF(waits); slot++)
        if (atomic_compare_exchange_strong(&waits[slot], &(uint64_t){0}, since))
            return (int)slot;
    return -1;
}

void ending_end_wait(const int *slot)
{
    if (*slot >= 0)
        waits[*slot] = 0;
}

/* Every caller takes what is pending itself, so none acts on stale news after a SIGCONT. */
static void lock_and_take_signals(void)
{
    pthread_mutex_lock(&lock);
    for (struct signalfd_siginfo info; signal_fd >= 0 && read(signal_fd, &info, sizeof info) > 0;) {
        int number = (int)info.ssi_signo;
        if (!is_catching)
            crash_by_signal(number);
        if (asked_by || (ignores_keyboard && (number == SIGINT || number == SIGQUIT)))
            continue;
        asked_by = number;
        asked_at = clock_now();
        wakeup_signal(wakeup);
    }
}

static bool is_held_up(void)
{
    for (size_t slot = 0; slot < COUNT_OF(waits); slot++) {
        uint64_t since = waits[slot];
        if (since && clock_now() >= MAX(since, asked_at) + PATIENCE)
            return true;
    }
    return false;
}

static sem_t has_started;

static void *await_signals(void *unused)
{
    sem_post(&has_started);
    for (bool was_asked = false;;) {
        struct pollfd fds[] = {{signal_fd, POLLIN, 0}, {was_asked ? -1 : wakeup, POLLIN, 0}};
        poll(fds, COUNT_OF(fds), was_asked ? LOOK_MS : -1);
        lock_and_take_signals();
        was_asked = asked_by;
        if (was_asked && !postponements && is_held_up())
            crash_by_signal(asked_by);
        pthread_mutex_unlock(&lock);
    }
    return unused;
}

int ending_fd(void)
{
    pthread_mutex_lock(&lock);
    if (wakeup < 0)
        wakeup = wakeup_open();
    pthread_mutex_unlock(&lock);
    return wakeup;
}

static void start_thread(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGQUIT);
    struct sigaction hang_up;
    sigaction(SIGHUP, NULL, &hang_up);
    if (hang_up.sa_handler != SIG_IGN) /* as it is under nohup */
        sigaddset(&signals, SIGHUP);
    signal_fd = signal_fd_open(&signals);
    /* The tracer is forked next, and must not inherit a lock that a starting thread holds. */
    sem_init(&has_started, 0, 0);
    pthread_detach(thread_start("signals", await_signals, NULL));
    TEMP_FAILURE_RETRY(sem_wait(&has_started));
}

void ending_catch(void)
{
    ending_fd();
    pthread_mutex_lock(&lock);
    is_catching = true;
    if (signal_fd < 0)
        start_thread();
    pthread_mutex_unlock(&lock);
}

void ending_release(void)
{
    lock_and_take_signals();
    is_catching = false;
    if (asked_by == SIGINT) {
        asked_by = 0;
        wakeup_clear(wakeup);
    }
    pthread_mutex_unlock(&lock);
}

void ending_ignore_keyboard(bool ignores)
{
    lock_and_take_signals();
    ignores_keyboard = ignores;
    pthread_mutex_unlock(&lock);
}

int ending_signal(void)
{
    lock_and_take_signals();
    int number = asked_by;
    pthread_mutex_unlock(&lock);
    return number;
}

void ending_postpone(void)
{
    postponements++;
}

void ending_allow(void)
{
    postponements--;
}
