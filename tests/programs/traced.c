/* Targets that would notice if a probe disturbed them. Usage: traced MODE [ARGUMENT]... */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))

volatile long sink;
__thread long own_number;

KEPT void mark(int n, double half, const char *word) { sink = n + (long)half + word[0]; }
KEPT void turn(int phase, const char *name) { sink = phase + name[0]; }
KEPT void site_a(int n) { sink = n + 1; }
KEPT void site_b(int n) { sink = n + 2; }
KEPT void site_c(int n) { sink = n + 3; }
KEPT void site_d(int n) { sink = n + 4; }
KEPT void site_e(int n) { sink = n + 5; }
KEPT void site_f(int n) { sink = n + 6; }

static void say(const char *text)
{
    puts(text);
    fflush(stdout);
}

static long microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void mark_some(int first, int count)
{
    for (int n = first; n < first + count; n++) {
        char *word;
        if (asprintf(&word, "heap %d", n) < 0)
            abort();
        own_number = -n;
        mark(n, n / 2.0, word);
        free(word);
    }
}

static void *mark_in_thread(void *first)
{
    mark_some((int)(long)first, 10);
    return NULL;
}

static void in_thread(void *(*run)(void *), long argument)
{
    pthread_t thread;
    pthread_create(&thread, NULL, run, (void *)argument);
    pthread_join(thread, NULL);
}

/* Marks 0 to 49: ten each here, in a thread, in a child, in an orphan and after an exec. */
static int family(char **argv)
{
    int ends[2];
    mark_some(0, 10);
    in_thread(mark_in_thread, 10);
    if (pipe(ends))
        return 1;
    if (fork() == 0) {
        mark_some(20, 10);
        pid_t parent = getpid();
        if (fork() == 0) {
            while (getppid() == parent)
                usleep(1000);
            mark_some(30, 10);
        }
        _exit(0);
    }
    close(ends[1]);
    return read(ends[0], ends, 1) || execl(argv[0], argv[0], "reborn", NULL);
}

/* Three values take equal turns of 5 ms on a hot line. */
static _Noreturn void turns(void)
{
    static const char *const names[] = {"red", "green", "blue"};
    for (;;) {
        int phase = microseconds() / 5000 % 3;
        for (int i = 0; i < 20; i++)
            turn(phase, names[phase]);
    }
}

/* Leaves the hot line to an orphan, which starts on it later. */
static int orphaned(void)
{
    if (fork() == 0) {
        if (fork() == 0 && !usleep(50000) && !alarm(60))
            turns();
        _exit(0);
    }
    return pause();
}

static _Noreturn void six_sites(int pause_us)
{
    for (int n = 0;; n++, usleep(pause_us))
        site_a(n), site_b(n), site_c(n), site_d(n), site_e(n), site_f(n);
}

static volatile sig_atomic_t traps, others;

static void on_trap(int number) { traps++; }

static void on_other(int number)
{
    others++;
    mark(-1, 0, "in a handler");
}

static int blocks_trap(void)
{
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    return sigismember(&mask, SIGTRAP);
}

static void *mark_blocking(void *all)
{
    sigset_t mask;
    all ? sigfillset(&mask) : sigemptyset(&mask);
    sigaddset(&mask, SIGTRAP);
    pthread_sigmask(SIG_BLOCK, &mask, NULL);
    mark_some(100, 10);
    printf("blocked %d\n", blocks_trap());
    return NULL;
}

/* Marks 0 to 19 where SIGTRAP is open, and others where it is blocked. */
static int trap_signal(const char *action)
{
    struct sigaction other = {.sa_handler = on_other};
    sigfillset(&other.sa_mask);
    sigaction(SIGUSR1, &other, NULL);
    signal(SIGTRAP, !strcmp(action, "caught") ? on_trap : !strcmp(action, "ignored") ? SIG_IGN : SIG_DFL);
    mark_some(0, 10);
    in_thread(mark_blocking, 0);
    in_thread(mark_blocking, 1);
    raise(SIGUSR1);
    in_thread(mark_in_thread, 10);
    if (strcmp(action, "default"))
        raise(SIGTRAP);
    printf("traps %d, others %d, blocked %d\n", traps, others, blocks_trap());
    return 0;
}

static int wake[2];

static void *sleep_through(void *unused)
{
    struct epoll_event event = {.events = EPOLLIN};
    struct rusage before, after;
    int poller = epoll_create1(0);
    epoll_ctl(poller, EPOLL_CTL_ADD, wake[0], &event);
    getrusage(RUSAGE_THREAD, &before);
    int found = epoll_wait(poller, &event, 1, 100000);
    getrusage(RUSAGE_THREAD, &after);
    printf("found %d, switches %ld\n", found, after.ru_nvcsw - before.ru_nvcsw);
    return NULL;
}

/* One thread sleeps, while the other takes turns between a hot line and short waits. */
static int sleepers(int rounds)
{
    pthread_t thread;
    struct epoll_event event;
    int failed = pipe(wake), poller = epoll_create1(0);
    pthread_create(&thread, NULL, sleep_through, NULL);
    for (int round = 0; round < rounds; round++) {
        for (long end = microseconds() + 1000; microseconds() < end;)
            turn(round, "awake");
        failed += epoll_wait(poller, &event, 1, 1) != 0;
    }
    failed += write(wake[1], "", 1) != 1;
    pthread_join(thread, NULL);
    printf("failed %d\n", failed);
    return 0;
}

static volatile long laps;

static void *churn(void *forks)
{
    for (int status;; laps++) {
        for (int i = 0; i < 1000; i++)
            turn(i, "churn");
        if (forks && fork() == 0)
            _exit((turn(0, "child"), 0));
        if (forks && (wait(&status) < 0 || status))
            _exit(3);
        if (forks)
            in_thread(mark_in_thread, 0);
        else
            raise(SIGUSR1);
    }
}

/* Keeps hot lines, signals, forks and threads going. Answers each line of input once it has got on. */
static int restless(void)
{
    pthread_t thread;
    signal(SIGUSR1, on_trap);
    pthread_create(&thread, NULL, churn, NULL);
    pthread_create(&thread, NULL, churn, &thread);
    for (say("ready"); getchar() == '\n'; say("alive")) {
        mark_some(0, 1);
        for (long until = laps + 20; laps < until;)
            usleep(500);
    }
    _exit(0);
}

/* For each line of input, loads the library, calls it with 0 to 2 and unloads it. */
static int reload(const char *path)
{
    for (say("ready"); getchar() == '\n'; say("done")) {
        void *library = dlopen(path, RTLD_NOW);
        for (int n = 0; n < 3; n++)
            ((int (*)(int))dlsym(library, "plugged"))(n);
        usleep(150000); /* so that any back end sees it loaded */
        dlclose(library);
    }
    return 0;
}

int main(int argc, char **argv)
{
    const char *mode = argv[1];
    if (!strcmp(mode, "turns"))
        turns();
    if (!strcmp(mode, "sites"))
        six_sites(atoi(argv[2]));
    if (!strcmp(mode, "reborn"))
        mark_some(40, 10);
    return !strcmp(mode, "family")     ? family(argv)
           : !strcmp(mode, "orphaned") ? orphaned()
           : !strcmp(mode, "sigtrap")  ? trap_signal(argv[2])
           : !strcmp(mode, "sleepers") ? sleepers(atoi(argv[2]))
           : !strcmp(mode, "restless") ? restless()
           : !strcmp(mode, "reload")   ? reload(argv[2])
                                       : 0;
}
