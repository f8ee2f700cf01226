/* Spins on stacks that do not begin or go on as usual. The argument names the scene. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#define CALLED __attribute__((noipa))

#ifndef FRAME
#define FRAME 256
#endif

volatile long sink;
static ucontext_t home, away;

CALLED void spin(void) { for (long i = 0; i < 50000000; i++) sink = i; }
CALLED void in_fiber(void) { spin(); sink++; }

CALLED void fiber(void)
{
    enum { SIZE = 1 << 16 };
    getcontext(&away);
    away.uc_stack = (stack_t){.ss_sp = memset(malloc(SIZE), 0x41, SIZE), .ss_size = SIZE};
    away.uc_link = &home;
    makecontext(&away, in_fiber, 0);
    swapcontext(&home, &away);
}

CALLED void *nothing(void *unused) { return unused; }

CALLED void thread(void)
{
    pthread_t started;
    pthread_create(&started, NULL, nothing, NULL);
    pthread_join(started, NULL);
}

#ifdef __x86_64__
/* Generated code that leaves its distant caller's frame pointer in place. */
CALLED void run(void (*code)(long)) { code(100000000); sink++; }

CALLED void generated(int size)
{
#ifdef FRAMED_CODE
    static const char count_down[] = "\x55\x48\x89\xe5\x48\xff\xcf\x75\xfb\x5d\xc3";
#else
    static const char count_down[] = "\x48\xff\xcf\x75\xfb\xc3";
#endif
    volatile char bytes[size];
    bytes[0] = 0;
    void *code = mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    run(memcpy(code, count_down, sizeof count_down));
    sink++;
}
#endif

CALLED int compare(const void *a, const void *b) { spin(); return sink & 0; }
CALLED void sorted(void) { char pair[2] = "ba"; qsort(pair, 2, 1, compare); sink++; }

/* The kernel's copy of a stack ends at the first page that was never touched. */
CALLED void untouched(void)
{
    volatile char bytes[1 << 20];
    bytes[0] = 0;
    spin();
    sink++;
}

CALLED void down(int depth)
{
    volatile char bytes[FRAME];
    for (int i = 0; i < FRAME; i++)
        bytes[i] = 0;
    depth ? down(depth - 1) : spin();
    sink++;
}

CALLED void step(int turn) { spin(); if (turn) _exit(0); }
CALLED void endless(void) { for (int turn = 0;; turn++) step(turn); }

int main(int count, char **arguments)
{
    const char *scene = arguments[1];
    if (!strcmp(scene, "fiber"))
        fiber();
    else if (!strcmp(scene, "thread"))
        thread();
    else if (!strcmp(scene, "endless"))
        endless();
    else if (!strcmp(scene, "sorted"))
        sorted();
    else if (!strcmp(scene, "untouched"))
        untouched();
#ifdef __x86_64__
    else if (!strcmp(scene, "generated"))
        generated(count * 16);
#endif
    else
        down(atoi(scene));
    return sink & 0;
}
