#include "capture/perfdata/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <unistd.h>

static int open_in(const char *directory)
{
    int fd = open(directory, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (fd >= 0)
        return fd;
    /* Not every file system can do that. */
    AUTO_FREE char *path = xasprintf("%s/hotline-XXXXXX", directory);
    fd = mkostemp(path, O_CLOEXEC);
    int code = errno;
    if (fd >= 0)
        unlink(path);
    errno = code;
    return fd;
}

const char *scratch_directory(void)
{
    const char *directory = getenv("TMPDIR");
    if (directory && *directory)
        return directory;
    /* /var/tmp comes first because /tmp is often memory. */
    return access("/var/tmp", W_OK) ? "/tmp" : "/var/tmp";
}

static struct error *cannot_make(int code)
{
    return error_advise(
        error_errno(code, "cannot make a temporary file in %s", scratch_directory()),
        "point TMPDIR at a directory that you can write to");
}

struct error *scratch_open(int *fd)
{
    *fd = open_in(scratch_directory());
    return *fd < 0 ? cannot_make(errno) : NULL;
}

struct error *scratch_name(char **path)
{
    AUTO_FREE char *folder = xasprintf("%s/hotline-XXXXXX", scratch_directory());
    struct error *error = mkdtemp(folder) ? NULL : cannot_make(errno);
    *path = error ? NULL : xasprintf("%s/scratch", folder);
    return error;
}

void scratch_remove(char *path)
{
    unlink(path);
    rmdir(dirname(path));
    free(path);
}
