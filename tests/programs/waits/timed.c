/* Threads that wait in every way, and time their own functions.
 *
 * Usage: timed SECONDS SCENE...
 * Each scene is one or more threads. At the end it prints "TID NAME FUNCTION NANOSECONDS" for each
 * function of each thread, and the same with "lifetime" for the thread as a whole. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noipa))
#define US 1000L
#define MS 1000000L

struct thread {
    const char *scene, *name;
    void (*step)(struct thread *);
    pthread_t handle;
    int tid;
    long lifetime;
    struct {
        const char *name;
        long time;
    } functions[4];
};

static long duration, end;
static pthread_mutex_t book = PTHREAD_MUTEX_INITIALIZER, gate = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t news = PTHREAD_COND_INITIALIZER;
static int requests[2], replies[2], journal;
static _Thread_local volatile long sink;

static long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000 * MS + time.tv_nsec;
}

#define TIMED(slot, function, ...)                                                                 \
    do {                                                                                           \
        long start = now();                                                                        \
        function(__VA_ARGS__);                                                                     \
        self->functions[slot].name = #function;                                                    \
        self->functions[slot].time += now() - start;                                               \
    } while (0)

#define NAP(length)                                                                                \
    sink += nanosleep(&(struct timespec){(length) / (1000 * MS), (length) % (1000 * MS)}, NULL)
#define SPIN(length)                                                                               \
    for (long until = now() + (length); now() < until;)                                            \
        for (int i = 0; i < 200; i++)                                                              \
    sink += i
#define COUNT(times)                                                                               \
    for (long i = 0; i < (times); i++)                                                             \
    sink += i

APART static void compute(long length) { SPIN(length); }
APART static void count_much(void) { COUNT(900000); }
APART static void count_little(void) { COUNT(300000); }
APART static void short_nap(long length) { NAP(length); }
APART static void long_nap(long length) { NAP(length); }
APART static void take_book(void) { sink += pthread_mutex_lock(&book); /* TAKE */ }
APART static void return_book(void) { pthread_mutex_unlock(&book); /* RETURN: a tail call */ }
APART static void send_byte(int fd) { sink += write(fd, "x", 1); }
APART static void receive_byte(int fd) { sink += read(fd, (char[1]){0}, 1); }
APART static void watch_nothing(void) { sink += poll(&(struct pollfd){requests[1], 0, 0}, 1, 7); }
APART static void sync_journal(void) { sink += pwrite(journal, "x", 1, 0) + fsync(journal); }
APART static void await_child(pid_t child) { sink += waitpid(child, NULL, 0); }

APART static void await_news(void)
{
    pthread_mutex_lock(&gate);
    if (now() < end)
        pthread_cond_wait(&news, &gate);
    pthread_mutex_unlock(&gate);
}

APART static void announce(void)
{
    pthread_mutex_lock(&gate);
    pthread_mutex_unlock(&gate);
    sink += pthread_cond_broadcast(&news);
}

/* Its frame is larger than a sample's copy of the stack, and holds stale frames. */
APART static void deep_nap(long length)
{
    char text[40000];
    snprintf(text, 20, "%ld", length);
    NAP(length);
    sink += text[0];
}

APART static void growing_nap(long length)
{
    volatile char room[100 + length % 7];
    room[0] = 0;
    NAP(length);
    sink += room[0];
}

static void locker(struct thread *self)
{
    TIMED(0, take_book);
    TIMED(1, long_nap, 2 * MS);
    TIMED(2, return_book);
    TIMED(3, compute, 300 * US);
}

static void listener(struct thread *self)
{
    TIMED(0, await_news);
    TIMED(1, long_nap, 3 * MS);
}

static void announcer(struct thread *self)
{
    TIMED(0, long_nap, 10 * MS);
    TIMED(1, announce);
    if (now() >= end)
        announce();
}

static void sleeper(struct thread *self)
{
    prctl(PR_SET_TIMERSLACK, 1);
    for (int i = 0; i < 40; i++)
        TIMED(0, short_nap, 50 * US);
    TIMED(1, long_nap, 5 * MS);
}

static void client(struct thread *self)
{
    TIMED(0, compute, 50 * US);
    TIMED(1, send_byte, requests[1]);
    TIMED(2, receive_byte, replies[0]);
}

static void server(struct thread *self)
{
    TIMED(0, receive_byte, requests[0]);
    TIMED(1, compute, 50 * US);
    TIMED(2, send_byte, replies[1]);
}

static void syncer(struct thread *self)
{
    TIMED(0, sync_journal);
    TIMED(1, watch_nothing);
}

static void parent(struct thread *self)
{
    pid_t child = fork();
    if (!child) {
        NAP(150 * MS);
        _exit(0);
    }
    TIMED(0, await_child, child);
    TIMED(1, long_nap, 50 * MS);
}

static void rival(struct thread *self)
{
    cpu_set_t one;
    sched_getaffinity(0, sizeof one, &one);
    for (int cpu = CPU_SETSIZE - 1; CPU_COUNT(&one) > 1; cpu--)
        CPU_CLR(cpu, &one);
    sched_setaffinity(0, sizeof one, &one);
    while (now() < end) {
        TIMED(0, count_much);
        TIMED(1, count_little);
    }
}

static void waiter(struct thread *self) { TIMED(0, await_news); }

static void releaser(struct thread *self)
{
    TIMED(0, deep_nap, duration / 2);
    TIMED(1, growing_nap, duration / 2);
    announce();
}

static struct thread threads[] = {
    {"mutex", "locker", locker},         {"mutex", "locker", locker},
    {"mutex", "locker", locker},         {"condition", "listener", listener},
    {"condition", "announcer", announcer}, {"sleep", "sleeper", sleeper},
    {"pipe", "client", client},          {"pipe", "server", server},
    {"fsync", "syncer", syncer},         {"child", "parent", parent},
    {"crowd", "rival", rival},           {"crowd", "rival", rival},
    {"crowd", "rival", rival},           {"long", "waiter", waiter},
    {"long", "releaser", releaser},      {0},
};

APART static void *live(void *argument)
{
    struct thread *self = argument;
    long start = now();
    self->tid = gettid();
    prctl(PR_SET_NAME, self->name);
    while (now() < end)
        self->step(self);
    if (self->step == client || self->step == server)
        send_byte(self->step == client ? requests[1] : replies[1]);
    if (self->step == announcer)
        announce();
    self->lifetime = now() - start;
    return NULL;
}

int main(int count, char **words)
{
    journal = open(".", O_TMPFILE | O_RDWR, 0600);
    if (count < 3 || pipe(requests) || pipe(replies))
        return 2;
    duration = (long)(atof(words[1]) * 1000 * MS);
    end = now() + duration;
    for (struct thread *thread = threads; thread->scene; thread++)
        for (int i = 2; i < count; i++)
            if (!strcmp(words[i], thread->scene))
                pthread_create(&thread->handle, NULL, live, thread);
    for (struct thread *thread = threads; thread->scene; thread++) {
        if (!thread->handle)
            continue;
        pthread_join(thread->handle, NULL);
        printf("%d %s lifetime %ld\n", thread->tid, thread->name, thread->lifetime);
        for (int i = 0; i < 4 && thread->functions[i].name; i++)
            printf("%d %s %s %ld\n", thread->tid, thread->name, thread->functions[i].name,
                   thread->functions[i].time);
    }
    return 0;
}
