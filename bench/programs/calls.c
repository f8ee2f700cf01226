/* Usage: calls COUNT TURNS FILE. Calls one function COUNT times, each for TURNS turns of a loop.
 * FILE gets two figures in nanoseconds: the mean time from one call to the next, and the median of
 * what the calls took by their own clock. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000L + time.tv_nsec;
}

long work(long turns);

__attribute__((noinline)) long work(long turns)
{
    long began = now();
    for (unsigned long state = 1; turns-- > 0;) {
        state *= state | 3;
        __asm__ volatile("" : "+r"(state));
    }
    return now() - began;
}

static int compare(const void *a, const void *b)
{
    return (*(const long *)a > *(const long *)b) - (*(const long *)a < *(const long *)b);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    long count = strtol(argv[1], NULL, 10), turns = strtol(argv[2], NULL, 10);
    long *times = calloc(count, sizeof *times), began = now();
    if (!times)
        return 1;
    for (long i = 0; i < count; i++)
        times[i] = work(turns);
    double mean = (double)(now() - began) / (double)count;
    qsort(times, count, sizeof *times, compare);
    long median = times[count / 2];
    free(times);
    FILE *file = fopen(argv[3], "w");
    if (!file)
        return 1;
    fprintf(file, "%f %ld\n", mean, median);
    return fclose(file) != 0;
}
