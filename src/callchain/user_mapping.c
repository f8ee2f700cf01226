#include "callchain/user_mapping.h"

#include "base/text.h"

enum { HUGE_PAGE = 2 << 20 };

static bool starts_with_any(const char *path, const char *const *prefixes)
{
    while (*prefixes && !text_starts_with(path, *prefixes))
        prefixes++;
    return *prefixes != NULL;
}

static enum object_kind kind_of_path(const char *path)
{
    static const char *const anonymous[] = {"//anon", "/dev/zero", "/anon_hugepage", "/SYSV",
                                            "[heap]", "[stack",    "[anon",          NULL};
    if (!*path || starts_with_any(path, anonymous))
        return OBJECT_JIT;
    if (text_starts_with(path, "[vdso"))
        return OBJECT_VDSO;
    return *path == '[' ? OBJECT_UNKNOWN : OBJECT_FILE;
}

/* A JIT that may not write where it executes maps such a file twice. */
static bool is_code_heap(struct object *object, const struct object_key *key)
{
    static const char *const in_memory[] = {"/memfd:", "/dev/shm/", "/dev/ashmem",
                                            "/dev/hugepages/", NULL};
    return starts_with_any(key->path, in_memory) && !key->build_id.size &&
           !object_image(object).size;
}

struct mapping user_mapping_of(struct object_store *objects, struct object_key key, file_off offset)
{
    key.kind = kind_of_path(key.path);
    struct object *object = object_store_get(objects, &key);
    if (key.kind == OBJECT_FILE && is_code_heap(object, &key)) {
        key.kind = OBJECT_JIT;
        object = object_store_get(objects, &key);
    }
    if (key.kind != OBJECT_FILE)
        offset.v = key.kind == OBJECT_JIT ? key.start.v : 0;
    return (struct mapping){key.start, key.end, offset, object};
}

/* The mapping of a file, if the file's code goes on past it, is stretched to `end`. */
static struct mapping stretched(struct mapping file, run_addr end)
{
    elf_addr first, last;
    struct object_section section;
    if (end.v > file.end.v &&
        object_offset_to_elf(file.object, mapping_offset(&file, file.end), &first) &&
        object_section_at(file.object, first, &section) && section.is_code &&
        object_offset_to_elf(file.object, mapping_offset(&file, (run_addr){end.v - 1}), &last) &&
        last.v - first.v == end.v - 1 - file.end.v)
        file.end = end;
    return file;
}

static bool find_overlap(struct mapping file, const struct mapping *anonymous, struct mapping *out)
{
    run_addr start = {MAX(file.start.v, anonymous->start.v)};
    run_addr end = {MIN(file.end.v, anonymous->end.v)};
    *out = (struct mapping){start, end, mapping_offset(&file, start), file.object};
    return start.v < end.v;
}

bool user_mapping_find_moved(const struct address_space *space, const struct mapping *program,
                             const struct mapping *anonymous, struct mapping *out)
{
    if (program->object && find_overlap(*program, anonymous, out))
        return true;
    /* No record tells that a library was unloaded, after which a JIT may get its addresses. So this
     * must be all of the library's code, or whole huge pages of it. A list of the mappings that was
     * made after the move shows only the piece of the file that lies before them. */
    bool is_huge = anonymous->start.v % HUGE_PAGE == 0 && anonymous->end.v % HUGE_PAGE == 0;
    const struct mapping *file =
        address_space_find(space, anonymous->start)
            ?: address_space_find(space, (run_addr){anonymous->start.v - 1});
    if (!file || file->object->kind != OBJECT_FILE)
        return false;
    bool is_all = file->start.v == anonymous->start.v && file->end.v == anonymous->end.v;
    return (is_all || is_huge) && find_overlap(stretched(*file, anonymous->end), anonymous, out) &&
           out->end.v == anonymous->end.v;
}
