/* Spins in generated code. It lists that code in its perf map only after running it for a while,
 * and in two writes. With an argument it writes no map, but prints the line. It ends when its
 * input does. */
#define _GNU_SOURCE
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef __x86_64__
static const unsigned char count_down[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
#else
static const unsigned count_down[] = {0xf1000400, 0x54ffffe1, 0xd65f03c0};
#endif

int main(int count, char **arguments)
{
    char path[64];
#ifdef IN_MEMFD
    int heap = memfd_create("code", 0);
    if (pwrite(heap, count_down, sizeof count_down, 65536) < 0)
        return 1;
    char *code = mmap(0, 4096, PROT_READ | PROT_EXEC, MAP_SHARED, heap, 65536);
#else
    char *code = mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, count_down, sizeof count_down);
#endif
    __builtin___clear_cache(code, code + sizeof count_down);
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = count > 1 ? stdout : fopen(path, "w");
    fprintf(stderr, "map=%s\n", path);
    fprintf(map, "%lx 100 replaced\n%lx 100 generated", (long)code, (long)code);
    fflush(map);
    ((void (*)(long))code)(500000000);
    fprintf(map, " loop\n");
    fflush(map);
    ((void (*)(long))code)(500000000);
    return getchar() != EOF;
}
