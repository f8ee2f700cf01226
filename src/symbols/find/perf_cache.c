/* As perf lays it out: FOLDER/PATH/ID/elf, and a link FOLDER/.build-id/xx/REST to that directory.
 */
#include "symbols/find/perf_cache.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "symbols/find/live_file.h"
#include "symbols/object_data.h"

enum { COPY_BYTES_MAX = 1 << 30 };

/* For the caller to free; NULL if there is no home to hold it. */
static char *cache_folder(void)
{
    const char *folder = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");
    if (folder && *folder)
        return xstrdup(folder);
    return home && *home ? xasprintf("%s/.debug", home) : NULL;
}

char *perf_cache_path(const struct build_id *id, const char *name)
{
    AUTO_FREE char *folder = cache_folder();
    char *path = folder ? build_id_path("", folder, id, name) : NULL;
    return path;
}

/* Makes the directories that lead to `path`. Returns 0 or an errno. */
static int make_parents(char *path)
{
    int code = 0;
    for (char *slash = path; !code && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        code = mkdir(path, 0700) && errno != EEXIST ? errno : 0;
        *slash = '/';
    }
    return code;
}

/* Under sudo, HOME may be another user's, whose links root must not write through. */
static bool is_own_folder(const char *folder)
{
    struct stat status;
    AUTO_FREE char *parent = xstrndup(folder, (size_t)(path_base_name(folder) - folder));
    bool exists = !lstat(folder, &status) || !stat(*parent ? parent : ".", &status);
    return exists && status.st_uid == geteuid();
}

static int write_copy(const struct elf_file *file, const char *path)
{
    AUTO_FREE char *draft = xasprintf("%s.XXXXXX", path);
    int fd = mkostemp(draft, O_CLOEXEC);
    int code = fd < 0 ? errno : file_write_all(fd, file->image.data, file->image.size);
    if (fd >= 0 && close(fd) && !code)
        code = errno;
    if (!code && rename(draft, path))
        code = errno;
    if (code && fd >= 0)
        unlink(draft);
    return code;
}

/* A link is as good as a copy of a file that is never written over, unless an upgrade has put
 * another at its path. */
static bool can_link(struct object *object, const struct elf_file *file)
{
    struct stat now;
    return path_is_packaged(object->path) && !(file->status.st_mode & (S_ISUID | S_ISGID)) &&
           !stat(object_image_path(object), &now) && now.st_ino == file->status.st_ino;
}

static int add_file(struct object *object, const struct elf_file *file, char *path)
{
    int code = make_parents(path);
    if (code)
        return code;
    if (can_link(object, file) && !link(object_image_path(object), path))
        return 0;
    return file->image.size > COPY_BYTES_MAX ? EFBIG : write_copy(file, path);
}

static int add_index_link(const struct build_id *id, const char *entry)
{
    char *path = perf_cache_path(id, ""), *target = xasprintf("../..%s", entry);
    int code = make_parents(path);
    if (!code) {
        unlink(path);
        code = symlink(target, path) && errno != EEXIST ? errno : 0;
    }
    free(target);
    free(path);
    return code;
}

static bool is_cached(const struct build_id *id)
{
    struct elf_file *file = elf_file_try_build(perf_cache_path(id, "/elf"), id);
    elf_file_free(file);
    return file != NULL;
}

struct error *perf_cache_keep(struct object *object)
{
    bool has_plain_path = object->path[0] == '/' && !strstr(object->path, "/../");
    if (object->kind != OBJECT_FILE || !has_plain_path)
        return NULL;
    const struct elf_file *file = object_file(object);
    if (!file || !file->build_id.size || !object_image_path(object) || elf_file_has_changed(file))
        return NULL;
    AUTO_FREE char *folder = cache_folder();
    if (!folder || is_cached(&file->build_id))
        return NULL;
    if (!is_own_folder(folder))
        return path_is_packaged(object->path)
                   ? NULL
                   : error_new("cannot keep a copy of %s in %s, which is not yours; set "
                               "PERF_BUILDID_DIR to a folder that is",
                               object->path, folder);
    AUTO_FREE char *entry = xasprintf("%s/%s", object->path, build_id_text(&file->build_id));
    AUTO_FREE char *path = xasprintf("%s%s/elf", folder, entry);
    int code = add_file(object, file, path) ?: add_index_link(&file->build_id, entry);
    return code ? error_errno(code, "cannot keep a copy of %s in %s", object->path, folder) : NULL;
}
