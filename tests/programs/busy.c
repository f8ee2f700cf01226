/* Targets for live sampling, each with a use of time that is known from how it is built.
 * Usage: busy MODE [NUMBER [LIBRARY|PID]]. Times are CPU seconds, so that load does not change them. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <glob.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))
#define SPIN(rounds) for (long i = 0; i < (rounds); i++) __asm__ volatile("imul %0, %0" : "+r"(seed))
#if !defined(__x86_64__)
#undef SPIN
#define SPIN(rounds) for (long i = 0; i < (rounds); i++) __asm__ volatile("mul %0, %0, %0" : "+r"(seed))
#endif

static double amount;

static int is_traced(void)
{
    FILE *status = fopen("/proc/thread-self/status", "r");
    char line[256];
    int tracer = 0;
    while (fgets(line, sizeof line, status))
        sscanf(line, "TracerPid: %d", &tracer);
    fclose(status);
    return tracer != 0;
}

/* This thread's CPU seconds. A busy host can stall a virtual CPU for a tenth of a second, which the
 * thread's clock counts although no timer fires. So a jump of the clock is left out, except under
 * ptrace, where samples are weighed by that same clock. */
static double used(void)
{
    static __thread double last, stalled;
    const double longest_step = 0.01;
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    double seconds = now.tv_sec + now.tv_nsec / 1e9;
    if (seconds - last > longest_step && !is_traced())
        stalled += seconds - last - longest_step;
    last = seconds;
    return seconds - stalled;
}

#define BURNER(name) \
    KEPT void *name(void *seconds) \
    { \
        long seed = 3; \
        for (double end = used() + *(double *)seconds; used() < end;) \
            SPIN(300000); \
        return NULL; \
    }

#ifdef PLUGIN
BURNER(in_plugin)
#else
BURNER(in_thread)
BURNER(in_child)
BURNER(after_exec)
BURNER(left_hand)
BURNER(right_hand)

KEPT void heavy(long seed, long rounds) { SPIN(3 * rounds); }
KEPT void light(long seed, long rounds) { SPIN(rounds); }

static void say(const char *text)
{
    puts(text);
    fflush(stdout);
}

/* Three quarters in heavy, and one in light. The turns vary, so as to fall in step with no rate. */
KEPT int split(void)
{
    say("ready");
    while (used() < amount) {
        long rounds = 100000 + rand() % 100000;
        heavy(3, rounds);
        light(3, rounds);
    }
    return 0;
}

/* The same time in a thread, a child, a library that comes late, and a new program. */
static int family(char **argv)
{
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, &amount);
    pthread_join(thread, NULL);
    if (fork() == 0)
        _exit(in_child(&amount) != NULL);
    wait(NULL);
    ((void *(*)(void *))dlsym(dlopen(argv[3], RTLD_NOW), "in_plugin"))(&amount);
    return execl(argv[0], argv[0], "reborn", argv[2], NULL);
}

static void *exec_anew(void *argv)
{
    char **words = argv;
    in_thread(&amount);
    exit(execl(words[0], words[0], "reborn", words[2], NULL));
}

/* The same time in a second thread, and in the program that this thread then becomes. The main
 * thread waits meanwhile ("usurp"), or has already ended ("abdicate"). */
static int usurp(char **argv)
{
    pthread_t thread;
    pthread_create(&thread, NULL, exec_anew, argv);
    if (!strcmp(argv[1], "abdicate"))
        pthread_exit(NULL);
    return pthread_join(thread, NULL);
}

/* Only the second thread lives on. */
static int headless(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, right_hand, &amount);
    say("ready");
    pthread_exit(NULL);
}

static int hands(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, right_hand, &amount);
    pthread_setname_np(thread, "right");
    say("ready");
    left_hand(&amount);
    return pthread_join(thread, NULL);
}

enum { PAGES = 5, CROWD_MAX = 400 };
static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
static volatile sig_atomic_t signals;

static void count_signal(int number) { signals++; }

KEPT void touch_pages(volatile char *pages)
{
    for (int i = 0; i < PAGES; i++)
        pages[i * getpagesize()] = 1;
}

