/* Loading a file's sections, listing its units, and finding the unit of an address. */
#include "base/intern.h"
#include "base/thread.h"
#include "symbols/dwarf/index.h"
#include "symbols/dwarf/lines.h"
#include "symbols/dwarf/names.h"
#include "symbols/dwarf/scopes.h"
#include "symbols/dwarf/split.h"

enum { WORTH_A_THREAD = 256 << 10 };

static const char *const section_names[SECTION_COUNT] = {
    [SECTION_INFO] = "info",         [SECTION_ABBREV] = "abbrev",
    [SECTION_STR] = "str",           [SECTION_STR_OFFSETS] = "str_offsets",
    [SECTION_LINE] = "line",         [SECTION_LINE_STR] = "line_str",
    [SECTION_ADDR] = "addr",         [SECTION_RANGES] = "ranges",
    [SECTION_RNGLISTS] = "rnglists", [SECTION_ARANGES] = "aranges",
};

static void inflate_section(size_t number, void *sections)
{
    elf_section_contents(((struct elf_section **)sections)[number]);
}

static void load_sections(struct dw_file *file, const char *suffix)
{
    struct elf_section *sections[SECTION_COUNT];
    for (size_t i = 0; i < SECTION_COUNT; i++)
        sections[i] =
            elf_file_section(file->elf, intern_printf(".debug_%s%s", section_names[i], suffix));
    const struct elf_section *info = sections[SECTION_INFO];
    bool is_slow = info && (info->flags & SHF_COMPRESSED) && info->size > WORTH_A_THREAD;
    thread_share("hotline-inflate", is_slow, SECTION_COUNT, inflate_section, sections);
    for (size_t i = 0; i < SECTION_COUNT; i++)
        file->sections[i] = elf_section_contents(sections[i]);
}

static bool read_unit_header(struct cursor *section, struct dw_unit *unit)
{
    struct dw_format *format = &unit->format;
    unit->offset = section->at;
    struct cursor header = read_block(section, &format->offset_size);
    uint16_t version = cursor_u16(&header);
    format->version = version;
    unit->type = DW_UT_compile;
    if (version >= 5) {
        unit->type = cursor_u8(&header);
        format->address_size = cursor_u8(&header);
    }
    unit->abbreviations_offset = read_sized(&header, format->offset_size);
    if (version < 5)
        format->address_size = cursor_u8(&header);
    if (unit->type != DW_UT_compile && unit->type != DW_UT_partial)
        unit->id = cursor_u64(&header);
    if (unit->type == DW_UT_type || unit->type == DW_UT_split_type)
        read_sized(&header, format->offset_size);
    unit->root = header.at;
    unit->end = header.size;
    return !header.failed && version >= 2 && version <= 5 &&
           (format->address_size == 4 || format->address_size == 8);
}

void dw_file_load(struct dw_file *file, struct dw_data *data, struct elf_file *elf,
                  const char *suffix)
{
    *file = (struct dw_file){.data = data, .elf = elf};
    load_sections(file, suffix);
    struct cursor section = cursor_into(file->sections[SECTION_INFO], 0, elf->swap);
    while (!section.failed && cursor_left(&section)) {
        struct dw_unit unit = {.file = file};
        if (read_unit_header(&section, &unit))
            vec_push(&file->units, unit);
        else
            data->is_damaged = true;
    }
}

void dw_file_unload(struct dw_file *file)
{
    vec_each (unit, &file->units) {
        dw_lines_free(unit);
        dw_scopes_free(unit);
        dw_parents_free(unit);
        dw_split_free(unit);
    }
    vec_free(&file->units);
    map_each (slot, &file->abbreviations) {
        if (slot->value) {
            vec_free(&slot->value->list);
            vec_free(&slot->value->attributes);
            free(slot->value);
        }
    }
    dw_abbreviations_map_free(&file->abbreviations);
}

static void *read_root(void *argument)
{
    struct dw_unit *unit = argument;
    struct dw_die root;
    unit->abbreviations = dw_abbreviations_of(unit);
    if (!unit->abbreviations || !dw_read_die((struct dw_ref){unit, unit->root}, &root)) {
        unit->file->data->is_damaged = true;
        return NULL;
    }
    /* A split unit's bases were set when it was found. */
    unit->addr_base += dw_number(&root, SLOT_ADDR_BASE);
    unit->str_offsets_base += dw_number(&root, SLOT_STR_OFFSETS_BASE);
    unit->rnglists_base += dw_number(&root, SLOT_RNGLISTS_BASE);
    unit->ranges_base = dw_number(&root, SLOT_GNU_RANGES_BASE);
    dw_address(&root, SLOT_LOW_PC, &unit->base_address);
    unit->id = unit->id ?: dw_number(&root, SLOT_DWO_ID);
    unit->compile_dir = dw_string(&root, SLOT_COMP_DIR);
    unit->split_name = unit->skeleton ? NULL : dw_string(&root, SLOT_DWO_NAME);
    unit->language = dw_number(&root, SLOT_LANGUAGE);
    unit->is_partial = root.tag != DW_TAG_compile_unit && root.tag != DW_TAG_skeleton_unit;
    unit->has_lines = dw_has(&root, SLOT_STMT_LIST);
    unit->lines_offset = dw_number(&root, SLOT_STMT_LIST);
    return unit;
}

