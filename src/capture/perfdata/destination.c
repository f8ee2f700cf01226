#include "capture/perfdata/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/ending.h"

static struct error *cannot_write(const char *name)
{
    return error_advise(error_errno(errno, "cannot write %s", name), "name another file with -o");
}

static struct error *use_stream(struct destination *destination, int fd)
{
    destination->is_stream = true;
    destination->fd = fd;
    if (fd < 0)
        return cannot_write(destination->name);
    if (isatty(fd))
        return error_usage("%s is a terminal, and a recording is not text; redirect it, or name a "
                           "file",
                           destination->name);
    return NULL;
}

/* For a link such as /dev/stdout, which must not be renamed like any other; else -1. */
static int standard_stream_behind(const char *path, const struct stat *target)
{
    struct stat link, stream;
    if (lstat(path, &link) || !S_ISLNK(link.st_mode))
        return -1;
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (!fstat(fd, &stream) && stream.st_dev == target->st_dev &&
            stream.st_ino == target->st_ino)
            return fd;
    return -1;
}

static struct error *cannot_keep(const char *path, const char *new_path)
{
    return error_advise(error_errno(errno, "cannot keep %s as %s", path, new_path),
                        "name another file with -o");
}

static struct error *move_aside(struct destination *destination, const char *path)
{
    AUTO_FREE char *old = xasprintf("%s.old", path);
    AUTO_FREE char *older = xasprintf("%s.%d.tmp", old, getpid());
    struct stat status;
    if (!lstat(old, &status) && !S_ISDIR(status.st_mode)) {
        if (rename(old, older))
            return cannot_keep(path, old);
        destination->older_path = xstrdup(older);
    }
    if (rename(path, old))
        return cannot_keep(path, old);
    destination->old_path = xstrdup(old);
    return NULL;
}

/* A link is moved aside rather than followed, since someone else may have planted it. */
static struct error *create_file(struct destination *destination, const char *path)
{
    struct stat status;
    bool exists = !lstat(path, &status);
    if (exists && !status.st_size)
        unlink(path); /* not worth the older file that it would replace */
    struct error *error = exists && status.st_size ? move_aside(destination, path) : NULL;
    if (error)
        return error;
    destination->fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    destination->was_created = destination->fd >= 0;
    return destination->was_created ? NULL : cannot_write(path);
}

struct error *destination_open(struct destination *destination, const char *path)
{
    MAY_BLOCK;
    bool is_stdout = !strcmp(path, "-");
    *destination = (struct destination){.fd = -1, .name = xstrdup(is_stdout ? "stdout" : path)};
    if (is_stdout)
        return use_stream(destination, fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
    struct stat status;
    if (stat(path, &status))
        return create_file(destination, path);
    if (!S_ISREG(status.st_mode))
        return use_stream(destination, open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY));
    int standard = standard_stream_behind(path, &status);
    return standard < 0 ? create_file(destination, path)
                        : use_stream(destination, fcntl(standard, F_DUPFD_CLOEXEC, 0));
}

void destination_settle(struct destination *destination)
{
    if (!destination->is_settled && destination->older_path)
        unlink(destination->older_path);
    destination->is_settled = true;
}

void destination_undo(struct destination *destination)
{
    if (destination->is_settled)
        return;
    if (destination->old_path && rename(destination->old_path, destination->name))
        return;
    if (!destination->old_path && destination->was_created)
        unlink(destination->name);
    if (destination->older_path) {
        AUTO_FREE char *old = xasprintf("%s.old", destination->name);
        rename(destination->older_path, old);
    }
}

int destination_close(struct destination *destination)
{
    MAY_BLOCK_FOR(USUAL_SYNC);
    int code = destination->fd >= 0 && close(destination->fd) && errno != EINTR ? errno : 0;
    destination->fd = -1;
    return code;
}

void destination_free(struct destination *destination)
{
    destination_close(destination);
    free(destination->name);
    free(destination->old_path);
    free(destination->older_path);
}