static void *member(void *unused)
{
    pthread_mutex_lock(&gate);
    touch_pages(mmap(NULL, PAGES * getpagesize(), PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    pthread_mutex_unlock(&gate);
    return NULL;
}

/* Starts threads until SIGUSR1. Then each takes exactly PAGES faults, and the sum is printed. */
static int crowd(void)
{
    static pthread_t threads[CROWD_MAX];
    int count = 0;
    member(NULL);
    signal(SIGUSR1, count_signal);
    pthread_mutex_lock(&gate);
    while (!signals) {
        if (count < CROWD_MAX && pthread_create(&threads[count++], NULL, member, NULL))
            return 1;
        if (count == 60)
            say("ready");
        usleep(500);
    }
    pthread_mutex_unlock(&gate);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    printf("%d\n", count * PAGES);
    return 0;
}

/* Works and waits by turns. No handler runs, so no wait may fail; each signal must arrive. */
static int fidget(void)
{
    int poller = epoll_create1(0), failed = 0, sent = 0;
    struct epoll_event event;
    struct timespec pause = {0, 20000};
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGUSR2);
    signal(SIGUSR1, count_signal);
    for (; sent < amount; sent++) {
        light(3, 150000);
        failed += sigtimedwait(&wanted, NULL, &pause) < 0 && errno == EINTR;
        if (sent % 100 == 0 && fork() == 0)
            _exit(usleep(300)); /* its SIGCHLD is ignored */
        if (sent % 100 == 0)
            failed += epoll_wait(poller, &event, 1, 3) < 0;
        raise(SIGUSR1);
    }
    printf("failed %d, missed %d\n", failed, sent - signals);
    return 0;
}

static void *shout(void *unused)
{
    for (;;)
        raise(SIGUSR1);
}

/* The main thread needs a few signals of its own, while the others never stop taking theirs.
 * Prints how many were taken in all. */
static int clamour(void)
{
    pthread_t thread;
    signal(SIGUSR1, count_signal);
    for (int i = 0; i < 16; i++)
        pthread_create(&thread, NULL, shout, NULL);
    for (int i = 0; i < amount; i++)
        raise(SIGUSR1);
    printf("%d\n", signals);
    return 0;
}

static int storm(char **argv)
{
    for (int i = 0; i < amount; i++) {
        if (fork() == 0)
            _exit(execl(argv[0], argv[0], "reborn", "0.002", NULL));
        if (i % 4 == 3)
            while (wait(NULL) > 0)
                continue;
    }
    say("calm");
    return 0;
}

static double brief_seconds = 300e-6;

KEPT void *brief(void *seconds)
{
    long seed = 3;
    double start = used();
    while (used() - start < brief_seconds)
        SPIN(30000);
    *(double *)seconds += used() - start;
    return NULL;
}

/* A tenth of a second in left_hand, and then so many threads that each end within a sampling
 * period. Prints the time that they spent in `brief`. */
static int swarm(void)
{
    enum { AT_ONCE = 4 };
    double seconds[AT_ONCE] = {0}, sum = 0;
    left_hand(&(double){0.1});
    say("ready");
    for (int started = 0; started < amount; started += AT_ONCE) {
        pthread_t threads[AT_ONCE];
        for (int i = 0; i < AT_ONCE; i++)
            pthread_create(&threads[i], NULL, brief, &seconds[i]);
        for (int i = 0; i < AT_ONCE; i++)
            pthread_join(threads[i], NULL);
    }
    for (int i = 0; i < AT_ONCE; i++)
        sum += seconds[i];
    printf("brief %f\n", sum);
    return 0;
}

/* Lasts until each living thread of process `pid` has had that much more CPU time. */
static int await(const char *pid)
{
    char pattern[64];
    glob_t threads;
    snprintf(pattern, sizeof pattern, "/proc/%s/task/*/stat", pid);
    if (glob(pattern, 0, NULL, &threads))
        return 1;
    for (size_t i = 0; i < threads.gl_pathc; i++) {
        char state = 'R';
        for (long ticks = 0, first = -1; state != 'Z'; usleep(10000)) {
            FILE *file = fopen(threads.gl_pathv[i], "r");
            if (!file || fscanf(file, "%*d %*s %c %*d %*d %*d %*d %*d %*u %*u %*u %*u %*u %ld",
                                &state, &ticks) != 2)
                return 1;
            fclose(file);
            first = first < 0 ? ticks : first;
            if (ticks - first >= amount * sysconf(_SC_CLK_TCK))
                break;
        }
    }
    return 0;
}

int main(int argc, char **argv)
{
    amount = argc > 2 ? atof(argv[2]) : 100;
    const char *mode = argv[1];
    return !strcmp(mode, "split")      ? !!split()
           : !strcmp(mode, "family")   ? family(argv)
           : !strcmp(mode, "reborn")   ? after_exec(&amount) != NULL
           : !strcmp(mode, "usurp")    ? usurp(argv)
           : !strcmp(mode, "abdicate") ? usurp(argv)
           : !strcmp(mode, "headless") ? headless()
           : !strcmp(mode, "hands")    ? hands()
           : !strcmp(mode, "crowd")    ? crowd()
           : !strcmp(mode, "fidget")   ? fidget()
           : !strcmp(mode, "clamour")  ? clamour()
           : !strcmp(mode, "swarm")    ? swarm()
           : !strcmp(mode, "flock")    ? (brief_seconds = 1500e-6, swarm())
           : !strcmp(mode, "await")    ? await(argv[3])
           : !strcmp(mode, "storm")    ? storm(argv)
                                       : 2;
}
#endif
