#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/param.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/ending.h"

static struct error *refusal(const char *path, int code)
{
    struct error *error = error_new("%s is not a regular file", path);
    error->code = code;
    return error;
}

static struct error *require_regular(const char *path, const struct stat *status)
{
    if (S_ISREG(status->st_mode))
        return NULL;
    return refusal(path, S_ISDIR(status->st_mode) ? EISDIR : EINVAL);
}

/* These pass for regular files, but reading /proc/kmsg or a trace_pipe takes from their readers. */
static struct error *require_stored(const char *path)
{
    static const uint32_t interfaces[] = {PROC_SUPER_MAGIC, SYSFS_MAGIC, TRACEFS_MAGIC,
                                          DEBUGFS_MAGIC, SECURITYFS_MAGIC};
    struct statfs system;
    if (statfs(path, &system))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(interfaces); i++)
        if ((uint32_t)system.f_type == interfaces[i])
            return refusal(path, EINVAL);
    return NULL;
}

static struct error *open_regular(const char *path, int flags, int *fd, struct stat *status)
{
    /* Look first, because merely opening some devices has effects. */
    if (stat(path, status))
        return error_errno(errno, "cannot open %s", path);
    struct error *error = require_regular(path, status);
    if (error)
        return error;
    int opened = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | flags);
    if (opened < 0)
        return error_errno(errno, "cannot open %s", path);
    error = fstat(opened, status) ? error_errno(errno, "cannot open %s", path)
                                  : require_regular(path, status);
    if (error)
        close(opened);
    else
        *fd = opened;
    return error;
}

struct error *file_open_regular(const char *path, int flags, int *fd, struct stat *status)
{
    struct stat own;
    *fd = -1;
    return require_stored(path) ?: open_regular(path, flags, fd, status ? status : &own);
}

struct error *file_read_stored(const char *path, size_t limit, struct buf *out)
{
    return require_stored(path) ?: file_read(path, limit, out);
}

struct error *file_read(const char *path, size_t limit, struct buf *out)
{
    int fd = -1;
    struct stat status;
    struct error *error = open_regular(path, 0, &fd, &status);
    if (error)
        return error;
    int code = (uint64_t)status.st_size > limit ? EFBIG : 0;
    for (size_t total = 0; !code;) {
        char chunk[16 << 10];
        ssize_t got = read(fd, chunk, sizeof chunk);
        if (got == 0)
            break;
        if (got < 0)
            code = errno == EINTR ? 0 : errno;
        else if ((total += (size_t)got) > limit)
            code = EFBIG;
        else
            buf_add(out, chunk, (size_t)got);
    }
    close(fd);
    return code ? error_errno(code, "cannot read %s", path) : NULL;
}

long file_read_number(const char *path, long otherwise)
{
    AUTO_FREE struct buf text = {0};
    error_free(file_read(path, 4096, &text));
    char *end;
    long number = strtol(buf_text(&text), &end, 10);
    if (end == buf_text(&text))
        number = otherwise;
    return number;
}

bool file_is_stream(const char *path)
{
    struct stat status;
    int failed = strcmp(path, "-") ? stat(path, &status) : fstat(STDIN_FILENO, &status);
    return !failed && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

int file_write_all(int fd, const void *bytes, size_t size)
{
    enum { PIECE_BYTES = 64 << 10 }; /* so that a slow output does not pass for a blocked one */
    for (size_t done = 0; done < size;) {
        MAY_BLOCK;
        ssize_t written = write(fd, (const char *)bytes + done, MIN(size - done, PIECE_BYTES));
        if (written >= 0)
            done += (size_t)written;
        else if (errno == EAGAIN) /* another program has made a shared terminal non-blocking */
            poll(&(struct pollfd){fd, POLLOUT, 0}, 1, -1);
        else if (errno != EINTR)
            return errno;
    }
    return 0;
}
