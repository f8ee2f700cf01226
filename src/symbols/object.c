/* An object's addresses, bytes, symbols and DWARF. */
#include "base/text.h"
#include "symbols/elf/symbols.h"
#include "symbols/find/download.h"
#include "symbols/jit/jit_dump.h"
#include "symbols/jit/jit_map.h"
#include "symbols/kernel/kernel.h"
#include "symbols/object_private.h"

/* Whichever file there is, to learn where sections and segments lie. */
static struct elf_file *object_layout(struct object *object)
{
    return object_file(object) ?: object_debug_file(object);
}

struct jit_map *object_jit_map(struct object *object)
{
    return object_inside(object)->jit;
}

struct function_table *object_functions(struct object *object)
{
    return &object_inside(object)->functions;
}

struct build_id object_build_id_at_hand(struct object *object)
{
    const struct elf_file *file = object_inside(object)->file.value;
    return file ? file->build_id : object_inside(object)->key.build_id;
}

struct bytes object_image(struct object *object)
{
    const struct elf_file *file = object_file(object);
    return file ? file->image : (struct bytes){0};
}

const char *object_image_path(struct object *object)
{
    const struct elf_file *file = object_file(object);
    if (!file || !file->status.st_ino)
        return NULL;
    if (!text_starts_with(file->path, "/proc/"))
        return file->path;
    /* Such a path ends with its process, unlike the one through a root that is held open. */
    const char *lasting = intern_printf("%s%s", object_inside(object)->root, object->path);
    struct stat status;
    return !stat(lasting, &status) && status.st_ino == file->status.st_ino ? lasting : file->path;
}

int64_t object_modified_time(struct object *object)
{
    const struct elf_file *file = object_file(object);
    return file ? file->status.st_mtime : 0;
}

struct bytes object_debug_section(struct object *object, const char *name)
{
    return elf_section_contents(elf_file_section(object_file(object), name)
                                    ?: elf_file_section(object_debug_file(object), name));
}

struct build_id object_build_id(struct object *object)
{
    object_file(object);
    return object_build_id_at_hand(object);
}

enum arch object_arch(struct object *object)
{
    const struct elf_file *file = object_layout(object);
    struct jit_dump *dump = object_inside(object)->dump;
    if (!file && !dump)
        return kernel_is_running(&object_inside(object)->key) ? ARCH_HOST : ARCH_OTHER;
    switch (file ? file->machine : jit_dump_machine(dump)) {
    case EM_X86_64:
        return ARCH_X86_64;
    case EM_386:
        return ARCH_I386;
    case EM_AARCH64:
        return ARCH_AARCH64;
    default:
        return ARCH_OTHER;
    }
}

static bool has_file_offsets(const struct object *object)
{
    return object->kind == OBJECT_FILE || object->kind == OBJECT_VDSO;
}

bool object_offset_to_elf(struct object *object, file_off offset, elf_addr *out)
{
    if (object_inside(object)->dump)
        return jit_dump_offset_to_elf(object_inside(object)->dump, offset, out);
    const struct elf_file *file = object_layout(object);
    if (!has_file_offsets(object)) {
        *out = (elf_addr){offset.v - object_inside(object)->kernel_shift};
        return object->kind != OBJECT_UNKNOWN;
    }
    bool found = false;
    if (file) {
        vec_each (segment, &file->segments) {
            if (offset.v - segment->offset >= segment->size || (found && !segment->is_code))
                continue;
            *out = (elf_addr){offset.v - segment->offset + segment->address};
            found = true;
        }
    }
    return found;
}

bool object_elf_to_offset(struct object *object, elf_addr address, file_off *out)
{
    const struct elf_file *file = object_layout(object);
    if (!has_file_offsets(object)) {
        *out = (file_off){address.v + object_inside(object)->kernel_shift};
        return object->kind != OBJECT_UNKNOWN;
    }
    if (file) {
        vec_each (segment, &file->segments) {
            if (address.v - segment->address < segment->size) {
                *out = (file_off){address.v - segment->address + segment->offset};
                return true;
            }
        }
    }
    return false;
}

bool object_section_at(struct object *object, elf_addr address, struct object_section *out)
{
    const struct elf_file *file = object_layout(object);
    const struct elf_section *section = file ? elf_file_section_at(file, address.v) : NULL;
    if (section)
        *out = (struct object_section){section->name,
                                       {{section->address}, {section->address + section->size}},
                                       section->flags & SHF_EXECINSTR};
    return section != NULL;
}

