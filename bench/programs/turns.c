/* With no argument, three values take equal turns of 5 ms on a hot line, for ever. With CALLS, it
 * makes so many calls and prints the microseconds that each took. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

void turn(int phase, double weight, const char *name);

static volatile double sink;

__attribute__((noinline)) void turn(int phase, double weight, const char *name)
{
    sink = phase * weight + name[0];
}

static double microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

int main(int argc, char **argv)
{
    static char *names[3];
    names[0] = strdup("red");
    names[1] = strdup("green");
    names[2] = strdup("blue");
    if (argc < 2)
        for (;;) {
            int phase = (int)((long)microseconds() / 5000 % 3);
            for (int i = 0; i < 20; i++)
                turn(phase, i, names[phase]);
        }
    int calls = (int)strtol(argv[1], NULL, 10);
    double start = microseconds();
    for (int i = 0; i < calls; i++)
        turn(i % 3, i, names[i % 3]);
    printf("each took %f\n", (microseconds() - start) / calls);
    return 0;
}
