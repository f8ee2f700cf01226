/* Spends a CPU second at the end of chains of calls that never come twice. */
#include <stdlib.h>
#include <time.h>

static volatile long sink;

static void descend(int depth)
{
    if (!depth)
        for (int i = 0; i < 10000; i++)
            sink++;
    else if (rand() % 2)
        descend(depth - 1);
    else
        descend(depth - 1), sink++;
}

int main(void)
{
    while (clock() < CLOCKS_PER_SEC)
        descend(115);
}
