// Functions whose calls are timed. Each scene makes a known number of calls, and `kitchen` prints
// what its own clock says of them: "NUMBER INSIDE OUTSIDE", in nanoseconds.
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <thread>
#include <unistd.h>
#include <vector>

#define APART extern "C" __attribute__((noipa))
#define KEEP_FRAME() asm volatile("")

static const long MS = 1000000;

static long now(clockid_t clock = CLOCK_MONOTONIC)
{
    timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000 * MS + time.tv_nsec;
}

static inline __attribute__((always_inline)) void spin(long time)
{
    for (long end = now() + time; now() < end;)
        for (int i = 0; i < 300; i++)
            asm volatile("");
}

#define STEP(name)                                                                                 \
    APART void name(long time)                                                                     \
    {                                                                                              \
        spin(time);                                                                                \
    }
STEP(stir)
STEP(roast)
STEP(wash_up)

APART void rest_meat(long time)
{
    usleep(time / 1000);
    KEEP_FRAME();
}

struct order {
    const char *dish;
    long number;
};

APART long serve(const order *order)
{
    long began = now();
    if (*order->dish == 'r') {
        roast(20 * MS);
        rest_meat(20 * MS);
    } else {
        stir(MS / 5);
    }
    return now() - began;
}

// One order in twenty is slow. Their names share one buffer.
APART void kitchen(long count)
{
    std::vector<long> times;
    char dish[8];
    for (long i = 0; i < count; i++) {
        order next = {strcpy(dish, i % 20 == 19 ? "roast" : "soup"), i};
        long began = now();
        times.push_back(serve(&next));
        times.push_back(now() - began);
        wash_up(MS / 2);
    }
    for (long i = 0; i < count; i++)
        printf("%ld %ld %ld\n", i, times[2 * i], times[2 * i + 1]);
}

// In each of these, a call that returns takes 2 ms or more, and one that is left takes no time.

APART void direct(int depth)
{
    if (depth)
        direct(depth - 1);
    stir(MS / 10);
    KEEP_FRAME();
}

APART void mutual(int depth);

APART void partner(int depth)
{
    mutual(depth);
    KEEP_FRAME();
}

APART void mutual(int depth)
{
    if (depth)
        partner(depth - 1);
    stir(MS / 10);
    KEEP_FRAME();
}

APART void tail(int n)
{
    if (n % 2)
        return roast(2 * MS);
    return stir(2 * MS);
}

APART void fail(int n)
{
    if (n % 2)
        throw n;
}

APART void throws(int n)
{
    fail(n);
    stir(2 * MS);
    KEEP_FRAME();
}

static jmp_buf way_out;

APART void jumps(int n)
{
    if (n % 2)
        longjmp(way_out, 1);
    stir(2 * MS);
    KEEP_FRAME();
}

APART void sleeps(int n)
{
    usleep(2000 + n);
    KEEP_FRAME();
}

APART void reads(int n)
{
    printf("ready\n");
    fflush(stdout);
    if (getchar() == EOF)
        exit(n & 0);
}

APART long tiny(long n)
{
    for (int i = 0; i < 4; i++)
        asm volatile("" : "+r"(n));
    return n * n + 1;
}

APART void brief(long time)
{
    stir(time);
    KEEP_FRAME();
}

static void shapes(int n)
{
    direct(19);
    mutual(19);
    tail(n);
    try {
        throws(n);
    } catch (int) {
    }
    if (!setjmp(way_out))
        jumps(n);
    tiny(n);
}

// Calls of 20 µs without a pause, and one of 30 ms in each 2,000. Prints how long they all took.
APART void hot(long count)
{
    long began = now(CLOCK_THREAD_CPUTIME_ID), wall = now();
    for (long i = 1; i <= count; i++)
        brief(i % 2000 ? MS / 50 : 30 * MS);
    printf("%ld %ld\n", now(CLOCK_THREAD_CPUTIME_ID) - began, now() - wall);
}

int main(int, char **argv)
{
    const char *scene = argv[1];
    int count = atoi(argv[2]);
    std::vector<std::thread> threads;
    if (!strcmp(scene, "kitchen"))
        kitchen(count);
    if (!strcmp(scene, "hot"))
        hot(count);
    for (int i = 0; i < count && !strcmp(scene, "shapes"); i++)
        shapes(i);
    for (int i = 0; i < count && !strcmp(scene, "reads"); i++)
        reads(i);
    for (int i = 0; i < 4 && !strcmp(scene, "threads"); i++)
        threads.emplace_back([=] {
            for (int n = 0; n < count; n++)
                sleeps(i);
        });
    for (std::thread &thread : threads)
        thread.join();
}