struct bytes object_code(struct object *object, struct elf_range range)
{
    const struct elf_file *file = object_layout(object);
    struct bytes code = {0};
    if (range.end.v <= range.start.v)
        return code;
    /* The kernel patches its code as it starts, so memory is truer than the file. */
    if (object_is_kernel(object))
        code = kernel_running_code(object_inside(object), range);
    if (object_inside(object)->dump)
        code = jit_dump_code_at(object_inside(object)->dump, range.start);
    if (!code.size && file && !elf_file_has_changed(file))
        code = elf_file_bytes_at(file, range.start.v);
    code.size = MIN(code.size, range.end.v - range.start.v);
    return code;
}

uint32_t object_generation(struct object *object)
{
    struct object_private *inside = object_inside(object);
    if (!inside->jit)
        return inside->generation;
    return jit_map_generation(inside->jit) +
           (inside->dump ? 1 + jit_dump_generation(inside->dump) : 0);
}

static struct elf_file *unless_changed(struct elf_file *file)
{
    return file && !elf_file_has_changed(file) ? file : NULL;
}

/* Returns where the fullest of them came from, or NULL if there are only exported symbols. */
static const char *add_own_symbols(struct symbol_table *table, struct elf_file *file,
                                   const struct elf_file *debug_file)
{
    if (elf_add_symbols(table, debug_file, SHT_SYMTAB))
        return intern_printf(".symtab of %s", debug_file->path);
    if (elf_add_symbols(table, file, SHT_SYMTAB))
        return intern_printf(".symtab of %s", file->path);
    if (file && elf_add_mini_symbols(table, file))
        return intern_printf(".gnu_debugdata of %s", file->path);
    if (file && elf_add_go_symbols(table, file))
        return intern_printf(".gopclntab of %s", file->path);
    return NULL;
}

static void release_symbols(void *table)
{
    symbol_table_free(table);
}

static void *load_symbols(void *argument)
{
    struct object_private *object = argument;
    struct elf_file *file = unless_changed(object_file(&object->public));
    struct elf_file *debug_file = unless_changed(object_debug_file(&object->public));
    struct symbol_table *table = symbol_table_new();
    table->keeps_suffixes = elf_file_section(file, ".go.buildinfo") != NULL;
    const char *origin = add_own_symbols(table, file, debug_file);
    table->is_complete = origin || object->key.kind == OBJECT_VDSO;
    if (elf_add_symbols(table, file, SHT_DYNSYM) && !origin)
        origin = intern_printf(".dynsym of %s", file->path);
    if (!origin && object_is_kernel(&object->public))
        origin = kernel_add_symbols(object, table);
    if (file) {
        elf_add_stubs(table, file);
        elf_add_unwound_ranges(&table->unwound, file);
        if (object->key.kind == OBJECT_VDSO)
            elf_add_jump_targets(table, file);
    }
    symbol_table_finish(table);
    if (unless_changed(file) != file || unless_changed(debug_file) != debug_file) {
        /* It was written over meanwhile, so some of these may be the new build's. */
        symbol_table_free(table);
        return load_symbols(object);
    }
    object->is_interpreter =
        runtime_of_file(&object->public) == RUNTIME_PYTHON &&
        vec_any(entry, &table->entries, !strcmp(entry->name, "PyEval_EvalCode"));
    object_set_origin(object, &object->origins.symbols, origin);
    return object_own(&object->public, table, release_symbols);
}

struct symbol_table *object_symbols(struct object *object)
{
    return lazy_get(&object_inside(object)->symbols, load_symbols, object);
}

static void release_dwarf(void *data)
{
    dw_data_free(data);
}

static void *load_dwarf(void *argument)
{
    struct object_private *object = argument;
    struct elf_file *file = unless_changed(object_debug_file(&object->public));
    if (!elf_file_section(file, ".debug_info"))
        return NULL;
    struct dw_places places = {object->root, object->key.path};
    struct dw_data *data = dw_data_new(file, object_alternate_file(object, file), places);
    object_set_origin(object, &object->origins.lines, intern_printf("DWARF of %s", file->path));
    return object_own(&object->public, data, release_dwarf);
}

struct dw_data *object_dwarf(struct object *object)
{
    download_what_is_missing(object);
    lazy_get(&object_inside(object)->dwarf, load_dwarf, object);
    return object_dwarf_at_hand(object);
}

struct dw_data *object_dwarf_at_hand(struct object *object)
{
    struct dw_data *data = object_inside(object)->dwarf.value;
    return data && unless_changed(data->main.elf) ? data : NULL;
}
