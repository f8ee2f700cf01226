#include "base/crash.h"

#include <stdatomic.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file_map.h"

enum { SIGNAL_STACK_BYTES = 64 << 10, CLEANUP_SECONDS_MAX = 30 };

typedef void (*cleanup_fn)(void);

static const int fatal_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
static const int ending_signals[] = {SIGHUP,  SIGINT,  SIGQUIT,   SIGTERM, SIGUSR1,
                                     SIGUSR2, SIGALRM, SIGVTALRM, SIGPROF, SIGXCPU,
                                     SIGIO,   SIGPWR,  SIGSYS,    SIGTRAP, SIGSTKFLT};
static pid_t owner;
static void (*give_up)(const char *reason);
static struct sigaction previous[NSIG];
static _Atomic cleanup_fn cleanups[8];

static void run_cleanups(void)
{
    /* A child that has not yet run its program must not undo what is its parent's. */
    if (getpid() != owner)
        return;
    for (size_t i = 0; i < COUNT_OF(cleanups); i++) {
        cleanup_fn cleanup = atomic_exchange(&cleanups[i], NULL);
        if (cleanup)
            cleanup();
    }
}

static void on_fatal_signal(int number, siginfo_t *info, void *context)
{
    (void)context;
    bool is_fault = info->si_code > 0;
    if (number == SIGBUS && is_fault && file_map_repair(info->si_addr))
        return;
    run_cleanups();
    /* A fault happens again on return, and so reaches a sanitizer or a core file intact. */
    sigaction(number, &previous[number], NULL);
    if (!is_fault)
        raise(number);
}

void crash_by_signal(int number)
{
    /* A cleanup may itself wait for a disk that hangs. */
    sigset_t fatal;
    sigemptyset(&fatal);
    sigaddset(&fatal, SIGALRM);
    signal(SIGALRM, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &fatal, NULL);
    alarm(CLEANUP_SECONDS_MAX);
    run_cleanups();
    sigaddset(&fatal, number);
    signal(number, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &fatal, NULL);
    raise(number);
}

static void catch_ending_signal(int number)
{
    struct sigaction before;
    if (sigaction(number, NULL, &before) == 0 && before.sa_handler == SIG_DFL)
        sigaction(number, &(struct sigaction){.sa_handler = crash_by_signal}, NULL);
}

static bool lend_signal_stack(void *memory)
{
    stack_t stack; /* a sanitizer has set one already */
    return sigaltstack(NULL, &stack) == 0 && (stack.ss_flags & SS_DISABLE) &&
           sigaltstack(&(stack_t){.ss_sp = memory, .ss_size = SIGNAL_STACK_BYTES}, NULL) == 0;
}

void *crash_guard_thread(void *(*run)(void *), void *argument)
{
    char signal_stack[SIGNAL_STACK_BYTES];
    bool is_lent = lend_signal_stack(signal_stack);
    void *result = run(argument);
    if (is_lent)
        sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    return result;
}

void crash_remove_faults(sigset_t *signals)
{
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        sigdelset(signals, fatal_signals[i]);
}

void crash_handlers_install(void)
{
    owner = getpid();
    for (size_t i = 0; i < COUNT_OF(ending_signals); i++)
        catch_ending_signal(ending_signals[i]);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        catch_ending_signal(number);

    static char signal_stack[SIGNAL_STACK_BYTES];
    lend_signal_stack(signal_stack);

    struct sigaction action = {.sa_sigaction = on_fatal_signal,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK};
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        sigaction(fatal_signals[i], &action, &previous[fatal_signals[i]]);
}

void crash_add_cleanup(void (*cleanup)(void))
{
    for (size_t i = 0; i < COUNT_OF(cleanups); i++) {
        cleanup_fn held = NULL;
        if (atomic_compare_exchange_strong(&cleanups[i], &held, cleanup) || held == cleanup)
            return;
    }
}

void crash_set_ending(void (*ending)(const char *reason))
{
    give_up = ending;
}

void crash_with(const char *reason)
{
    run_cleanups();
    if (give_up)
        give_up(reason);
    abort();
}
