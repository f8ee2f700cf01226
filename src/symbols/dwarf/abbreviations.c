/* The tables that say which attributes each kind of DIE has. */
#include "symbols/dwarf/reader.h"

/* Units may share a table, but a file whose tables overlap could make us read it over and over. */
enum { REREADS_MAX = 8, ATTRIBUTES_MAX = 256 };

static enum dw_slot slot_of(uint64_t attribute)
{
    switch (attribute) {
    case DW_AT_sibling:
        return SLOT_SIBLING;
    case DW_AT_name:
        return SLOT_NAME;
    case DW_AT_linkage_name:
    case DW_AT_MIPS_linkage_name:
        return SLOT_LINKAGE_NAME;
    case DW_AT_low_pc:
    case DW_AT_call_return_pc:
        return SLOT_LOW_PC;
    case DW_AT_high_pc:
        return SLOT_HIGH_PC;
    case DW_AT_entry_pc:
        return SLOT_ENTRY_PC;
    case DW_AT_ranges:
        return SLOT_RANGES;
    case DW_AT_abstract_origin:
    case DW_AT_call_origin:
        return SLOT_ORIGIN;
    case DW_AT_specification:
        return SLOT_SPECIFICATION;
    case DW_AT_decl_file:
        return SLOT_DECL_FILE;
    case DW_AT_decl_line:
        return SLOT_DECL_LINE;
    case DW_AT_call_file:
        return SLOT_CALL_FILE;
    case DW_AT_call_line:
        return SLOT_CALL_LINE;
    case DW_AT_external:
        return SLOT_EXTERNAL;
    case DW_AT_language:
        return SLOT_LANGUAGE;
    case DW_AT_stmt_list:
        return SLOT_STMT_LIST;
    case DW_AT_comp_dir:
        return SLOT_COMP_DIR;
    case DW_AT_dwo_name:
    case DW_AT_GNU_dwo_name:
        return SLOT_DWO_NAME;
    case DW_AT_addr_base:
    case DW_AT_GNU_addr_base:
        return SLOT_ADDR_BASE;
    case DW_AT_str_offsets_base:
        return SLOT_STR_OFFSETS_BASE;
    case DW_AT_rnglists_base:
        return SLOT_RNGLISTS_BASE;
    case DW_AT_GNU_dwo_id:
        return SLOT_DWO_ID;
    case DW_AT_GNU_ranges_base:
        return SLOT_GNU_RANGES_BASE;
    default:
        return SLOT_IGNORED;
    }
}

static enum dw_role role_of(uint64_t tag)
{
    switch (tag) {
    case DW_TAG_subprogram:
    case DW_TAG_inlined_subroutine:
        return ROLE_CODE;
    case DW_TAG_call_site:
    case DW_TAG_GNU_call_site:
        return ROLE_CALL;
    case DW_TAG_namespace:
    case DW_TAG_module:
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
    case DW_TAG_interface_type:
        return ROLE_NAMESPACE;
    case DW_TAG_enumeration_type:
    case DW_TAG_typedef:
    case DW_TAG_variable:
        return ROLE_NAMED;
    case DW_TAG_compile_unit:
    case DW_TAG_partial_unit:
    case DW_TAG_skeleton_unit:
    case DW_TAG_lexical_block:
    case DW_TAG_try_block:
    case DW_TAG_catch_block:
        return ROLE_BLOCK;
    default:
        return ROLE_NONE;
    }
}

/* A run of fields that are not kept is stepped over as one. */
static bool merge_ignored(struct dw_attribute *last, struct dw_attribute next)
{
    if (next.slot != SLOT_IGNORED || next.size < 0)
        return false;
    if (!next.size)
        return true;
    if (last->slot != SLOT_IGNORED || last->size < 0 || last->size > INT8_MAX - next.size)
        return false;
    last->size += next.size;
    return true;
}

static void read_attributes(struct cursor *cursor, struct dw_format format,
                            struct dw_abbreviations *table, struct dw_abbreviation *entry)
{
    for (size_t read = 0;; read++) {
        uint64_t name = read_uleb(cursor), form = read_uleb(cursor);
        if (read > ATTRIBUTES_MAX)
            cursor->failed = true;
        if (cursor->failed || (!name && !form))
            return;
        struct dw_attribute attribute = {
            .constant = form == DW_FORM_implicit_const ? read_sleb(cursor) : 1,
            .form = form,
            .slot = slot_of(name),
            .size = dw_form_size(form, format),
        };
        if (name == DW_AT_sibling && form == DW_FORM_ref4)
            entry->sibling_at = entry->size;
        entry->size = entry->size < 0 || attribute.size < 0 ? -1 : entry->size + attribute.size;
        entry->has_sibling |= name == DW_AT_sibling;
        if (name == DW_AT_declaration && entry->tag == DW_TAG_subprogram)
            entry->role = ROLE_DECLARATION;
        if (entry->count && merge_ignored(&vec_last(&table->attributes), attribute))
            continue;
        entry->count++;
        vec_push(&table->attributes, attribute);
    }
}

static int by_code(const void *left, const void *right)
{
    const struct dw_abbreviation *a = left, *b = right;
    return COMPARE(a->code, b->code);
}

static struct dw_abbreviations *read_table(struct cursor *cursor, struct dw_format format)
{
    struct dw_abbreviations *table = xcalloc(1, sizeof *table);
    bool is_sorted = true;
    for (uint64_t code; (code = read_uleb(cursor));) {
        struct dw_abbreviation entry = {
            .code = code, .first = table->attributes.count, .sibling_at = -1};
        entry.tag = read_uleb(cursor);
        entry.role = role_of(entry.tag);
        entry.has_children = cursor_u8(cursor);
        read_attributes(cursor, format, table, &entry);
        is_sorted &= code == table->list.count + 1;
        if (!cursor->failed)
            vec_push(&table->list, entry);
    }
    if (!is_sorted)
        vec_sort(&table->list, by_code);
    return table;
}

const struct dw_abbreviations *dw_abbreviations_of(const struct dw_unit *unit)
{
    struct dw_file *file = unit->file;
    struct dw_format format = unit->format;
    struct bytes section = file->sections[SECTION_ABBREV];
    struct dw_abbreviations_key key = {
        unit->abbreviations_offset,
        format.version << 16 | format.address_size << 8 | format.offset_size,
    };
    pthread_mutex_lock(&file->lock);
    struct dw_abbreviations *table = *dw_abbreviations_map_insert(&file->abbreviations, key, NULL);
    bool may_read = file->abbreviation_bytes_read < REREADS_MAX * section.size;
    pthread_mutex_unlock(&file->lock);
    if (table || !may_read || key.offset >= section.size)
        return table;

    struct cursor cursor = cursor_into(section, key.offset, file->elf->swap);
    struct dw_abbreviations *own = read_table(&cursor, format);
    pthread_mutex_lock(&file->lock);
    struct dw_abbreviations **held = dw_abbreviations_map_insert(&file->abbreviations, key, NULL);
    table = *held = *held ?: own;
    file->abbreviation_bytes_read += table == own ? cursor.at - key.offset : 0;
    pthread_mutex_unlock(&file->lock);
    if (table != own) { /* another thread came first */
        vec_free(&own->list);
        vec_free(&own->attributes);
        free(own);
    }
    return table;
}
