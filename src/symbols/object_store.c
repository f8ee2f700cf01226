/* Which mappings are one object, and the end of all that objects own. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "symbols/find/download.h"
#include "symbols/find/live_file.h"
#include "symbols/jit/jit_dump.h"
#include "symbols/jit/jit_map.h"
#include "symbols/kernel/kallsyms.h"
#include "symbols/kernel/kernel.h"
#include "symbols/object_private.h"

/* Each stays mapped, though most are never sampled. Of further ones only the build id is kept. */
enum { OPENED_EARLY_MAX = 8192 };

struct object_store *object_store_new(const struct symbol_options *options)
{
    struct object_store *store = xcalloc(1, sizeof *store);
    if (options)
        store->options = *options;
    store->downloader = downloader_new();
    return store;
}

void object_store_cancel(struct object_store *store)
{
    store->is_cancelled = true;
}

static void free_object(struct object_private *object)
{
    for (size_t i = object->owned.count; i-- > 0;)
        object->owned.items[i].release(object->owned.items[i].thing);
    vec_free(&object->owned);
    jit_map_free(object->jit);
    jit_dump_free(object->dump);
    function_map_free(&object->functions.functions);
    function_memo_free(&object->functions.by_origin);
    frames_map_free(&object->functions.frames);
    source_map_free(&object->functions.sources);
    arena_free(&object->functions.arena);
    code_map_free(&object->running_code);
    vec_free(&object->notes);
    free(object);
}

void object_store_free(struct object_store *store)
{
    if (!store)
        return;
    object_store_cancel(store);
    downloader_free(store->downloader);
    vec_each (object, &store->objects)
        free_object(*object);
    vec_free(&store->objects);
    object_map_free(&store->by_identity);
    map_each (root, &store->roots)
        if (root->value >= 0)
            close(root->value);
    root_map_free(&store->roots);
    kallsyms_free(store->running_symbols.value);
    kallsyms_free(store->given_symbols.value);
    free(store);
}

void *object_own(struct object *object, void *thing, void (*release)(void *))
{
    struct object_private *inside = object_inside(object);
    pthread_mutex_lock(&inside->lock);
    if (thing)
        vec_push(&inside->owned, (struct owned_thing){thing, release});
    pthread_mutex_unlock(&inside->lock);
    return thing;
}

static void release_file(void *file)
{
    elf_file_free(file);
}

struct elf_file *object_own_file(struct object_private *object, struct elf_file *file)
{
    return object_own(&object->public, file, release_file);
}

static const char *path_without_marks(const char *path)
{
    static const char mark[] = " (deleted)";
    path = path ?: "[unknown]";
    return intern_n(path, strlen(path) - (text_ends_with(path, mark) ? strlen(mark) : 0));
}

static const char *name_for(const struct object_key *key)
{
    if (key->kind == OBJECT_KERNEL)
        return intern(text_starts_with(key->path, "[guest") ? "[guest.kernel.kallsyms]"
                                                            : "[kernel.kallsyms]");
    if (key->kind == OBJECT_MODULE)
        return kernel_module_name(key->path);
    return key->kind == OBJECT_JIT ? intern_printf("[JIT] tid %d", (int)key->pid)
                                   : intern(path_base_name(key->path));
}

static struct object_identity identity_of(const struct object_key *key)
{
    struct object_identity identity = {.kind = key->kind};
    if (key->kind == OBJECT_JIT) {
        identity.pid = key->pid;
        return identity;
    }
    identity.path = key->path;
    memcpy(identity.build_id, key->build_id.bytes, sizeof key->build_id.bytes);
    if (key->kind == OBJECT_FILE && !key->build_id.size) {
        identity.device = key->device;
        identity.inode = key->inode;
    }
    if (key->kind == OBJECT_MODULE)
        identity.start = key->start.v;
    if (key->kind == OBJECT_VDSO)
        identity.start = key->end.v && key->end.v <= UINT32_MAX; /* 32-bit code has its own */
    return identity;
}

static bool identify_root(const char *process, struct root_identity *out)
{
    char root_path[64], mounts_path[64];
    snprintf(root_path, sizeof root_path, "%s/root", process);
    snprintf(mounts_path, sizeof mounts_path, "%s/ns/mnt", process);
    struct stat root, mounts;
    if (stat(root_path, &root) || stat(mounts_path, &mounts))
        return false;
    *out = (struct root_identity){root.st_dev, root.st_ino, mounts.st_ino};
    return true;
}

/* A container's root is held open, because its files are looked for after its process may be gone.
 */
