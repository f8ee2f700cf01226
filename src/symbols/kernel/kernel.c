#include "symbols/kernel/kernel.h"

#include <fcntl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/text.h"
#include "symbols/elf/symbols.h"
#include "symbols/find/perf_cache.h"
#include "symbols/kernel/kallsyms.h"

enum {
    NOTES_SIZE_MAX = 1 << 16,
    MODULE_LIST_SIZE_MAX = 16 << 20,
    CODE_SIZE_MAX = 16 << 20,
    KCORE_SEGMENTS_MAX = 1024
};

static struct build_id running_build_id(const struct object_key *key, const char *module)
{
    char *path = key->kind == OBJECT_MODULE ? xasprintf("/sys/module/%.*s/notes/.note.gnu.build-id",
                                                        (int)strcspn(module + 1, "]/"), module + 1)
                                            : xstrdup("/sys/kernel/notes");
    AUTO_FREE struct buf notes = {0};
    struct build_id id = {0};
    error_free(file_read(path, NOTES_SIZE_MAX, &notes));
    build_id_from_notes((struct bytes){(uint8_t *)notes.data, notes.length}, false, &id);
    free(path);
    return id;
}

bool kernel_is_running(const struct object_key *key)
{
    struct utsname own;
    return key->is_live ||
           (key->kernel_release && !uname(&own) && !strcmp(own.release, key->kernel_release));
}

static const struct object_private *kernel_of(const struct object_private *object)
{
    const struct object_private *kernel = object->store->kernel;
    return object->key.kind == OBJECT_MODULE && kernel ? kernel : object;
}

/* Whether this kernel or module is the one that runs here. */
static bool runs_here(const struct object_private *object)
{
    const struct object_key *key = &object->key;
    if (text_starts_with(key->path, "[guest"))
        return false;
    if (!key->is_live && !key->build_id.size && kernel_of(object) != object)
        return runs_here(kernel_of(object));
    if (key->is_live || !key->build_id.size)
        return kernel_is_running(key);
    struct build_id running = running_build_id(key, object->public.name);
    return build_ids_match(&running, &key->build_id);
}

struct build_id kernel_wanted_build_id(const struct object_private *object)
{
    const struct object_key *key = &object->key;
    return !key->build_id.size && object_is_kernel(&object->public) && key->is_live
               ? running_build_id(key, object->public.name)
               : key->build_id;
}

const char *kernel_module_name(const char *path)
{
    const char *base = path_base_name(path);
    if (base[0] == '[')
        return intern(base);
    AUTO_FREE char *name = xasprintf("[%.*s]", (int)strcspn(base, "."), base);
    for (char *dash = name; (dash = strchr(dash, '-'));)
        *dash = '_';
    return intern(name);
}

/* Each line of modules.dep starts with a module's path and a colon. */
static char *installed_module(const struct object_private *object, const char *release)
{
    AUTO_FREE char *list_path = xasprintf("%s/lib/modules/%s/modules.dep", object->root, release);
    AUTO_FREE struct buf list = {0};
    error_free(file_read(list_path, MODULE_LIST_SIZE_MAX, &list));
    char *found = NULL;
    for (char *rest = list.data, *line; !found && (line = strsep(&rest, "\n"));) {
        line[strcspn(line, ":")] = '\0';
        if (kernel_module_name(line) == object->public.name)
            found = xasprintf("%s/lib/modules/%s/%s", object->root, release, line);
    }
    return found;
}

void kernel_file_candidates(const struct object_private *object, string_vec *out)
{
    static const char *const places[][2] = {
        {"/usr/lib/debug/boot/vmlinux-", ""},
        {"/usr/lib/debug/lib/modules/", "/vmlinux"},
        {"/lib/modules/", "/build/vmlinux"},
        {"/boot/vmlinux-", ""},
    };
    const struct object_key *key = &object->key;
    const struct symbol_options *options = &object->store->options;
    struct utsname own;
    const char *release = key->kernel_release;
    if (!release && key->is_live && !uname(&own))
        release = own.release;
    if (key->kind == OBJECT_MODULE) {
        if (release && key->path[0] == '[')
            vec_push(out, installed_module(object, release));
    } else if (options->vmlinux) {
        vec_push(out, xstrdup(options->vmlinux));
    } else if (release && !options->kallsyms) {
        for (size_t i = 0; i < COUNT_OF(places); i++)
            vec_push(out, xasprintf("%s%s%s%s", object->root, places[i][0], release, places[i][1]));
    }
}

static void *read_list(void *path)
{
    return kallsyms_read(path);
}

static const struct kallsyms *running_symbols(struct object_store *store)
{
    return lazy_get(&store->running_symbols, read_list, "/proc/kallsyms");
}

static const char *anchor_name(const struct object_key *key)
{
    return key->anchor_name && *key->anchor_name ? key->anchor_name : "_text";
}

