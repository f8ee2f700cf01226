#include "symbols/jit/unflushed.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "symbols/elf/dynamic.h"

enum { STREAMS_MAX = 64, SEARCHES_MAX = 100, BUFFER_MAX = 4 << 20 };

struct unflushed {
    pid_t pid;
    int fd, memory;
    uint64_t list; /* where glibc keeps the first of the open streams */

    pthread_mutex_t lock; /* guards what follows */
    unsigned searches;
    uint64_t stream; /* 0 until it is found */
    int stream_fd;
    uint64_t start; /* of `bytes`, in the file */
    size_t size;
    char *bytes;
};

/* The fields of a FILE that are part of glibc's ABI. Its pointers are the other process's. */
struct stdio_stream {
    uint64_t flags, reading[3];
    uint64_t written_start, written_end, room_end;
    uint64_t buffer_start, buffer_end;
    uint64_t others[4];
    uint64_t next;
    int fd;
};

_Static_assert(offsetof(struct stdio_stream, written_end) == offsetof(FILE, _IO_write_ptr) &&
                   offsetof(struct stdio_stream, fd) == offsetof(FILE, _fileno),
               "these are the fields of a FILE");

static bool peek(const struct unflushed *self, uint64_t address, void *room, size_t size)
{
    return address && pread(self->memory, room, size, (off_t)address) == (ssize_t)size;
}

static void find_stream(struct unflushed *self, const struct stat *file)
{
    struct stdio_stream stream = {0};
    if (!peek(self, self->list, &stream.next, sizeof stream.next))
        return;
    for (unsigned i = 0; i < STREAMS_MAX; i++) {
        uint64_t address = stream.next;
        struct stat other;
        if (!peek(self, address, &stream, sizeof stream))
            return;
        AUTO_FREE char *path = xasprintf("/proc/%d/fd/%d", (int)self->pid, stream.fd);
        if (!stat(path, &other) && other.st_dev == file->st_dev && other.st_ino == file->st_ino) {
            self->stream = address;
            self->stream_fd = stream.fd;
            return;
        }
    }
}

/* The writer runs meanwhile. Its buffer follows on from the file if the file is whole buffers long
 * and stays so, unless the buffer is full: then it may just have been written. */
static void take_buffer(struct unflushed *self, uint64_t file_size)
{
    struct stdio_stream stream;
    struct stat after;
    if (!peek(self, self->stream, &stream, sizeof stream) || stream.fd != self->stream_fd)
        return;
    uint64_t size = stream.written_end - stream.written_start;
    uint64_t capacity = stream.buffer_end - stream.buffer_start;
    if (!size || size >= capacity || capacity > BUFFER_MAX || file_size % capacity ||
        file_size + size <= self->start + self->size)
        return;
    AUTO_FREE char *bytes = xmalloc(size);
    if (!peek(self, stream.written_start, bytes, size) || fstat(self->fd, &after) ||
        (uint64_t)after.st_size != file_size)
        return;
    self->start = file_size;
    self->size = size;
    free(self->bytes);
    self->bytes = bytes;
    bytes = NULL;
}

uint64_t unflushed_update(struct unflushed *unflushed)
{
    struct stat file;
    if (unflushed->memory < 0 || fstat(unflushed->fd, &file))
        return 0;
    pthread_mutex_lock(&unflushed->lock);
    if (!unflushed->stream && unflushed->searches < SEARCHES_MAX) {
        unflushed->searches++;
        find_stream(unflushed, &file);
    }
    take_buffer(unflushed, (uint64_t)file.st_size);
    uint64_t end = unflushed->start + unflushed->size;
    pthread_mutex_unlock(&unflushed->lock);
    return end;
}

size_t unflushed_read(struct unflushed *unflushed, uint64_t at, void *room, size_t size)
{
    pthread_mutex_lock(&unflushed->lock);
    uint64_t skipped = at - unflushed->start;
    size = skipped < unflushed->size ? MIN(size, unflushed->size - skipped) : 0;
    if (size)
        memcpy(room, unflushed->bytes + skipped, size);
    pthread_mutex_unlock(&unflushed->lock);
    return size;
}

struct unflushed *unflushed_open(pid_t pid, int fd, struct object *c_library, run_addr start,
                                 file_off offset)
{
    struct unflushed *self = NEW(struct unflushed, .pid = pid, .fd = fd, .memory = -1);
    uint64_t list;
    elf_addr mapped;
    if (object_arch(c_library) != ARCH_HOST ||
        !dynamic_find_version(c_library, "_IO_list_all", NULL, &list) ||
        !object_offset_to_elf(c_library, offset, &mapped))
        return self;
    AUTO_FREE char *path = xasprintf("/proc/%d/mem", (int)pid);
    self->list = start.v + (list - mapped.v);
    self->memory = open(path, O_RDONLY | O_CLOEXEC);
    return self;
}

void unflushed_free(struct unflushed *unflushed)
{
    if (!unflushed)
        return;
    if (unflushed->memory >= 0)
        close(unflushed->memory);
    free(unflushed->bytes);
    free(unflushed);
}
