/* Threads whose states are known from how they are made. It prints "NAME TID" for each that
 * matters, then "ready", and goes on until it is killed.
 *
 *   crew pool N     N threads "worker-I" take turns at a mutex; "reader" is always in read
 *   crew deadlock   "left" and "right" each hold the mutex that the other wants
 *   crew parked N   N threads are parked on a condition, while the main one polls and works a little
 *   crew titles     one child keeps a title, and one changes its last word all the time */
#define _GNU_SOURCE
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static pthread_mutex_t mutexes[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static pthread_barrier_t named;

static void introduce(const char *name)
{
    pthread_setname_np(pthread_self(), name);
    printf("%s %d\n", name, gettid());
    pthread_barrier_wait(&named);
}

static NOINLINE void spin(long turns)
{
    for (long i = 0; i < turns; i++)
        __asm__ volatile("" : "+r"(i));
}

NOINLINE void *take_turns(void *number)
{
    char name[16];
    snprintf(name, sizeof name, "worker-%d", (int)(long)number);
    introduce(name);
    for (;;) {
        pthread_mutex_lock(&mutexes[0]); /* waits its turn */
        usleep(20000);
        pthread_mutex_unlock(&mutexes[0]);
        usleep(500);
    }
}

NOINLINE void *read_forever(void *unused)
{
    int ends[2];
    char byte;
    introduce("reader");
    if (pipe(ends) || read(ends[0], &byte, 1)) /* never returns */
        abort();
    return unused;
}

NOINLINE void *cross(void *side)
{
    pthread_mutex_lock(&mutexes[side != NULL]);
    introduce(side ? "right" : "left");
    pthread_mutex_lock(&mutexes[side == NULL]); /* hangs */
    abort();
}

NOINLINE void *park(void *unused)
{
    static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    pthread_setname_np(pthread_self(), "parked");
    pthread_barrier_wait(&named);
    pthread_mutex_lock(&mutexes[0]);
    for (;;)
        pthread_cond_wait(&never, &mutexes[0]);
    return unused;
}

static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

/* As setproctitle() does, in the room that a long last argument leaves. */
static int change_titles(char **argv)
{
    size_t room = argv[2] + strlen(argv[2]) - argv[0];
    for (int child = 0; child < 2; child++) {
        if (fork())
            continue;
        for (long turn = 0; cpu_seconds() < (child ? 0.9 : 0.3); turn++) {
            char title[256] = "crew: steady clerk";
            if (child)
                snprintf(title, sizeof title, "crew: restless clerk task%ld", turn);
            memcpy(argv[0], title, room < sizeof title ? room : sizeof title);
            spin(500000);
        }
        return 0;
    }
    while (wait(NULL) > 0)
        ;
    return 0;
}

int main(int argc, char **argv)
{
    if (!strcmp(argv[1], "titles"))
        return change_titles(argv);
    int is_pool = !strcmp(argv[1], "pool"), is_parked = !strcmp(argv[1], "parked");
    long count = argc > 2 ? atol(argv[2]) : 2;
    pthread_t thread;
    pthread_attr_t small;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    alarm(300);
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 256 << 10);
    pthread_barrier_init(&named, NULL, count + 1 + is_pool);
    for (long i = 0; i < count; i++)
        pthread_create(&thread, &small, is_pool ? take_turns : is_parked ? park : cross, (void *)i);
    if (is_pool)
        pthread_create(&thread, &small, read_forever, NULL);
    pthread_barrier_wait(&named);
    puts("ready");
    fflush(stdout);
    while (is_parked) {
        poll(NULL, 0, 50);
        spin(300000);
    }
    return pthread_join(thread, NULL);
}