bool kernel_relocate(struct object_private *object, const struct elf_file *file)
{
    const struct object_key *key = &object->key;
    if (key->kind != OBJECT_KERNEL)
        return true;
    uint64_t linked, anchor = key->anchor.v;
    if (!elf_find_symbol(file, anchor_name(key), &linked))
        return false;
    if (!anchor && key->is_live && running_symbols(object->store))
        anchor = kallsyms_address(running_symbols(object->store), anchor_name(key));
    /* Nearly every kernel is loaded at a random place, so without an anchor all would be wrong. */
    if (!anchor)
        return false;
    object->kernel_shift = anchor - linked;
    return true;
}

static const struct kallsyms *find_list(struct object_private *object, const char **origin)
{
    struct object_store *store = object->store;
    if ((*origin = store->options.kallsyms))
        return lazy_get(&store->given_symbols, read_list, (void *)*origin);
    if (runs_here(object)) {
        *origin = "/proc/kallsyms";
        if (running_symbols(store))
            return running_symbols(store);
    }
    char *path = perf_cache_path(&kernel_of(object)->key.build_id, "/kallsyms");
    struct kallsyms *list = path ? lazy_get(&store->given_symbols, read_list, path) : NULL;
    if (list)
        *origin = intern(path);
    free(path);
    return list;
}

/* How far the object lay from where the list has it, which may be that of another boot. */
static uint64_t shift_from(const struct kallsyms *list, const struct object_private *object)
{
    const struct object_key *key = &object->key;
    if (key->kind == OBJECT_MODULE) {
        uint64_t listed = kallsyms_module_start(list, object->public.name);
        return -(listed >= key->start.v && listed < key->end.v ? key->start.v : listed);
    }
    uint64_t listed = kallsyms_address(list, anchor_name(key));
    return listed && key->anchor.v ? key->anchor.v - listed : 0;
}

const char *kernel_add_symbols(struct object_private *object, struct symbol_table *table)
{
    const char *origin;
    const struct kallsyms *list = find_list(object, &origin);
    const char *module = object->key.kind == OBJECT_MODULE ? object->public.name : NULL;
    if (list && kallsyms_add_symbols(list, module, shift_from(list, object), table)) {
        table->is_complete = true;
        return intern(origin);
    }
    if (origin && !list)
        object_note(
            &object->public, "no-kernel-symbols",
            object->store->options.kallsyms
                ? "copy /proc/kallsyms as root on the machine that was profiled"
            : !geteuid()
                ? "set the sysctl kernel.kptr_restrict to 0 or 1"
                : "run as root, or `sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1`",
            "%s cannot be read, or shows no addresses", origin);
    else
        object_note(&object->public, "no-kernel-symbols",
                    "pass -k VMLINUX or --kallsyms FILE from the machine that was profiled", "%s",
                    origin ? "the symbol list does not have this module"
                           : "the recording is not of the kernel that runs here");
    return NULL;
}

static bool read_kcore(uint64_t address, uint8_t *out, size_t size)
{
    int fd = open("/proc/kcore", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    Elf64_Ehdr header;
    Elf64_Phdr segment;
    bool is_read = false;
    size_t count = pread(fd, &header, sizeof header, 0) == sizeof header ? header.e_phnum : 0;
    for (size_t i = 0; i < MIN(count, KCORE_SEGMENTS_MAX) && !is_read; i++) {
        if (pread(fd, &segment, sizeof segment, header.e_phoff + i * sizeof segment) !=
            sizeof segment)
            break;
        uint64_t into = address - segment.p_vaddr;
        if (segment.p_type == PT_LOAD && into < segment.p_filesz && size <= segment.p_filesz - into)
            is_read = pread(fd, out, size, segment.p_offset + into) == (ssize_t)size;
    }
    close(fd);
    return is_read;
}

/* Memory has the recorded code only during the boot that was recorded. */
static bool is_in_memory(struct object_private *object)
{
    const struct object_key *key = &object->key;
    if (key->is_live)
        return true;
    if (!key->anchor.v && !key->start.v)
        return false;
    const struct kallsyms *list = runs_here(object) ? running_symbols(object->store) : NULL;
    return list && shift_from(list, object) == (key->kind == OBJECT_MODULE ? -key->start.v : 0);
}

struct bytes kernel_running_code(struct object_private *object, struct elf_range range)
{
    pthread_mutex_lock(&object->lock);
    const struct bytes *held = code_map_find(&object->running_code, range);
    struct bytes code = held ? *held : (struct bytes){0};
    pthread_mutex_unlock(&object->lock);
    if (held || access("/proc/kcore", R_OK) || !is_in_memory(object))
        return code;

    size_t size = MIN(range.end.v - range.start.v, CODE_SIZE_MAX);
    uint8_t *bytes = object_own(&object->public, xmalloc(size), free);
    uint64_t shift = object->key.kind == OBJECT_MODULE ? object->key.start.v : object->kernel_shift;
    if (read_kcore(range.start.v + shift, bytes, size))
        code = (struct bytes){bytes, size};
    pthread_mutex_lock(&object->lock);
    *code_map_insert(&object->running_code, range, NULL) = code;
    pthread_mutex_unlock(&object->lock);
    return code;
}
