#include "capture/target/entry_point.h"

#include <elf.h>
#include <unistd.h>

#include "base/cursor.h"
#include "capture/target/procfs.h"

uint64_t entry_point_of(pid_t pid)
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

bool entry_point_find_offset(int fd, uint64_t *out)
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