bool dw_unit_prepare(struct dw_unit *unit)
{
    return lazy_get(&unit->preparing, read_root, unit) != NULL;
}

struct dw_unit *dw_file_unit_as_listed(struct dw_file *file, uint64_t offset)
{
    size_t at = vec_bisect(unit, &file->units, unit->end <= offset);
    return at < file->units.count && file->units.items[at].offset <= offset ? &file->units.items[at]
                                                                            : NULL;
}

struct dw_unit *dw_file_unit(struct dw_file *file, uint64_t offset)
{
    struct dw_unit *unit = dw_file_unit_as_listed(file, offset);
    if (!unit)
        return NULL;
    /* In a .dwo or .dwp file, only the unit that a skeleton led to has its bases. */
    bool is_split = file != &file->data->main && file != &file->data->alternate;
    return (!is_split || unit->preparing.is_made) && dw_unit_prepare(unit) ? unit : NULL;
}

/* Copies of a function that the linker folded into one may all claim its code. The first unit's is
 * the copy that was kept, and a range index prefers the greatest value. */
static uint32_t rank_of(const struct dw_data *data, const struct dw_unit *unit)
{
    return &vec_last(&data->main.units) - unit;
}

static void read_aranges(struct dw_data *data)
{
    struct dw_file *file = &data->main;
    struct cursor section = cursor_into(file->sections[SECTION_ARANGES], 0, file->elf->swap);
    while (!section.failed && cursor_left(&section)) {
        uint8_t offset_size;
        size_t start = section.at;
        struct cursor set = read_block(&section, &offset_size);
        cursor_u16(&set);
        struct dw_unit *unit = dw_file_unit_as_listed(file, read_sized(&set, offset_size));
        size_t size = cursor_u8(&set);
        cursor_u8(&set);
        if (!unit || size != unit->format.address_size)
            continue;
        cursor_take(&set, (start - set.at) % (2 * size), 1);
        while (!set.failed) {
            uint64_t address = read_sized(&set, size), length = read_sized(&set, size);
            if (set.failed || !length || !dw_is_code(data, address))
                continue;
            range_index_add(&data->units_in_aranges, address, address + length,
                            rank_of(data, unit));
            unit->is_in_aranges = true;
        }
    }
    range_index_finish(&data->units_in_aranges);
}

static void *scan_other_units(void *argument)
{
    struct dw_data *data = argument;
    AUTO_FREE elf_range_vec ranges = {0};
    vec_each (unit, &data->main.units) {
        struct dw_die root;
        if (unit->is_in_aranges || !dw_unit_prepare(unit) ||
            !dw_read_die((struct dw_ref){unit, unit->root}, &root))
            continue;
        size_t first = ranges.count;
        dw_ranges(&root, &ranges);
        for (size_t i = first; i < ranges.count; i++)
            range_index_add(&data->other_units, ranges.items[i].start.v, ranges.items[i].end.v,
                            rank_of(data, unit));
    }
    range_index_finish(&data->other_units);
    return data;
}

struct dw_unit *dw_unit_at(struct dw_data *data, uint64_t address)
{
    const struct indexed_range *range = range_index_find(&data->units_in_aranges, address);
    if (!range) {
        lazy_get(&data->scanning, scan_other_units, data);
        range = range_index_find(&data->other_units, address);
    }
    struct dw_unit *unit = range ? &vec_last(&data->main.units) - range->value : NULL;
    return unit && dw_unit_prepare(unit) ? unit : NULL;
}

struct dw_data *dw_data_new(struct elf_file *main, struct elf_file *alternate,
                            struct dw_places places)
{
    struct dw_data *data = xcalloc(1, sizeof *data);
    data->places = places;
    dw_file_load(&data->main, data, main, "");
    if (alternate)
        dw_file_load(&data->alternate, data, alternate, "");
    read_aranges(data);
    return data;
}

void dw_data_free(struct dw_data *data)
{
    if (!data)
        return;
    dw_index_free(data);
    dw_file_unload(&data->main);
    dw_file_unload(&data->alternate);
    dw_package_free(data);
    vec_free(&data->units_in_aranges);
    vec_free(&data->other_units);
    free(data);
}
