/* Runs three functions, one after the other at the same address, and lists them in a jitdump file.
 * They take 100, 200 and 400 ms. With "late" each takes 600, and the file is written only at the
 * end. With "buffered" the records stay in the stream's buffer for ever. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#ifdef __x86_64__
enum { MACHINE = 62 };
static const unsigned char count_down[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
#else
enum { MACHINE = 183 };
static const unsigned count_down[] = {0xf1000400, 0x54ffffe1, 0xd65f03c0};
#endif

static uint64_t now(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000ull + time.tv_nsec;
}

int main(int count, char **arguments)
{
    char path[64];
    snprintf(path, sizeof path, "jit-%d.dump", getpid());
    int is_late = count > 1 && !strcmp(arguments[1], "late");
    static char held[4096];
    FILE *file = fopen(path, "w+"), *dump = is_late ? fmemopen(held, sizeof held, "w") : file;
    setvbuf(dump, NULL, count > 1 && !is_late ? _IOFBF : _IONBF, 4096);
    mmap(0, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(file), 0);
    fwrite((uint32_t[10]){0x4a695444, 1, 40, MACHINE, 0, getpid()}, 40, 1, dump);
    char *code = mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, count_down, sizeof count_down);
    __builtin___clear_cache(code, code + sizeof count_down);
    for (uint64_t turn = 0; turn < 3; turn++) {
        char name[8] = "turn_0";
        name[5] += turn;
        uint64_t size = 56 + sizeof name + sizeof count_down, at = (uintptr_t)code;
        fwrite((uint64_t[]){size << 32, now(CLOCK_MONOTONIC), 0, at, at, sizeof count_down, turn}, 56,
               1, dump);
        fwrite(name, sizeof name, 1, dump);
        fwrite(count_down, sizeof count_down, 1, dump);
        for (uint64_t end = now(CLOCK_THREAD_CPUTIME_ID) + (is_late ? 600000000 : 100000000 << turn);
             now(CLOCK_THREAD_CPUTIME_ID) < end;)
            ((void (*)(long))code)(3000000);
    }
    _exit(is_late && write(fileno(file), held, ftell(dump)) < 0);
}
