#include "capture/perfdata/input.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/intern.h"
#include "capture/perfdata/format.h"
#include "capture/perfdata/scratch.h"

enum {
    RESIDENT_LIMIT = 8 << 20,
    RESIDENT_LIMIT_OF_PART = 1 << 20,
    PARTS_MAX = 8192,
    PIPE_CAPACITY = 1 << 20,
};

#define ARCHIVE_CURE                                                                               \
    "if `perf archive` made it, run `mkdir -p ~/.debug; tar xf FILE -C ~/.debug` for its "         \
    "binaries, and name the perf.data that goes with it"

/* What to say of something else that people take for a recording; NULL if it is none of them. */
static const char *lookalike_verdict(struct bytes start)
{
    static const struct {
        size_t offset;
        const char *magic, *verdict;
    } lookalikes[] = {
        {0, "PERFFILE", "is in the format of perf 2.6, which is too old; record it again"},
        {0, "ELIFFREP", "is in the format of perf 2.6, which is too old; record it again"},
        {0, "PERFILE2", "is cut short inside its header; copy or record it again"},
        {0, "\177ELF", "is a program, not a perf.data recording; record it with `hotline record`"},
        {0, "\037\213", "is gzipped, not a perf.data recording; unpack it with gunzip"},
        {0, "\3757zXZ", "is packed by xz, not a perf.data recording; unpack it with unxz"},
        {0, "\050\265\057\375",
         "is packed by zstd, not a perf.data recording; unpack it with unzstd"},
        {4, "1AY&SY",
         "is packed by bzip2, not a perf.data recording; unpack it with bunzip2, or " ARCHIVE_CURE},
        {257, "ustar", "is a tar archive, not a perf.data recording; unpack it, or " ARCHIVE_CURE},
    };
    for (size_t i = 0; i < COUNT_OF(lookalikes); i++) {
        size_t offset = lookalikes[i].offset, length = strlen(lookalikes[i].magic);
        if (start.size >= offset + length &&
            !memcmp(start.data + offset, lookalikes[i].magic, length))
            return lookalikes[i].verdict;
    }
    return NULL;
}

bool input_has_known_magic(struct bytes start)
{
    size_t length = MIN(start.size, 8); /* a pipe may have brought less so far */
    return !memcmp(start.data, "PERFILE2", length) || !memcmp(start.data, "2ELIFREP", length) ||
           lookalike_verdict((struct bytes){start.data, MIN(start.size, PIPE_HEADER_SIZE)});
}

static struct error *not_a_recording(const char *name, struct bytes start)
{
    if (!start.size)
        return error_new("%s is empty; make a recording with `hotline record`", name);
    return error_new(
        "%s %s", name,
        lookalike_verdict(start)
            ?: "is not a perf.data recording; make one with `hotline record` or `perf record`");
}

static struct error *read_magic(struct perfdata_input *input, const char *name, struct bytes start)
{
    struct cursor cursor = cursor_over(start.data, start.size, false);
    uint64_t magic = cursor_u64(&cursor);
    cursor.swap = input->swap = magic == __builtin_bswap64(PERFDATA_MAGIC);
    input->is_pipe_mode = cursor_u64(&cursor) == PIPE_HEADER_SIZE;
    if (cursor.failed || (magic != PERFDATA_MAGIC && !input->swap))
        return not_a_recording(name, start);
    return NULL;
}

static struct error *add_mapping(struct perfdata_input *input, const char *name, int fd)
{
    struct stat status;
    if (fstat(fd, &status))
        return error_errno(errno, "cannot read %s", name);
    input->written_at = MAX(input->written_at, clock_nanoseconds(status.st_mtim));
    bool is_first = !input->files.count;
    struct block *block;
    struct error *error = block_map_file(
        fd, (size_t)status.st_size, is_first ? RESIDENT_LIMIT : RESIDENT_LIMIT_OF_PART, &block);
    if (error)
        return error_wrap(error, "%s", name);
    vec_push(&input->files, (struct input_file){intern(name), block});
    return is_first ? read_magic(input, name, (struct bytes){block->data, block->size}) : NULL;
}

static struct error *add_file(struct perfdata_input *input, const char *path, bool force)
{
    int fd;
    struct stat status;
    struct error *error = file_open_regular(path, 0, &fd, &status);
    if (error && error->code == EACCES)
        return error_advise(error, "recordings are private, so have its owner copy it for you");
    if (error && error->code == EINVAL)
        return error_advise(error, "name a recording, a pipe, or - for standard input");
    if (error)
        return error;
    if (!force && status.st_uid && status.st_uid != geteuid())
        error = error_new("%s belongs to neither you nor root; use -f to read it anyway", path);
    else
        error = add_mapping(input, path, fd);
    close(fd);
    return error;
}

