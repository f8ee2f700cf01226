#include "export/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/crash.h"
#include "base/ending.h"
#include "base/file.h"
#include "base/intern.h"

enum { FLUSH_BYTES = 64 << 10 };

/* The newest draft, which a signal must not leave behind. */
static const char *_Atomic unfinished_draft;

static void remove_unfinished_draft(void)
{
    const char *path = unfinished_draft;
    if (path)
        unlink(path);
}

static struct error *write_error(const struct output *output, int code)
{
    const char *cure = code == ENOSPC || code == EDQUOT ? "free some space, or write somewhere else"
                       : code == EFBIG
                           ? "raise the limit on a file's size (ulimit -f), or write somewhere else"
                           : "choose a file that you may write, in a folder that exists";
    return error_advise(
        error_errno(code, "cannot write %s", output->path ? output->path : "the output"), "%s",
        cure);
}

static int open_draft(struct output *output, const struct stat *existing)
{
    crash_add_cleanup(remove_unfinished_draft);
    for (int attempt = 0; attempt < 100; attempt++) {
        free(output->draft_path);
        output->draft_path = xasprintf("%s.%d-%d.tmp", output->path, getpid(), attempt);
        /* First, so that no signal finds the file made but not yet known. */
        unfinished_draft = intern(output->draft_path);
        int fd = open(output->draft_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                      existing ? 0600 : 0666);
        if (fd < 0)
            unfinished_draft = NULL;
        if (fd >= 0 && existing)
            fchmod(fd, existing->st_mode & 0777);
        if (fd >= 0 || errno != EEXIST)
            return fd;
    }
    return -1;
}

static bool is_recording(const char *path)
{
    int fd;
    struct error *error = file_open_regular(path, 0, &fd, NULL);
    error_free(error);
    if (error)
        return false;
    char magic[9] = "";
    bool is_read = read(fd, magic, sizeof magic - 1) > 0;
    close(fd);
    return is_read && (!strcmp(magic, "PERFILE2") || !strcmp(magic, "2ELIFREP"));
}

struct error *output_open(struct output *output, const char *path)
{
    *output = (struct output){.fd = STDOUT_FILENO};
    if (!path || !strcmp(path, "-") || !strcmp(path, "/dev/stdout"))
        return NULL;
    MAY_BLOCK;
    if (is_recording(path))
        return error_new("%s is a recording, which this would destroy; write to another file",
                         path);
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && !S_ISREG(status.st_mode)) {
        output->path = xstrdup(path);
        output->fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    } else {
        /* Through a link, replace the file and not the link. */
        char *resolved = exists ? realpath(path, NULL) : NULL;
        output->path = resolved ? resolved : xstrdup(path);
        output->fd = open_draft(output, exists ? &status : NULL);
    }
    if (output->fd >= 0)
        return NULL;
    struct error *error = write_error(output, errno);
    output_discard(output);
    return error;
}

void output_sync(struct output *output)
{
    if (!output->failure)
        output->failure = file_write_all(output->fd, output->text.data, output->text.length);
    buf_truncate(&output->text, 0);
}

void output_flush(struct output *output)
{
    if (output->text.length >= FLUSH_BYTES)
        output_sync(output);
}

void output_reach(struct output *output, double done, double all)
{
    if (!progress_reach(output->progress, done / all))
        output->failure = ECANCELED;
    output_flush(output);
}

struct error *output_close(struct output *output)
{
    output_reach(output, 1, 1);
    output_sync(output);
    MAY_BLOCK_FOR(USUAL_SYNC);
    if (output->draft_path && !output->failure &&
        (fsync(output->fd) || rename(output->draft_path, output->path)))
        output->failure = errno;
    struct error *error = output->failure ? write_error(output, output->failure) : NULL;
    if (!error) {
        free(output->draft_path);
        output->draft_path = NULL;
    }
    output_discard(output);
    return error;
}

void output_discard(struct output *output)
{
    if (output->path && output->fd >= 0) {
        close(output->fd);
        if (output->draft_path)
            unlink(output->draft_path);
        unfinished_draft = NULL;
    }
    buf_free(&output->text);
    free(output->path);
    free(output->draft_path);
    *output = (struct output){.fd = -1};
}
