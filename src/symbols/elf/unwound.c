/* The address ranges that .eh_frame describes: one for each function, even in stripped code. */
#include <dwarf.h>

#include "symbols/dwarf/encoding.h"
#include "symbols/elf/symbols.h"

static uint64_t read_encoded(struct cursor *cursor, uint8_t encoding, const struct elf_file *file)
{
    switch (encoding & 0x0f) {
    case DW_EH_PE_absptr:
        return read_sized(cursor, file->is_64 ? 8 : 4);
    case DW_EH_PE_udata4:
        return cursor_u32(cursor);
    case DW_EH_PE_sdata4:
        return (int32_t)cursor_u32(cursor);
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return cursor_u64(cursor);
    default:
        cursor->failed = true;
        return 0;
    }
}

/* How the entries that use this common entry encode their addresses. */
static uint8_t read_common_entry(struct cursor *entry, const struct elf_file *file)
{
    uint8_t version = cursor_u8(entry);
    const char *augmentation = read_string(entry);
    if (!augmentation || augmentation[0] != 'z')
        return DW_EH_PE_absptr;
    read_uleb(entry);                                   /* code alignment */
    read_sleb(entry);                                   /* data alignment */
    version == 1 ? cursor_u8(entry) : read_uleb(entry); /* return register */
    read_uleb(entry);                                   /* size of what follows */
    for (const char *letter = augmentation + 1; *letter; letter++) {
        if (*letter == 'R')
            return cursor_u8(entry);
        if (*letter == 'P')
            read_encoded(entry, cursor_u8(entry), file);
        else if (*letter == 'L')
            cursor_u8(entry);
    }
    return DW_EH_PE_absptr;
}

void elf_add_unwound_ranges(range_index *out, const struct elf_file *file)
{
    const struct elf_section *section = elf_file_section(file, ".eh_frame");
    if (!section || file->type == ET_REL)
        return;
    AUTO_FREE struct index_map encodings = {0}; /* by the offset of the common entry */
    struct cursor cursor = cursor_into(section->stored, 0, file->swap);
    while (!cursor.failed) {
        uint64_t offset = cursor.at;
        uint8_t offset_size;
        struct cursor entry = read_block(&cursor, &offset_size);
        uint64_t link_at = entry.at, link = cursor_u32(&entry);
        if (!link && !entry.failed)
            *index_map_insert(&encodings, offset, NULL) = read_common_entry(&entry, file);
        const uint32_t *encoding = link ? index_map_find(&encodings, link_at - link) : NULL;
        if (!encoding)
            continue;
        uint64_t start = (*encoding & 0x70) == DW_EH_PE_pcrel ? section->address + entry.at : 0;
        start += read_encoded(&entry, *encoding, file);
        uint64_t size = read_encoded(&entry, *encoding, file);
        if (!entry.failed && range_index_find(&file->code, start))
            range_index_add(out, start, start + size, 0);
    }
}
