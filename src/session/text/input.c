#include "session/text/input.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/utf16.h"
#include "capture/perfdata/input.h"

enum { PEEK_SIZE = 512, FILE_SIZE_MAX = 1 << 30 };

/* A named FIFO is left out, because opening it twice would cut its writer off. */
static struct error *open_input(const char *path, int *fd)
{
    struct stat status;
    if (!strcmp(path, "-"))
        *fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    else if ((text_starts_with(path, "/dev/") || text_starts_with(path, "/proc/")) &&
             !stat(path, &status) && S_ISFIFO(status.st_mode))
        *fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    else
        return file_open_regular(path, 0, fd, NULL);
    return *fd < 0 ? error_errno(errno, "cannot open %s", path) : NULL;
}

static bool wait_for_input(int fd)
{
    return poll(&(struct pollfd){fd, POLLIN, 0}, 1, -1) > 0;
}

static ssize_t peek(int fd, char *buffer, size_t size)
{
    ssize_t got = pread(fd, buffer, size, 0);
    if (got >= 0 || isatty(fd) || !wait_for_input(fd))
        return got;
    got = recv(fd, buffer, size, MSG_PEEK);
    int copy[2];
    if (got >= 0 || pipe2(copy, O_CLOEXEC))
        return got;
    got = tee(fd, copy[1], size, 0);
    if (got > 0)
        got = read(copy[0], buffer, (size_t)got);
    close(copy[0]);
    close(copy[1]);
    return got;
}

bool text_input_detect(const char *path)
{
    int fd;
    struct error *error = open_input(path, &fd);
    error_free(error);
    if (error)
        return false;
    char start[PEEK_SIZE];
    ssize_t got = peek(fd, start, sizeof start);
    close(fd);
    if (got <= 0)
        return false;
    size_t size = (size_t)got;
    if (input_has_known_magic((struct bytes){(const uint8_t *)start, size}))
        return false;
    return utf16_is_marked(start, size) || !memchr(start, 0, size);
}

static struct error *read_input(const char *path, struct buf *text)
{
    int fd;
    struct error *error = open_input(path, &fd);
    if (error)
        return error;
    struct stat status;
    int code = !fstat(fd, &status) && status.st_size > FILE_SIZE_MAX ? EFBIG : 0;
    char chunk[16 << 10];
    for (ssize_t got; !code && (got = read(fd, chunk, sizeof chunk));) {
        if (got > 0)
            buf_add(text, chunk, (size_t)got);
        else if (errno != EAGAIN || !wait_for_input(fd))
            code = errno;
        if (text->length > FILE_SIZE_MAX)
            code = EFBIG;
    }
    close(fd);
    if (code == EFBIG)
        return error_new(
            "%s has over 1 GiB of text; name the recording that it was made from, or fold it",
            path);
    return code ? error_errno(code, "cannot read %s", path) : NULL;
}

struct error *text_input_read(const char *path, struct buf *text)
{
    struct error *error = read_input(path, text);
    if (!error)
        utf16_convert(text);
    return error;
}
