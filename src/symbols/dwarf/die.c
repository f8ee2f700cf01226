/* Reading DIEs and their attributes. */
#include "symbols/dwarf/reader.h"

enum { DIE_DEPTH_MAX = 4096 };

int dw_form_size(uint16_t form, struct dw_format format)
{
    switch (form) {
    case DW_FORM_flag_present:
    case DW_FORM_implicit_const:
        return 0;
    case DW_FORM_data1:
    case DW_FORM_ref1:
    case DW_FORM_flag:
    case DW_FORM_strx1:
    case DW_FORM_addrx1:
        return 1;
    case DW_FORM_data2:
    case DW_FORM_ref2:
    case DW_FORM_strx2:
    case DW_FORM_addrx2:
        return 2;
    case DW_FORM_strx3:
    case DW_FORM_addrx3:
        return 3;
    case DW_FORM_data4:
    case DW_FORM_ref4:
    case DW_FORM_ref_sup4:
    case DW_FORM_strx4:
    case DW_FORM_addrx4:
        return 4;
    case DW_FORM_data8:
    case DW_FORM_ref8:
    case DW_FORM_ref_sig8:
    case DW_FORM_ref_sup8:
        return 8;
    case DW_FORM_data16:
        return 16;
    case DW_FORM_addr:
        return format.address_size;
    case DW_FORM_ref_addr:
        return format.version == 2 ? format.address_size : format.offset_size;
    case DW_FORM_strp:
    case DW_FORM_line_strp:
    case DW_FORM_strp_sup:
    case DW_FORM_sec_offset:
    case DW_FORM_GNU_ref_alt:
    case DW_FORM_GNU_strp_alt:
        return format.offset_size;
    default:
        return -1;
    }
}

/* A string's number is its offset. */
static uint64_t read_varying(struct cursor *cursor, uint16_t form)
{
    uint64_t at = cursor->at;
    switch (form) {
    case DW_FORM_sdata:
        return read_sleb(cursor);
    case DW_FORM_udata:
    case DW_FORM_ref_udata:
    case DW_FORM_strx:
    case DW_FORM_addrx:
    case DW_FORM_loclistx:
    case DW_FORM_rnglistx:
    case DW_FORM_GNU_addr_index:
    case DW_FORM_GNU_str_index:
        return read_uleb(cursor);
    case DW_FORM_string:
        read_string(cursor);
        return at;
    case DW_FORM_block:
    case DW_FORM_exprloc:
        cursor_take(cursor, read_uleb(cursor), 1);
        return 0;
    case DW_FORM_block1:
        cursor_take(cursor, cursor_u8(cursor), 1);
        return 0;
    case DW_FORM_block2:
        cursor_take(cursor, cursor_u16(cursor), 1);
        return 0;
    case DW_FORM_block4:
        cursor_take(cursor, cursor_u32(cursor), 1);
        return 0;
    default:
        cursor->failed = true;
        return 0;
    }
}

struct dw_value dw_read_value(struct cursor *cursor, uint16_t form, struct dw_format format)
{
    if (form == DW_FORM_indirect)
        form = read_uleb(cursor);
    int size = dw_form_size(form, format);
    return (struct dw_value){size < 0 ? read_varying(cursor, form) : read_sized(cursor, size),
                             form};
}

static inline const struct dw_abbreviation *find_abbreviation(const struct dw_abbreviations *table,
                                                              uint64_t code)
{
    const struct dw_abbreviation *list = table->list.items;
    if (code - 1 < table->list.count && list[code - 1].code == code)
        return &list[code - 1];
    size_t at = vec_bisect(each, &table->list, each->code < code);
    return at < table->list.count && list[at].code == code ? &list[at] : NULL;
}

/* Without a branch on the size, which the processor could not predict. */
static inline uint64_t read_fixed(struct cursor *cursor, unsigned size)
{
    if (cursor->swap || size > 8 || cursor_left(cursor) < 8)
        return read_sized(cursor, size);
    uint64_t word = word_at(cursor->base + cursor->at, 0);
    cursor->at += size;
    return word & UINT64_MAX >> (64 - 8 * size);
}

static void read_values(struct cursor *cursor, const struct dw_abbreviation *abbreviation,
                        struct dw_die *die)
{
    const struct dw_unit *unit = die->unit;
    const struct dw_attribute *attributes = unit->abbreviations->attributes.items;
    uint32_t present = 0;
    for (uint32_t i = abbreviation->first, end = i + abbreviation->count; i < end; i++) {
        struct dw_attribute attribute = attributes[i];
        struct dw_value value = {attribute.constant, attribute.form};
        if (attribute.size > 0)
            value.number = read_fixed(cursor, attribute.size);
        else if (attribute.size < 0)
            value = dw_read_value(cursor, attribute.form, unit->format);
        die->values[attribute.slot] = value;
        present |= UINT32_C(1) << attribute.slot;
    }
    die->tag = abbreviation->tag;
    die->present = present;
}

static struct cursor cursor_in_unit(const struct dw_unit *unit, uint64_t offset)
{
    struct bytes bytes = {unit->file->sections[SECTION_INFO].data, unit->end};
    return cursor_into(bytes, offset, unit->file->elf->swap);
}

bool dw_read_die(struct dw_ref ref, struct dw_die *out)
{
    struct cursor cursor = cursor_in_unit(ref.unit, ref.offset);
    const struct dw_abbreviation *abbreviation =
        find_abbreviation(ref.unit->abbreviations, read_uleb(&cursor));
    if (!abbreviation)
        return false;
    out->unit = ref.unit;
    out->offset = ref.offset;
    read_values(&cursor, abbreviation, out);
    return !cursor.failed;
}

