/* A walk through more nodes than any cache holds. Each step misses the cache on `key`, which is all
 * that it reads of the node; `stats` stays in the cache. */
#include <stdlib.h>

enum { NODES = 1 << 19 };

struct node {
#ifdef MOVED
    long spare;
#endif
    long unused;
    unsigned long key;
    char padding[232];
};

struct stats {
    long steps;
    long odd;
};

__attribute__((noinline)) static long walk(struct node *nodes, volatile struct stats *stats, long steps)
{
    unsigned long at = 0;
    for (long i = 0; i < steps; i++) {
        at = nodes[at].key; /* the miss */
        stats->steps++;
        stats->odd += at & 1;
    }
    return at;
}

__attribute__((noinline)) static void fill(struct node *nodes)
{
    for (unsigned long i = 0; i < NODES; i++)
        nodes[i].key = (i * 1664525 + 1013904223) % NODES;
}

int main(int count, char **words)
{
    struct node *nodes = calloc(NODES, sizeof *nodes);
    struct stats stats = {0};
    fill(nodes);
    return walk(nodes, &stats, atol(words[1]) * 1000000) < 0;
}
