/* A library to preload into hotline. A write to a file with "hung" in its name makes the file
 * "hanging" and never returns, nor takes a signal, as on a network disk that has gone away. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static ssize_t (*real_write)(int, const void *, size_t);

__attribute__((constructor)) static void start(void)
{
    real_write = dlsym(RTLD_NEXT, "write");
    unsetenv("LD_PRELOAD");
}

ssize_t write(int fd, const void *bytes, size_t size)
{
    char link[32], path[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    if (readlink(link, path, sizeof path - 1) > 0 && strstr(strrchr(path, '/') ?: "", "hung")) {
        sigset_t all;
        sigfillset(&all);
        sigprocmask(SIG_BLOCK, &all, NULL);
        creat("hanging", 0600);
        for (;;)
            pause();
    }
    return real_write(fd, bytes, size);
}
