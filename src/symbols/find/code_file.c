/* Finding the file with an object's code. One of another build is never used. */
#include <errno.h>
#include <sys/auxv.h>

#include "base/clock.h"
#include "base/text.h"
#include "symbols/find/download.h"
#include "symbols/find/live_file.h"
#include "symbols/find/perf_cache.h"
#include "symbols/kernel/kernel.h"
#include "symbols/object_private.h"

static struct elf_file *copy_own_vdso(void)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return NULL;
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    struct elf_file *file;
    error_free(elf_file_adopt("the running kernel's vDSO", memcpy(xmalloc(size), header, size),
                              size, &file));
    return file;
}

static struct elf_file *find_vdso(const struct object_key *key)
{
    const struct build_id *id = &key->build_id;
    bool is_32_bit = key->end.v && key->end.v <= UINT32_MAX;
    struct elf_file *own = is_32_bit ? NULL : copy_own_vdso();
    bool is_same = own && (id->size ? build_ids_match(&own->build_id, id) : kernel_is_running(key));
    return elf_file_keep_if(own, is_same) ?: elf_file_try_build(perf_cache_path(id, "/vdso"), id);
}

static void list_candidates(const struct object_private *object, string_vec *out)
{
    const struct object_key *key = &object->key;
    const struct build_id *id = &key->build_id;
    if (object_is_kernel(&object->public))
        kernel_file_candidates(object, out);
    if (key->path[0] == '/' || key->kind == OBJECT_FILE) {
        vec_push(out, xasprintf("%s%s", object->root, key->path));
        if (*object->root)
            vec_push(out, xasprintf("%s/%s", object->root, path_base_name(key->path)));
        if (*object->root && id->size)
            vec_push(out, xstrdup(key->path));
    }
    vec_push(out, perf_cache_path(id, "/elf"));
    vec_push(out, perf_cache_path(id, ""));
    vec_push(out, build_id_path("", DEBUG_FOLDER, id, ""));
}

/* On the disk where it ran, a file that is newer than the recording is another build. Its inode
 * proves nothing, since a linker's new file often gets the old one's. */
static bool is_newer_than_recording(const struct elf_file *file, const struct object_key *key)
{
    bool is_where_it_ran =
        key->inode && (file->status.st_dev == key->device || file->status.st_ino == key->inode);
    return is_where_it_ran && key->recorded_by &&
           clock_nanoseconds(file->status.st_mtim) > key->recorded_by;
}

/* Without a build id, a path is all that a recording gives. */
static bool is_acceptable(struct object_private *object, const struct elf_file *file)
{
    const struct object_key *key = &object->key;
    if (key->build_id.size)
        return build_ids_match(&file->build_id, &key->build_id);
    if (key->is_live)
        return live_file_is_the_mapped_one(file, key);
    if (!*object->root && is_newer_than_recording(file, key))
        return false;
    if (!*object->root && key->inode && file->status.st_ino != key->inode)
        object_note(&object->public, "unverified-file",
                    "record with build ids (perf record --buildid-mmap)",
                    "%s is not the very file that was recorded, and no build id tells whether it "
                    "is a true copy",
                    file->path);
    return true;
}

static struct elf_file *search_candidates(struct object_private *object)
{
    AUTO_FREE string_vec paths = {0};
    list_candidates(object, &paths);
    struct elf_file *found = NULL;
    const char *changed = NULL;
    struct error *first_error = NULL;
    vec_each (path, &paths) {
        struct elf_file *file = NULL;
        struct error *error = *path && !found ? elf_file_open(*path, &file) : NULL;
        if (file && !(found = elf_file_keep_if(file, is_acceptable(object, file))))
            changed = changed ?: intern(*path);
        if (first_error)
            error_free(error);
        first_error = first_error ?: error;
        free((char *)*path);
    }

    const char *symfs = object->store->options.symfs;
    const char *advice = intern_printf("put the file that ran under %s, or in ~/.debug with `perf "
                                       "buildid-cache -a FILE`; or record again",
                                       symfs ?: "--symfs DIR");
    if (first_error && first_error->code == EMFILE)
        advice = "raise the limit on open files (ulimit -n)";
    if (first_error && first_error->code == ENFILE)
        advice = "profile a shorter run, or fewer programs";
    bool is_needed = object->key.kind == OBJECT_FILE;
    bool was_named = object->key.kind == OBJECT_KERNEL && object->store->options.vmlinux;
    if (found && changed && is_needed)
        object_note(&object->public, "rebuilt-file", "record again to see the new build",
                    "%s has changed since it was recorded, so the old build is read from %s",
                    changed, found->path);
    else if (!found && changed && (is_needed || was_named))
        object_note(&object->public, "file-changed", advice,
                    "%s has changed: its %s is not that of the file that ran, so it is not used",
                    changed, object->key.build_id.size ? "build id" : "inode or time");
    else if (!found && first_error && (is_needed || was_named))
        object_note(&object->public, first_error->code == ENOEXEC ? "damaged-file" : "missing-file",
                    advice, "%s", first_error->message);
    error_free(first_error);
    return found;
}

static void *find_file(void *argument)
{
    struct object_private *object = argument;
    if (object->key.kind == OBJECT_JIT || object->key.kind == OBJECT_UNKNOWN)
        return NULL;
    if (object->key.kind == OBJECT_VDSO)
        return object_own_file(object, find_vdso(&object->key));
    struct elf_file *file = object_own_file(object, search_candidates(object));
    if (!file && !object->store->options.download_in_background)
        file = download_code(object);
    return file && kernel_relocate(object, file) ? file : NULL;
}

struct elf_file *object_file(struct object *object)
{
    return lazy_get(&object_inside(object)->file, find_file, object);
}
