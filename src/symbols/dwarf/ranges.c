/* The addresses and address ranges of DIEs. */
#include "symbols/dwarf/reader.h"

/* DIEs may share a list, but not so often that reading them takes for ever. */
enum { RANGES_MAX = 1 << 22, REREADS_MAX = 32 };

bool dw_is_code(const struct dw_data *data, uint64_t address)
{
    return range_index_find(&data->main.elf->code, address) != NULL;
}

static struct cursor cursor_in(const struct dw_file *file, enum dw_section section, uint64_t offset)
{
    return cursor_into(file->sections[section], offset, file->elf->swap);
}

/* An index that leads nowhere gives an address where there is no code. */
static uint64_t indexed_address(const struct dw_unit *unit, uint64_t index)
{
    struct cursor entry = cursor_in(&unit->file->data->main, SECTION_ADDR,
                                    unit->addr_base + index * unit->format.address_size);
    uint64_t address = read_sized(&entry, unit->format.address_size);
    return entry.failed ? UINT64_MAX : address;
}

bool dw_address(const struct dw_die *die, enum dw_slot slot, uint64_t *out)
{
    if (!dw_has(die, slot))
        return false;
    switch (die->values[slot].form) {
    case DW_FORM_addr:
        *out = die->values[slot].number;
        return true;
    case DW_FORM_addrx:
    case DW_FORM_addrx1:
    case DW_FORM_addrx2:
    case DW_FORM_addrx3:
    case DW_FORM_addrx4:
    case DW_FORM_GNU_addr_index:
        *out = indexed_address(die->unit, die->values[slot].number);
        return true;
    default:
        return false;
    }
}

static void add_range(const struct dw_unit *unit, uint64_t start, uint64_t end, elf_range_vec *out)
{
    if (start < end && dw_is_code(unit->file->data, start))
        vec_push(out, (struct elf_range){{start}, {end}});
}

/* Offsets from a dropped base are small numbers, which may happen to be addresses of code. */
static void read_old_list(const struct dw_unit *unit, struct cursor *list, elf_range_vec *out)
{
    unsigned size = unit->format.address_size;
    uint64_t base = unit->base_address, selects_base = size == 8 ? UINT64_MAX : UINT32_MAX;
    bool is_kept = true;
    while (out->count < RANGES_MAX) {
        uint64_t start = read_sized(list, size), end = read_sized(list, size);
        if (list->failed || (!start && !end))
            return;
        if (start == selects_base) {
            base = end;
            is_kept = !base || dw_is_code(unit->file->data, base);
        } else if (is_kept) {
            add_range(unit, base + start, base + end, out);
        }
    }
}

static void read_list(const struct dw_unit *unit, struct cursor *list, elf_range_vec *out)
{
    unsigned size = unit->format.address_size;
    uint64_t base = unit->base_address;
    bool is_kept = true;
    while (out->count < RANGES_MAX) {
        uint8_t kind = cursor_u8(list);
        uint64_t start, end;
        switch (kind) {
        case DW_RLE_base_addressx:
        case DW_RLE_base_address:
            base = kind == DW_RLE_base_address ? read_sized(list, size)
                                               : indexed_address(unit, read_uleb(list));
            is_kept = dw_is_code(unit->file->data, base);
            continue;
        case DW_RLE_startx_endx:
            start = indexed_address(unit, read_uleb(list));
            end = indexed_address(unit, read_uleb(list));
            break;
        case DW_RLE_startx_length:
            start = indexed_address(unit, read_uleb(list));
            end = start + read_uleb(list);
            break;
        case DW_RLE_offset_pair:
            start = base + read_uleb(list);
            end = base + read_uleb(list);
            break;
        case DW_RLE_start_end:
            start = read_sized(list, size);
            end = read_sized(list, size);
            break;
        case DW_RLE_start_length:
            start = read_sized(list, size);
            end = start + read_uleb(list);
            break;
        default:
            return;
        }
        if (!list->failed && (is_kept || kind != DW_RLE_offset_pair))
            add_range(unit, start, end, out);
    }
}

static struct cursor list_of(const struct dw_die *die)
{
    const struct dw_unit *unit = die->unit;
    uint64_t offset = dw_number(die, SLOT_RANGES);
    if (unit->format.version < 5)
        return cursor_in(&unit->file->data->main, SECTION_RANGES,
                         offset + (unit->skeleton ? unit->skeleton->ranges_base : 0));
    if (die->values[SLOT_RANGES].form == DW_FORM_rnglistx) {
        struct cursor entry = cursor_in(unit->file, SECTION_RNGLISTS,
                                        unit->rnglists_base + offset * unit->format.offset_size);
        offset = unit->rnglists_base + read_sized(&entry, unit->format.offset_size);
        if (entry.failed)
            return entry;
    }
    return cursor_in(unit->file, SECTION_RNGLISTS, offset);
}

void dw_ranges(const struct dw_die *die, elf_range_vec *out)
{
    const struct dw_unit *unit = die->unit;
    uint64_t start, end;
    if (dw_has(die, SLOT_RANGES)) {
        struct cursor list = list_of(die);
        start = list.at;
        list.failed |= unit->file->range_bytes_read > REREADS_MAX * list.size + RANGES_MAX;
        (unit->format.version < 5 ? read_old_list : read_list)(unit, &list, out);
        unit->file->range_bytes_read += list.at - start;
        if (list.failed)
            unit->file->data->is_damaged = true;
    } else if (dw_address(die, SLOT_LOW_PC, &start)) {
        if (!dw_address(die, SLOT_HIGH_PC, &end))
            end = start + dw_number(die, SLOT_HIGH_PC);
        add_range(unit, start, end, out);
    }
}