static const char *root_for(struct object_store *store, const struct object_key *key)
{
    if (!key->is_live || (key->kind != OBJECT_FILE && key->kind != OBJECT_JIT))
        return key->is_live || !store->options.symfs ? "" : store->options.symfs;
    char path[64];
    snprintf(path, sizeof path, "/proc/%d", (int)key->pid);
    struct root_identity own, theirs;
    if (!identify_root("/proc/self", &own) || !identify_root(path, &theirs) ||
        !memcmp(&own, &theirs, sizeof own))
        return store->options.symfs ?: "";
    snprintf(path, sizeof path, "/proc/%d/root", (int)key->pid);
    enum { ROOTS_MAX = 256 };
    if (store->roots.count >= ROOTS_MAX && !root_map_find(&store->roots, theirs))
        return intern(path);
    bool is_new;
    int *fd = root_map_insert(&store->roots, theirs, &is_new);
    if (is_new)
        *fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (*fd >= 0)
        snprintf(path, sizeof path, "/proc/self/fd/%d", *fd);
    return intern(path);
}

/* Takes over `file`, which may be NULL. The store is locked. */
static struct object_private *add_object(struct object_store *store, const struct object_key *key,
                                         struct elf_file *file)
{
    struct object_private *object = xcalloc(1, sizeof *object);
    object->public = (struct object){store->objects.count, key->kind, name_for(key), key->path};
    object->store = store;
    object->functions.next_id = &store->function_count;
    object->functions.no_demangle = store->options.no_demangle;
    object->key = *key;
    object->key.anchor_name = key->anchor_name ? intern(key->anchor_name) : NULL;
    object->key.kernel_release = key->kernel_release ? intern(key->kernel_release) : NULL;
    object->key.build_id = kernel_wanted_build_id(object);
    object->root = root_for(store, key);
    if (file)
        lazy_set(&object->file, object_own_file(object, file));
    if (key->kind == OBJECT_JIT)
        object->jit = jit_map_new(key->pid, key->is_live, object->root, store->options.force);
    if (key->kind == OBJECT_KERNEL && !store->kernel)
        store->kernel = object;
    vec_push(&store->objects, object);
    return object;
}

/* Replaces `*held`, the object that a live file's identity has led to so far, unless it may stand
 * for this mapping too. One whose file was missed, because its process had already gone, may be
 * within reach now. One whose file was written over is another build, even if this one is missed.
 */
static void renew_live_file(struct object_store *store, struct object_key key,
                            struct object_private **held)
{
    const struct elf_file *known = *held ? (*held)->file.value : NULL;
    if (known && !live_file_is_outdated(known))
        return;
    struct elf_file *file = live_file_open(&key);
    if (file && store->opened_early >= OPENED_EARLY_MAX) {
        key.build_id = file->build_id;
        elf_file_free(file);
        file = NULL;
    }
    store->opened_early += file != NULL;
    if (!*held || file || known ||
        memcmp(key.build_id.bytes, (*held)->key.build_id.bytes, sizeof key.build_id.bytes) != 0)
        *held = add_object(store, &key, file);
}

struct object *object_store_get(struct object_store *store, const struct object_key *key)
{
    struct object_key own = *key;
    own.path = path_without_marks(key->path);
    pthread_mutex_lock(&store->lock);
    struct object_private **held = object_map_insert(&store->by_identity, identity_of(&own), NULL);
    if (key->is_live && key->kind == OBJECT_FILE)
        renew_live_file(store, own, held);
    else if (!*held)
        *held = add_object(store, &own, NULL);
    struct object *object = &(*held)->public;
    pthread_mutex_unlock(&store->lock);
    return object;
}

static enum object_kind kind_of(const struct elf_file *file)
{
    if (file->type == ET_REL && elf_file_has_header(file, ".modinfo"))
        return OBJECT_MODULE;
    return elf_file_has_header(file, ".init.text") && elf_file_has_header(file, "__param")
               ? OBJECT_KERNEL
               : OBJECT_FILE;
}

struct error *object_store_open(struct object_store *store, const char *path, struct object **out)
{
    AUTO_FREE char *whole = realpath(path, NULL);
    struct elf_file *file;
    struct error *error = elf_file_open(whole ?: path, &file);
    if (error)
        return error;
    struct object_key key = {.kind = kind_of(file), .path = file->path, .build_id = file->build_id};
    pthread_mutex_lock(&store->lock);
    *out = &add_object(store, &key, file)->public;
    if (key.kind == OBJECT_KERNEL)
        (*out)->name = intern(path_base_name(key.path));
    pthread_mutex_unlock(&store->lock);
    return NULL;
}
