/* Finding the files with an object's debug data. One of another build is never used. */
#include <libdeflate.h>

#include "base/text.h"
#include "symbols/find/download.h"
#include "symbols/find/perf_cache.h"
#include "symbols/kernel/kernel.h"
#include "symbols/object_private.h"

static bool has_dwarf(const struct elf_file *file)
{
    return elf_file_section(file, ".debug_info") != NULL;
}

/* The search for a debug file ends at one with DWARF, and else settles for a symbol table. */
struct debug_search {
    struct object_private *object;
    struct build_id id;
    struct elf_file *best;
};

static void offer(struct debug_search *search, struct elf_file *file)
{
    if (has_dwarf(file) || (!search->best && elf_file_section_of_type(file, SHT_SYMTAB))) {
        elf_file_free(search->best);
        search->best = file;
    } else {
        elf_file_free(file);
    }
}

static void try_by_id(struct debug_search *search, char *path)
{
    if (has_dwarf(search->best))
        free(path);
    else
        offer(search, elf_file_try_build(path, &search->id));
}

static void try_link(struct debug_search *search, char *path, uint32_t checksum)
{
    struct elf_file *file = elf_file_try(path);
    const struct elf_file *own = search->object->file.value;
    if (!file || has_dwarf(search->best) || file->status.st_ino == own->status.st_ino) {
        elf_file_free(file);
        return;
    }
    bool is_right = search->id.size && file->build_id.size
                        ? build_ids_match(&file->build_id, &search->id)
                        : libdeflate_crc32(0, file->image.data, file->image.size) == checksum;
    if (!is_right)
        object_note(&search->object->public, "debug-file-mismatch",
                    "install the debug file of this very build",
                    "%s belongs to another build, so it is not used", file->path);
    offer(search, elf_file_keep_if(file, is_right));
}

static void follow_debug_link(struct debug_search *search, const struct elf_file *file)
{
    struct cursor link = cursor_into(elf_file_contents(file, ".gnu_debuglink"), 0, file->swap);
    const char *name = read_string(&link);
    cursor_take(&link, -link.at % 4, 1);
    uint32_t checksum = cursor_u32(&link);
    if (link.failed)
        return;
    const char *root = search->object->root, *path = search->object->key.path;
    int folder = (int)(path_base_name(path) - path);
    try_link(search, xasprintf("%s%.*s%s", root, folder, path, name), checksum);
    try_link(search, xasprintf("%s%.*s.debug/%s", root, folder, path, name), checksum);
    try_link(search, xasprintf("%s" DEBUG_FOLDER "%.*s%s", root, folder, path, name), checksum);
    if (*root)
        try_link(search, xasprintf("%s/%s", root, name), checksum);
}

static void *find_debug_file(void *argument)
{
    struct object_private *object = argument;
    struct elf_file *file = object_file(&object->public);
    if (has_dwarf(file))
        return file;
    struct debug_search search = {object, object_build_id(&object->public), NULL};
    const struct build_id *id = &search.id;
    const char *root = object->root, *path = object->key.path;
    if (file && path[0] != '/' && text_starts_with(file->path, root))
        path = file->path + strlen(root);
    if (*root)
        try_by_id(&search, build_id_path(root, DEBUG_FOLDER, id, ".debug"));
    try_by_id(&search, build_id_path("", DEBUG_FOLDER, id, ".debug"));
    try_by_id(&search, perf_cache_path(id, "/debug"));
    if (file && !has_dwarf(search.best))
        follow_debug_link(&search, file);
    if (id->size && path[0] == '/') {
        const char *module_end = strstr(path, ".ko.");
        int length = module_end ? (int)(module_end - path) + 3 : (int)strlen(path);
        int merged = text_starts_with(path, "/usr/") ? (int)strlen("/usr") : 0;
        try_by_id(&search, xasprintf("%s" DEBUG_FOLDER "%.*s", root, length, path));
        try_by_id(&search,
                  xasprintf("%s" DEBUG_FOLDER "%.*s", root, length - merged, path + merged));
        try_by_id(&search, xasprintf("%s" DEBUG_FOLDER "%.*s.debug", root, length, path));
        try_by_id(&search, perf_cache_path(id, "/elf"));
    }
    object_own_file(object, search.best);
    return search.best && kernel_relocate(object, search.best) ? search.best : NULL;
}

struct elf_file *object_debug_file(struct object *object)
{
    return lazy_get(&object_inside(object)->debug_file, find_debug_file, object);
}

bool program_has_debug_data(const char *path, const struct symbol_options *options)
{
    struct object_store *store = object_store_new(options);
    bool has_it =
        has_dwarf(object_debug_file(object_store_get(store, &(struct object_key){.path = path})));
    object_store_free(store);
    return has_it;
}

static struct elf_file *search_alternate(const struct object_private *object,
                                         const struct elf_file *file, const char *name,
                                         const struct build_id *id)
{
    AUTO_FREE char *real = realpath(file->path, NULL);
    const char *beside = real ?: file->path;
    int folder = (int)(path_base_name(beside) - beside);
    char *paths[] = {
        name[0] == '/' ? xasprintf("%s%s", object->root, name)
                       : xasprintf("%.*s%s", folder, beside, name),
        xstrdup(name),
        xasprintf("%.*s%s", folder, beside, path_base_name(name)),
        build_id_path(object->root, DEBUG_FOLDER, id, ".debug"),
    };
    struct elf_file *found = NULL;
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        if (found)
            free(paths[i]);
        else
            found = id->size ? elf_file_try_build(paths[i], id) : elf_file_try(paths[i]);
    }
    return found;
}

struct elf_file *object_alternate_file(struct object_private *object, const struct elf_file *file)
{
    struct cursor link = cursor_into(elf_file_contents(file, ".gnu_debugaltlink"), 0, false);
    const char *name = read_string(&link);
    struct build_id id = {0};
    if (name) {
        id = build_id_from_bytes(link.base + link.at, cursor_left(&link));
    } else {
        /* DWARF 5's form of the link: a version, a flag and the name. */
        link = cursor_into(elf_file_contents(file, ".debug_sup"), 3, false);
        name = read_string(&link);
    }
    if (!name || !*name)
        return NULL;
    struct elf_file *found = object_own_file(object, search_alternate(object, file, name, &id))
                                 ?: download_debug_file(object, &id);
    if (!found)
        object_note(&object->public, "missing-dwz-file",
                    "install the debug package that holds it, or put it beside the debug file",
                    "the names of inlined functions are in %s, which was not found", name);
    return found;
}
