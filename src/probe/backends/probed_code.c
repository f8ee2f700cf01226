#include "probe/backends/probed_code.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "capture/target/snapshot.h"

enum { BYTES_COMPARED = 4096 };

static bool same_bytes(int fd, struct bytes image, uint64_t offset)
{
    char bytes[BYTES_COMPARED];
    size_t size = offset < image.size ? MIN(sizeof bytes, image.size - offset) : 0;
    return size && pread(fd, bytes, size, (off_t)offset) == (ssize_t)size &&
           !memcmp(bytes, image.data + offset, size);
}

/* The first page holds the build id, where there is one. */
static bool open_if_same(const struct probe *probe, const char *path, int *fd)
{
    struct error *error = file_open_regular(path, 0, fd, NULL);
    if (error) {
        error_free(error);
        return false;
    }
    struct bytes image = object_image(probe->object);
    bool is_same = same_bytes(*fd, image, 0);
    vec_each (site, &probe->sites)
        is_same =
            is_same && same_bytes(*fd, image, site->offset.v - site->offset.v % BYTES_COMPARED);
    if (!is_same)
        close(*fd);
    return is_same;
}

static bool open_mapped(const struct probe *probe, pid_t pid, int *fd)
{
    AUTO_FREE struct buf text = {0};
    struct snapshot snapshot = {0};
    procfs_read(&text, "/proc/%d/maps", pid);
    snapshot_add_mappings(&snapshot, pid, buf_text(&text));
    bool found = false;
    vec_each (record, &snapshot.records) {
        const struct mmap_record *mapping = &record->mmap;
        if (found || !text_starts_with(path_base_name(mapping->path), probe->object->name))
            continue;
        buf_truncate(&text, 0);
        buf_printf(&text, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, mapping->start.v,
                   mapping->start.v + mapping->length);
        found = open_if_same(probe, text.data, fd);
    }
    snapshot_free(&snapshot);
    return found;
}

struct error *probed_file_open(const struct probe *probe, const struct scope *scope, int *fd)
{
    pid_vec pids = {0};
    if (scope)
        scope_list_processes(scope, &pids);
    bool found = false;
    vec_each (pid, &pids)
        found = found || open_mapped(probe, *pid, fd);
    vec_free(&pids);

    const char *path = object_image_path(probe->object);
    if (found || open_if_same(probe, probe->object->path, fd) ||
        (path && open_if_same(probe, path, fd)))
        return NULL;
    return error_new("%s is gone, or has changed since it was read; start hotline again",
                     probe->object->path);
}

/* A module is "[my_name]" when loaded, and "my-name.ko" on disk. */
static bool names_module(const char *mapped, const char *place)
{
    size_t length = strcspn(place, ":");
    for (size_t i = 0; i < length; i++)
        if (mapped[i + 1] != (place[i] == '-' ? '_' : place[i]))
            return false;
    return mapped[length + 1] == ']';
}

struct error *probed_kernel_check(const struct probe *probe)
{
    struct build_id ours = object_build_id(probe->object), running = {0};
    const char *place = probe->sites.items[0].place;
    struct snapshot snapshot = {0};
    snapshot_add_kernel(&snapshot);
    vec_each (record, &snapshot.records)
        if (strchr(place, ':') ? names_module(record->mmap.path, place)
                               : record == snapshot.records.items)
            running = record->mmap.build_id;
    snapshot_free(&snapshot);
    if (ours.size && running.size && memcmp(&ours, &running, sizeof ours) != 0)
        return error_new(
            "%s is not the build that is running; give the matching file with -k or -m",
            object_image_path(probe->object) ?: probe->object->path);
    return NULL;
}

bool probed_object_is(struct object *a, struct object *b)
{
    if (a == b)
        return true;
    if (a->kind != OBJECT_FILE || b->kind != OBJECT_FILE)
        return false;
    struct build_id a_id = object_build_id(a), b_id = object_build_id(b);
    if (a_id.size || b_id.size)
        return !memcmp(&a_id, &b_id, sizeof a_id);
    struct bytes a_image = object_image(a), b_image = object_image(b);
    return a_image.size && a_image.size == b_image.size &&
           !memcmp(a_image.data, b_image.data, a_image.size);
}