static struct error *open_directory(struct perfdata_input *input, const char *path, bool force)
{
    char *name = xasprintf("%s/data", path);
    struct error *error = add_file(input, name, force);
    free(name);
    if (error && (error->code == ENOENT || error->code == EISDIR)) {
        error_free(error);
        return error_new("%s is a directory, and not one made by `perf record --threads`; name a "
                         "recording",
                         path);
    }
    for (unsigned part = 0; !error; part++) {
        if (part == PARTS_MAX)
            return error_new("%s has more than %d files; record fewer CPUs", path, PARTS_MAX);
        name = xasprintf("%s/data.%u", path, part);
        error = add_file(input, name, force);
        free(name);
        if (error && error->code == ENOENT) {
            error_free(error);
            return NULL;
        }
    }
    return error;
}

/* Fills the buffer unless the pipe ends. It waits first, as a FIFO that has had no writer yet
 * reads as ended. Returns -1 on an error. */
static ssize_t read_fully(int pipe, uint8_t *buffer, size_t size)
{
    size_t done = 0;
    while (done < size) {
        if (poll(&(struct pollfd){pipe, POLLIN, 0}, 1, -1) < 0)
            return -1;
        ssize_t got = read(pipe, buffer + done, size - done);
        if (got == 0)
            break;
        if (got < 0 && errno != EAGAIN)
            return -1;
        done += got > 0 ? (size_t)got : 0;
    }
    return (ssize_t)done;
}

/* A file has its build ids and event names at its end, so one that is piped in is stored first. */
static struct error *store_piped_file(struct perfdata_input *input, struct bytes start)
{
    int fd;
    struct error *error = scratch_open(&fd);
    if (error)
        return error;
    int code = file_write_all(fd, start.data, start.size);
    uint8_t buffer[64 << 10];
    for (ssize_t got; !code && (got = read_fully(input->pipe, buffer, sizeof buffer));)
        code = got < 0 ? errno : file_write_all(fd, buffer, (size_t)got);
    if (code)
        error = error_advise(error_errno(code, "cannot store %s", input->name),
                             "name the file instead, or point TMPDIR at more room");
    else
        error = add_mapping(input, input->name, fd);
    close(fd);
    close(input->pipe);
    input->pipe = -1;
    return error;
}

static struct error *open_pipe(struct perfdata_input *input, int pipe)
{
    if (pipe < 0)
        return error_errno(errno, "cannot open %s", input->name);
    input->pipe = pipe;
    fcntl(pipe, F_SETPIPE_SZ, PIPE_CAPACITY); /* only spares the writer some waiting */
    uint8_t header[PIPE_HEADER_SIZE];
    ssize_t got = read_fully(pipe, header, sizeof header);
    if (got < 0)
        return error_errno(errno, "cannot read %s", input->name);
    struct bytes start = {header, (size_t)got};
    struct error *error = read_magic(input, input->name, start);
    return error || input->is_pipe_mode ? error : store_piped_file(input, start);
}

static struct error *open_stdin(struct perfdata_input *input)
{
    struct stat status;
    if (isatty(STDIN_FILENO))
        return error_usage("stdin is a terminal; pipe a recording in, or name a file");
    if (!fstat(STDIN_FILENO, &status) && S_ISREG(status.st_mode))
        return add_mapping(input, input->name, STDIN_FILENO);
    return open_pipe(input, fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0));
}

struct error *input_open(struct perfdata_input *input, const char *path, bool force)
{
    bool is_stdin = !strcmp(path, "-");
    *input = (struct perfdata_input){.name = intern(is_stdin ? "stdin" : path), .pipe = -1};
    if (is_stdin)
        return open_stdin(input);
    struct stat status;
    if (stat(path, &status)) {
        struct error *error = error_errno(errno, "cannot open %s", path);
        if (error->code == ENOENT)
            error_advise(error, "name a recording, or make one with `hotline record`");
        return error;
    }
    if (S_ISDIR(status.st_mode))
        return open_directory(input, path, force);
    if (S_ISFIFO(status.st_mode))
        return open_pipe(input, open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    return add_file(input, path, force);
}

void input_close(struct perfdata_input *input)
{
    if (input->pipe >= 0)
        close(input->pipe);
    vec_each (file, &input->files)
        block_release(file->block);
    vec_free(&input->files);
}
