/* A server whose work is done where it is easy to miss. It says "ready" once it is under way.
 *
 *   server pool     two workers spin in serve(), while their parent only waits
 *   server private  the same, but the workers forbid dumps, as after a change of user
 *   server grow     spins in serve(), and keeps touching new pages in remember() */
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { PAGE = 4096, PAGES = 1 << 16, PAGES_A_ROUND = 8 };

__attribute__((noipa)) static void serve(void)
{
    for (volatile int i = 0; i < 1000000; i++)
        ;
}

__attribute__((noipa)) static void remember(volatile char *page)
{
    *page = 1; /* GROWS */
}

static void grow(void)
{
    char *pages = mmap(NULL, (size_t)PAGE * PAGES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    madvise(pages, (size_t)PAGE * PAGES, MADV_NOHUGEPAGE);
    puts("ready");
    for (size_t page = 0; page < PAGES; page++) {
        remember(pages + PAGE * page);
        if (page % PAGES_A_ROUND == 0) {
            serve();
            usleep(10000);
        }
    }
}

static void work(int is_private, int ready)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_DUMPABLE, !is_private);
    close(ready);
    for (;;) {
        serve();
        usleep(5000);
    }
}

int main(int argc, char **argv)
{
    setlinebuf(stdout);
    if (argc > 1 && !strcmp(argv[1], "grow")) {
        grow();
        return 0;
    }
    int ready[2];
    char nothing;
    if (argc < 2 || pipe(ready))
        return 2;
    for (int i = 0; i < 2; i++)
        if (!fork())
            work(!strcmp(argv[1], "private"), ready[1]);
    close(ready[1]);
    if (!read(ready[0], &nothing, 1))
        puts("ready");
    pause();
}
