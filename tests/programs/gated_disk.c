/* To preload: reading or writing a file named gated.* waits for as long as the file "gate" exists. */
#define _GNU_SOURCE
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static void pass_gate(int fd)
{
    char link[32], path[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    if (readlink(link, path, sizeof path - 1) > 0 && strstr(path, "/gated."))
        while (!access("gate", F_OK))
            usleep(10000);
}

ssize_t read(int fd, void *bytes, size_t size)
{
    pass_gate(fd);
    return syscall(SYS_read, fd, bytes, size);
}

ssize_t write(int fd, const void *bytes, size_t size)
{
    pass_gate(fd);
    return syscall(SYS_write, fd, bytes, size);
}
