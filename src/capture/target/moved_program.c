#include "capture/target/moved_program.h"

#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "base/file.h"
#include "base/intern.h"
#include "capture/target/entry_point.h"

void moved_program_restore(pid_t pid, struct mmap_record *mapping)
{
    uint64_t into = entry_point_of(pid) - mapping->start.v, offset;
    if (into >= mapping->length)
        return;
    AUTO_FREE char *link = xasprintf("/proc/%d/exe", (int)pid);
    char path[PATH_MAX];
    ssize_t length = readlink(link, path, sizeof path);
    int fd = length > 0 ? open(link, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return;
    struct stat status;
    if (!fstat(fd, &status) && entry_point_find_offset(fd, &offset)) {
        uint64_t before_file = into - MIN(into, offset);
        mapping->start.v += before_file;
        mapping->length -= before_file;
        mapping->offset = offset + before_file - into;
        mapping->path = intern_n(path, (size_t)length);
        mapping->device = status.st_dev;
        mapping->inode = status.st_ino;
    }
    close(fd);
}
