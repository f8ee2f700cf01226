/* Threads that are costly to watch. With SLEEPERS, so many sleep. Without, two on one CPU wake each
 * other as fast as they can, and their rounds per second are written to FILE.
 * Usage: threads SECONDS FILE [SLEEPERS] */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static int requests[2], replies[2];

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void *answer(void *unused)
{
    for (char byte; read(requests[0], &byte, 1) == 1 && write(replies[1], &byte, 1) == 1;)
        continue;
    return unused;
}

int main(int argc, char **argv)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    if (argc < 3 || pipe(requests) || pipe(replies) || sched_setaffinity(0, sizeof one, &one))
        return 2;
    pthread_t thread;
    for (long left = argc > 3 ? strtol(argv[3], NULL, 10) : 1; left > 0; left--)
        if (pthread_create(&thread, NULL, answer, NULL))
            return 1;
    double start = seconds(), length = strtod(argv[1], NULL), rounds = 0;
    if (argc > 3)
        return (int)sleep((unsigned)length);
    for (char byte = 0; seconds() - start < length; rounds++)
        if (write(requests[1], &byte, 1) != 1 || read(replies[0], &byte, 1) != 1)
            return 1;
    double rate = rounds / (seconds() - start);
    FILE *file = fopen(argv[2], "w");
    return !file || fprintf(file, "%f\n", rate) < 0 || fclose(file);
}
