/* Its cost by argument is known, and one buffer holds every argument in turn.
 * Usage: dishes MODE SECONDS [CALLS_A_SECOND [FILE_FOR_ITS_SPEED]], in seconds of CPU time. */
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <time.h>

#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif

#define KEEP(variable) __asm__ volatile("" ::"r"(variable) : "memory")

struct order {
    char dish[64];
    long size;
};

static __thread struct order the_order;
static __thread unsigned long chance = 88172645463325252;
static __thread volatile unsigned long sink;
static long unit; /* turns of the loop in an average call */
static double seconds;
static const char *mode;

static double cpu_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

static unsigned long roll(unsigned long sides)
{
    chance ^= chance << 13, chance ^= chance >> 7, chance ^= chance << 17;
    return chance % sides;
}

/* gcc knows which registers this leaves alone. Each call needs the last one's result, so the CPU
 * cannot overlap them. */
static __attribute__((noinline)) unsigned long stir(long turns)
{
    unsigned long mix = sink;
    while (turns-- > 0)
        mix = mix * mix + 3; /* STIR */
    return mix;
}

APART void bake(long turns)
{
    sink = stir(turns);
}

APART void serve(const struct order *order)
{
    if (order->dish[0] == 'r')
        bake(order->size); /* BAKE */
    else
        sink = stir(order->size);
    KEEP(order);
}

static inline __attribute__((always_inline)) void garnish(const struct order *plate)
{
    sink = stir(plate->size);
    KEEP(plate);
}

APART void serve_inlined(const struct order *order)
{
    garnish(order);
}

/* `portions` stays in a register that calls need not preserve. */
APART unsigned long weigh(long turns, long portions)
{
    return stir(turns) + portions;
}

APART void descend(const struct order *order, int depth)
{
    if (depth)
        descend(order, depth - 1);
    else
        sink = stir(order->size);
    sink = depth;
}

/* Nothing keeps `ticket` during the call. */
APART void relay(const struct order *ticket)
{
    bake(ticket->size);
    sink = 0;
}

static const struct order *volatile next_ticket;

APART void hand_over(const struct order *order)
{
    next_ticket = order;
    relay(next_ticket);
    sink = order->size;
}

APART void pass_on(const struct order *order)
{
    relay(order);
    sink = order->size;
}

/* One call in ten is roast, and takes 70% of the time. Soup has 20%, and salad 10%. */
static long take_order(struct order *order)
{
    unsigned long choice = roll(10);
    long share = choice < 1 ? 70 : choice < 5 ? 20 : 10;
    memcpy(order->dish, share == 70 ? "roast" : share == 20 ? "soup\0" : "salad", 6);
    order->size = unit * share / (share == 70 ? 10 : share == 20 ? 40 : 50);
    return share;
}

static void *work(void *speed)
{
    struct order *order = &the_order;
    double start = cpu_time(), used = 0, turns = 0;
    struct timespec began, ended;
    clock_gettime(CLOCK_MONOTONIC, &began);
    for (long since_look = 0; used < seconds;) {
        long share = take_order(order);
        /* "many": half of the time, with all of its first quarter, goes to dishes that never recur. */
        if (*mode == 'm' && (used < seconds / 4 || roll(3) == 0))
            sprintf(order->dish, "special %lu", roll(1000000000));
        if (*mode == 'o' && share == 70)
            strcpy(order->dish, "r,a;b\n\033[2J</title>&\"\xff");
        if (*mode == 'c' && share != 70)
            order->size *= 10;
        switch (*mode) {
        case 'i':
            serve_inlined(order);
            break;
        case 'w':
            sink = weigh(order->size, share);
            break;
        case 'd':
            descend(order, share / 10);
            break;
        case 'h':
            hand_over(order);
            break;
        case 'p':
            pass_on(order);
            break;
        default:
            serve(order); /* SERVE */
        }
        turns += order->size;
        if ((since_look += order->size) > 4000000)
            since_look = 0, used = cpu_time() - start;
    }
    clock_gettime(CLOCK_MONOTONIC, &ended);
    if (speed)
        *(double *)speed = turns / (ended.tv_sec - began.tv_sec + (ended.tv_nsec - began.tv_nsec) / 1e9);
    return NULL;
}

static long switches(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

APART void await_file(const char *path, int poller, int milliseconds)
{
    if (epoll_wait(poller, &(struct epoll_event){0}, 1, milliseconds) < 0)
        exit(errno);
    sink = *path;
}

/* Says how long it waited for each file, and how often it went to sleep. */
static void wait_for_files(void)
{
    int poller = epoll_create1(0);
    for (int i = 0; i < 4; i++) {
        struct timespec began, ended;
        strcpy(the_order.dish, i % 2 ? "/fast" : "/slow");
        long before = switches();
        clock_gettime(CLOCK_MONOTONIC, &began);
        await_file(the_order.dish, poller, seconds * (i % 2 ? 125 : 375));
        clock_gettime(CLOCK_MONOTONIC, &ended);
        fprintf(stderr, "waited %s %f %ld\n", the_order.dish,
                ended.tv_sec - began.tv_sec + (ended.tv_nsec - began.tv_nsec) / 1e9,
                switches() - before);
    }
}

int main(int count, char **words)
{
    mode = words[1];
    seconds = atof(words[2]);
    if (!strcmp(mode, "files"))
        return wait_for_files(), 0;
    double start = cpu_time(), speed;
    sink = stir(4000000 + count);
    unit = 4000000 / (cpu_time() - start) / (count > 3 ? atof(words[3]) : 5000);
    puts("ready");
    fflush(stdout);
    pthread_t other;
    if (!strcmp(mode, "threads"))
        pthread_create(&other, NULL, work, NULL);
    work(&speed);
    if (!strcmp(mode, "threads"))
        pthread_join(other, NULL);
    if (count > 4)
        fprintf(fopen(words[4], "w"), "%f\n", speed);
}