static bool jump_to_sibling(struct cursor *cursor, const struct dw_die *die)
{
    struct dw_ref sibling;
    if (!dw_reference(die, SLOT_SIBLING, &sibling) || sibling.unit != die->unit ||
        sibling.offset < cursor->at)
        return false;
    cursor->at = sibling.offset;
    return true;
}

/* Most DIEs are types, which can be passed without reading more than where the next one is. */
static bool pass_children(struct cursor *cursor, const struct dw_unit *unit,
                          const struct dw_abbreviation *kind)
{
    if (kind->sibling_at < 0)
        return false;
    struct cursor field = *cursor;
    cursor_take(&field, kind->sibling_at, 1);
    uint64_t sibling = unit->offset + cursor_u32(&field);
    if (field.failed || sibling < field.at || sibling >= unit->end)
        return false;
    cursor->at = sibling;
    return true;
}

void dw_walk(struct dw_unit *unit, unsigned roles, dw_visitor *visit, void *context)
{
    dw_walk_below((struct dw_ref){unit, unit->root}, roles, visit, context);
}

void dw_walk_below(struct dw_ref top, unsigned roles, dw_visitor *visit, void *context)
{
    struct dw_unit *unit = top.unit;
    /* Rust's enumerations have methods, and a declaration may hold local classes. */
    unsigned entered = ROLE_CODE | ROLE_BLOCK | (roles & ROLE_DECLARATION);
    if (!dw_unit_is_c(unit))
        entered |= ROLE_NAMESPACE | ROLE_NAMED;
    uint32_t parents[DIE_DEPTH_MAX];
    size_t depth = 0;
    parents[0] = DW_NO_PARENT;
    struct cursor cursor = cursor_in_unit(unit, top.offset);
    struct dw_die die = {.unit = unit};
    while (!cursor.failed && cursor_left(&cursor)) {
        die.offset = cursor.at;
        uint64_t code = read_uleb(&cursor);
        if (!code) {
            if (depth-- <= 1)
                break;
            continue;
        }
        const struct dw_abbreviation *kind = find_abbreviation(unit->abbreviations, code);
        if (!kind || depth + 1 == DIE_DEPTH_MAX) {
            cursor.failed = true;
            break;
        }
        bool is_visited = kind->role & roles;
        bool can_jump = kind->has_children && kind->has_sibling && !(kind->role & entered);
        if (can_jump && !is_visited && pass_children(&cursor, unit, kind))
            continue;
        if (is_visited || can_jump || kind->size < 0)
            read_values(&cursor, kind, &die);
        else
            cursor_take(&cursor, kind->size, 1);
        uint32_t own = parents[depth];
        if (is_visited && !cursor.failed)
            own = visit(&die, own, context);
        if (kind->has_children && !(can_jump && jump_to_sibling(&cursor, &die)))
            parents[++depth] = own;
    }
    if (cursor.failed)
        unit->file->data->is_damaged = true;
}

const char *dw_value_string(const struct dw_unit *unit, struct dw_value value,
                            enum dw_section section)
{
    const struct dw_file *file = unit->file;
    switch (value.form) {
    case DW_FORM_string:
        return string_at(file->sections[section], value.number);
    case DW_FORM_strp:
        return string_at(file->sections[SECTION_STR], value.number);
    case DW_FORM_line_strp:
        return string_at(file->sections[SECTION_LINE_STR], value.number);
    case DW_FORM_strp_sup:
    case DW_FORM_GNU_strp_alt:
        return string_at(file->data->alternate.sections[SECTION_STR], value.number);
    case DW_FORM_strx:
    case DW_FORM_strx1:
    case DW_FORM_strx2:
    case DW_FORM_strx3:
    case DW_FORM_strx4:
    case DW_FORM_GNU_str_index: {
        uint64_t at = unit->str_offsets_base + value.number * unit->format.offset_size;
        struct cursor entry = cursor_into(file->sections[SECTION_STR_OFFSETS], at, file->elf->swap);
        uint64_t offset = read_sized(&entry, unit->format.offset_size);
        return entry.failed ? NULL : string_at(file->sections[SECTION_STR], offset);
    }
    default:
        return NULL;
    }
}

const char *dw_string(const struct dw_die *die, enum dw_slot slot)
{
    const char *text =
        dw_has(die, slot) ? dw_value_string(die->unit, die->values[slot], SECTION_INFO) : NULL;
    return text && *text ? text : NULL;
}

bool dw_reference(const struct dw_die *die, enum dw_slot slot, struct dw_ref *out)
{
    if (!dw_has(die, slot))
        return false;
    struct dw_unit *unit = die->unit;
    uint64_t number = die->values[slot].number;
    switch (die->values[slot].form) {
    case DW_FORM_ref1:
    case DW_FORM_ref2:
    case DW_FORM_ref4:
    case DW_FORM_ref8:
    case DW_FORM_ref_udata:
        *out = (struct dw_ref){unit, unit->offset + number};
        return number < unit->end - unit->offset;
    case DW_FORM_ref_addr:
        *out = (struct dw_ref){dw_file_unit(unit->file, number), number};
        return out->unit != NULL;
    case DW_FORM_ref_sup4:
    case DW_FORM_ref_sup8:
    case DW_FORM_GNU_ref_alt:
        *out = (struct dw_ref){dw_file_unit(&unit->file->data->alternate, number), number};
        return out->unit != NULL;
    default:
        return false;
    }
}
