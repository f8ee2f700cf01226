/* USDT markers, written out as <sys/sdt.h> would, so that every form of operand can be had.
 *   marked          passes each marker, in a child too
 *   marked load LIB passes those of this file built as a library, loaded twice
 *   marked tell     prints the semaphore for each line of input
 *   marked spin     passes one for ever */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOTE(name, semaphore, arguments)                                                           \
    "1: nop\n"                                                                                     \
    ".pushsection .note.stapsdt, \"?\", \"note\"\n"                                                \
    ".balign 4\n"                                                                                  \
    ".4byte 8, 3f - 2f, 3\n"                                                                       \
    ".asciz \"stapsdt\"\n"                                                                         \
    "2: .8byte 1b, 0, " semaphore "\n"                                                             \
    ".asciz \"cafe\", \"" name "\", \"" arguments "\"\n"                                           \
    "3: .balign 4\n"                                                                               \
    ".popsection\n"

__attribute__((section(".probes"), visibility("hidden"))) volatile unsigned short listeners;
__attribute__((visibility("hidden"))) int prices[4] = {10, -20, 30, -40};

__attribute__((noinline)) void serve(int first)
{
    static const char *const dishes[] = {"soup", "pie"};
    for (int n = first; n < first + 2; n++)
        if (listeners)
            __asm__ volatile(NOTE("served", "listeners", "-4@%0 8@%1")
                             :
                             : "r"(n), "r"(dishes[n & 1]));
}

__attribute__((noinline)) static void pass_forms(void)
{
#ifdef __x86_64__
    __asm__ volatile("mov $0x1234fe80, %%eax; mov $-3, %%r9; mov $1, %%ecx; mov $255, %%esi\n"
                     "movq %1, %%xmm2\n"
                     NOTE("forms", "0", "-1@%%al 1@%%ah 2@%%ax -4@%%r9d 4@%%r9d 1@%%sil -8@$-7 "
                                        "-4@(%%rdx) -4@8(%%rdx,%%rcx,4) -4@4+prices(%%rip) "
                                        "-4@prices+8(%%rip) 8f@%%xmm2 4@%%fs:own@tpoff 3@%%eax")
                     :
                     : "d"(prices), "r"(2.5)
                     : "rax", "rcx", "rsi", "r9", "xmm2", "memory");
#else
    __asm__ volatile(NOTE("forms", "0", "-4@w3 8@[sp, 16] -2@[x1, -6] 1@[x2] -4@-7"));
#endif
    __asm__ volatile(NOTE("closed", "0", ""));
}

__attribute__((noipa)) long take_eight(long a, const char *b, int c, long d, long e, long f,
                                       long g, long h)
{
    return a + b[0] + c + d + e + f + g + h;
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    if (!strcmp(mode, "load")) {
        for (int first = 0; first < 4; first += 2) {
            void *library = dlopen(argv[2], RTLD_NOW);
            ((void (*)(int))dlsym(library, "serve"))(first);
            dlclose(library);
        }
    } else if (!strcmp(mode, "tell")) {
        do {
            printf("%d\n", listeners);
            fflush(stdout);
        } while (getchar() != EOF);
    } else if (!strcmp(mode, "spin")) {
        for (;;)
            serve(0);
    } else {
        serve(-2);
        if (!fork()) {
            serve(0);
            return listeners != 1;
        }
        int status;
        wait(&status);
        printf("child %d\n", status);
        pass_forms();
        take_eight(1, "two", -3, 4, 5, 6, 7, 8);
    }
    return 0;
}
