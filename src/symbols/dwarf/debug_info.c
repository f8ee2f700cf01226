#include "symbols/dwarf/debug_info.h"

#include "base/text.h"
#include "symbols/dwarf/index.h"
#include "symbols/dwarf/names.h"
#include "symbols/dwarf/split.h"
#include "symbols/elf/handles.h"
#include "symbols/function_table.h"

static const char *const lent_sections[] = {
    ".debug_info",     ".debug_abbrev", ".debug_str",      ".debug_str_offsets", ".debug_line",
    ".debug_line_str", ".debug_addr",   ".debug_ranges",   ".debug_rnglists",    ".debug_aranges",
    ".debug_loc",      ".debug_types",  ".debug_loclists", ".debug_frame",
};

struct debug_info {
    pthread_mutex_t lock;
    struct object *object;
    struct dw_data *data;
    struct facade main, alternate;
    void *kept;
    void (*release_kept)(void *);
};

static void open_facade(struct facade *facade, const struct elf_file *file)
{
    struct bytes contents[COUNT_OF(lent_sections)];
    for (size_t i = 0; i < COUNT_OF(lent_sections); i++)
        contents[i] = elf_file_contents(file, lent_sections[i]);
    facade_open(facade, file->machine, lent_sections, contents, COUNT_OF(contents));
}

static void release_debug_info(void *thing)
{
    struct debug_info *info = thing;
    if (info->kept)
        info->release_kept(info->kept);
    facade_close(&info->main);
    facade_close(&info->alternate);
    free(info);
}

static void *open_debug_info(void *argument)
{
    struct debug_info *info = memcpy(xmalloc(sizeof *info), argument, sizeof *info);
    open_facade(&info->main, info->data->main.elf);
    if (info->data->alternate.elf)
        open_facade(&info->alternate, info->data->alternate.elf);
    if (info->main.dwarf && info->alternate.dwarf)
        dwarf_setalt(info->main.dwarf, info->alternate.dwarf);
    return object_own(info->object, info, release_debug_info);
}

struct error *debug_info_lock(struct object *object, struct debug_info **out)
{
    struct dw_data *data = object_dwarf(object);
    if (!data)
        return error_new("%s has no debug info; %s", object->name, object_debug_advice(object));
    if (data->main.elf->swap)
        return error_new("%s is big-endian, so only its names and lines can be read", object->name);
    struct debug_info *info = lazy_get(&data->lending, open_debug_info,
                                       &(struct debug_info){.object = object, .data = data});
    if (!info->main.dwarf)
        return error_new("the debug info of %s is damaged; build or install it again",
                         object->name);
    pthread_mutex_lock(&info->lock);
    *out = info;
    return NULL;
}

void debug_info_unlock(struct debug_info *info)
{
    pthread_mutex_unlock(&info->lock);
}

Dwarf *debug_info_dwarf(struct debug_info *info)
{
    return info->main.dwarf;
}

/* libdw opens a .dwo file by itself, where the compiler left it, and would wait on a FIFO. */
static bool libdw_can_follow(const struct dw_unit *skeleton)
{
    const char *name = skeleton->split_name;
    AUTO_FREE char *path = xasprintf("%s/%s", name[0] == '/' ? "" : skeleton->compile_dir ?: ".", name);
    struct stat status;
    return !stat(path, &status) && S_ISREG(status.st_mode);
}

static bool lend_unit(struct debug_info *info, struct dw_unit *unit, struct debug_unit *out)
{
    if (!dwarf_offdie(info->main.dwarf, unit->root, &out->lines))
        return false;
    out->root = out->lines;
    out->own = unit;
    if (!unit->split_name)
        return true;
    if (libdw_can_follow(unit) &&
        !dwarf_cu_info(out->lines.cu, NULL, NULL, NULL, &out->root, NULL, NULL, NULL) &&
        out->root.cu) {
        dwarf_handle_adopt(dwarf_cu_getdwarf(out->root.cu));
        return true;
    }
    object_note(info->object, "missing-split-dwarf",
                "keep the .dwo files where they were compiled, or build without -gsplit-dwarf",
                "variables cannot be read without %s; libdw reads no .dwp files", unit->split_name);
    return false;
}

bool debug_info_unit_at(struct debug_info *info, elf_addr address, struct debug_unit *out)
{
    struct dw_unit *unit = dw_unit_at(info->data, address.v);
    return unit && lend_unit(info, unit, out);
}

