#include "capture/target/moved_program.h"

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "base/file.h"
#include "base/intern.h"
#include "capture/target/procfs.h"

static uint64_t entry_point_of(pid_t pid)
{
    AUTO_FREE struct buf vector = {0};
    procfs_read(&vector, "/proc/%d/auxv", (int)pid);
    for (struct cursor pairs = cursor_over(vector.data, vector.length, false); !pairs.failed;) {
        uint64_t type = cursor_u64(&pairs), value = cursor_u64(&pairs);
        if (type == AT_ENTRY)
            return value;
    }
    return 0;
}

static bool find_entry_offset(int fd, uint64_t *out)
{
    Elf64_Ehdr header;
    Elf64_Phdr segment;
    if (pread(fd, &header, sizeof header, 0) != sizeof header ||
        header.e_ident[EI_CLASS] != ELFCLASS64)
        return false;
    for (uint64_t i = 0; i < header.e_phnum; i++) {
        off_t at = (off_t)(header.e_phoff + i * sizeof segment);
        if (pread(fd, &segment, sizeof segment, at) != sizeof segment)
            break;
        *out = header.e_entry - segment.p_vaddr + segment.p_offset;
        if (segment.p_type == PT_LOAD && header.e_entry - segment.p_vaddr < segment.p_filesz)
            return true;
    }
    return false;
}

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
    if (!fstat(fd, &status) && find_entry_offset(fd, &offset)) {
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
