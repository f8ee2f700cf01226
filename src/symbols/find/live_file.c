#include "symbols/find/live_file.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"

bool path_is_packaged(const char *path)
{
    static const char *const folders[] = {"/usr/", "/bin/",   "/sbin/",
                                          "/lib/", "/lib32/", "/lib64/"};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (text_starts_with(path, folders[i]))
            return !text_starts_with(path, "/usr/local/");
    return false;
}

/* `moment` is by clock_now(). A stamp in the future says nothing. */
static bool is_since(struct timespec stamp, uint64_t moment)
{
    uint64_t now = clock_now(), stamped = clock_nanoseconds(stamp);
    struct timespec date;
    clock_gettime(CLOCK_REALTIME, &date);
    return moment && stamped <= clock_nanoseconds(date) &&
           clock_nanoseconds(date) - stamped < now - MIN(moment, now);
}

/* A link that exists while the process has the mapping. Only root may follow it. */
static char *path_of_mapping(const struct object_key *key)
{
    return xasprintf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, (int)key->pid, key->start.v,
                     key->end.v);
}

static bool is_still_mapped(const struct object_key *key)
{
    AUTO_FREE char *path = path_of_mapping(key);
    struct stat status;
    return !lstat(path, &status);
}

static bool may_have_changed_since_mapped(const struct elf_file *file, const struct object_key *key)
{
    if (!is_since(file->status.st_ctim, key->mapped_at))
        return false;
    /* `cp -p` and tar set the time of writing back, so only that of the inode's change betrays
     * them. But a link, an unlink or a chmod moves that too, which is all that can have happened to
     * a packaged file or to one that is still in use. */
    return is_since(file->status.st_mtim, key->mapped_at) ||
           !(path_is_packaged(key->path) || is_still_mapped(key));
}

bool live_file_is_the_mapped_one(const struct elf_file *file, const struct object_key *key)
{
    if (key->build_id.size)
        return build_ids_match(&file->build_id, &key->build_id);
    /* Devices are not compared: overlay and btrfs mounts give stat() another one. An overlay
     * may also put its layer's number in the high bits of the inode. */
    return (!key->inode || (uint32_t)file->status.st_ino == (uint32_t)key->inode) &&
           !may_have_changed_since_mapped(file, key);
}

/* Takes over `path`. */
static struct elf_file *open_if_mapped(char *path, const struct object_key *key)
{
    struct elf_file *file = elf_file_try(path);
    return elf_file_keep_if(file, file && live_file_is_the_mapped_one(file, key));
}

struct elf_file *live_file_open(const struct object_key *key)
{
    int pid = key->pid;
    /* With nothing to check a file against, only the process's own view of the path will do. */
    bool can_check = key->build_id.size || key->inode;
    struct elf_file *file = can_check ? open_if_mapped(xstrdup(key->path), key) : NULL;
    if (!file)
        file = open_if_mapped(xasprintf("/proc/%d/root%s", pid, key->path), key);
    if (!file && can_check)
        file = open_if_mapped(path_of_mapping(key), key);
    if (!file && can_check)
        file = open_if_mapped(xasprintf("/proc/%d/exe", pid), key);
    return file;
}

bool live_file_is_outdated(const struct elf_file *file)
{
    if (elf_file_has_changed(file))
        return true;
    struct stat now;
    return !file->build_id.size && !stat(file->path, &now) && now.st_ino == file->status.st_ino &&
           memcmp(&now.st_mtim, &file->status.st_mtim, sizeof now.st_mtim);
}