void debug_info_follow_split(struct debug_info *info, Dwarf_Die *root)
{
    struct dw_unit *unit = dwarf_tag(root) == DW_TAG_type_unit
                               ? NULL
                               : dw_file_unit(&info->data->main, dwarf_dieoffset(root));
    struct debug_unit lent;
    if (unit && unit->split_name && lend_unit(info, unit, &lent))
        *root = lent.root;
}

struct file_search {
    const char *tail, *base_name;
    bool *found; /* for each unit */
};

static bool is_wanted_source(const struct dw_source *source, const void *context)
{
    const struct file_search *search = context;
    if (strcmp(path_base_name(source->name), search->base_name))
        return false;
    AUTO_FREE char *path = dw_source_path(source);
    return path_has_tail(path_normal(path), search->tail);
}

static void search_unit(struct dw_unit *unit, size_t number, void *context)
{
    const struct file_search *search = context;
    search->found[number] = dw_any_source(unit, is_wanted_source, search);
}

void debug_info_units_with_file(struct debug_info *info, const char *tail, debug_unit_vec *out)
{
    const struct dw_file *file = &info->data->main;
    struct file_search search = {path_normal(tail), path_base_name(tail),
                                 xcalloc(file->units.count + 1, sizeof(bool))};
    dw_each_unit(info->data, search_unit, &search);
    struct debug_unit unit;
    for (size_t i = 0; i < file->units.count; i++)
        if (search.found[i] && lend_unit(info, &file->units.items[i], &unit))
            vec_push(out, unit);
    free(search.found);
}

void debug_info_rows(const struct debug_unit *unit, debug_row_vec *out)
{
    dw_all_rows(unit->own, out);
}

const char *debug_info_row_file(struct debug_info *info, const struct debug_unit *unit,
                                uint32_t file)
{
    return source_path(info->object, unit->own, file);
}

void **debug_info_kept(struct debug_info *info, void (*release)(void *))
{
    info->release_kept = release;
    return &info->kept;
}

void debug_info_instances(struct debug_info *info, const struct function *function,
                          function_instance_vec *out)
{
    AUTO_FREE function_copy_vec copies = function_copies(function);
    vec_each (copy, &copies) {
        struct function_instance instance = {.entry = {copy->scope->entry}};
        if (copy->scope->has_entry && lend_unit(info, copy->unit, &instance.unit) &&
            dwarf_offdie(dwarf_cu_getdwarf(instance.unit.root.cu), copy->scope->offset,
                         &instance.die))
            vec_push(out, instance);
    }
}

/* The same DIE for our own reader; no unit if it is one that we do not read. */
static struct dw_ref own_reference(struct debug_info *info, Dwarf_Die *die)
{
    struct dw_file *file = &info->data->main;
    Dwarf *holder = dwarf_cu_getdwarf(die->cu);
    Dwarf_Half version;
    uint8_t type;
    uint64_t id;
    if (dwarf_cu_info(die->cu, &version, &type, NULL, NULL, &id, NULL, NULL) ||
        (version < 5 && type == DW_UT_type))
        return (struct dw_ref){0};
    if (holder == info->alternate.dwarf) {
        file = &info->data->alternate;
    } else if (holder != info->main.dwarf) {
        file = NULL;
        vec_each (unit, &info->data->main.units)
            if (unit->preparing.is_made && unit->id == id && dw_unit_contents(unit) != unit)
                file = dw_unit_contents(unit)->file;
    }
    uint64_t offset = dwarf_dieoffset(die);
    return (struct dw_ref){file ? dw_file_unit(file, offset) : NULL, offset};
}

const struct function *debug_info_function(struct debug_info *info, Dwarf_Die *die)
{
    struct dw_ref ref = own_reference(info, die);
    struct dw_die own;
    if (!ref.unit || !dw_read_die(ref, &own))
        return NULL;
    dw_scopes_of(ref.unit); /* they help to name it */
    return function_of_origin(info->object, dw_origin_of(&own));
}

const char *debug_info_qualified_name(struct debug_info *info, Dwarf_Die *die)
{
    struct dw_identity identity = dw_identify(own_reference(info, die));
    const char *name = dw_qualified_name(&identity) ?: dwarf_diename(die);
    return name ? intern(name) : NULL;
}
