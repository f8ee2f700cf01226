#include "symbols/elf/tables.h"

#include "base/text.h"
#include "symbols/dwarf/encoding.h"

bool elf_read_symbol(const struct elf_section *table, size_t number, struct elf_symbol *out)
{
    if (!table)
        return false;
    const struct elf_file *file = table->file;
    size_t row_size = file->is_64 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
    struct cursor row = cursor_into(table->stored, number * row_size, file->swap);
    *out = (struct elf_symbol){.name = elf_linked_string(table, cursor_u32(&row))};
    if (!file->is_64) {
        out->address = cursor_u32(&row);
        out->size = cursor_u32(&row);
    }
    uint8_t info = cursor_u8(&row);
    cursor_u8(&row);
    uint16_t section = cursor_u16(&row);
    if (file->is_64) {
        out->address = cursor_u64(&row);
        out->size = cursor_u64(&row);
    }
    out->type = ELF64_ST_TYPE(info);
    out->binding = ELF64_ST_BIND(info);
    out->section = section < SHN_LORESERVE ? elf_file_section_number(file, section) : NULL;
    if (file->type == ET_REL && out->section)
        out->address += out->section->address;
    if (file->machine == EM_ARM && out->type == STT_FUNC)
        out->address &= ~UINT64_C(1); /* the mark of Thumb code */
    return !row.failed;
}

const char *elf_linked_string(const struct elf_section *table, uint32_t offset)
{
    const struct elf_section *names = elf_file_section_number(table->file, table->link);
    return (names ? string_at(names->stored, offset) : NULL) ?: "";
}

bool elf_read_relocation(const struct elf_section *table, size_t number, struct elf_relocation *out)
{
    if (!table || (table->type != SHT_RELA && table->type != SHT_REL))
        return false;
    const struct elf_file *file = table->file;
    unsigned word = file->is_64 ? 8 : 4, words = table->type == SHT_RELA ? 3 : 2;
    struct bytes rows = elf_section_contents((struct elf_section *)table);
    struct cursor row = cursor_into(rows, number * words * word, file->swap);
    out->offset = read_sized(&row, word);
    uint64_t info = read_sized(&row, word);
    out->addend = words == 3 ? read_sized(&row, word) : 0;
    out->type = file->is_64 ? ELF64_R_TYPE(info) : ELF32_R_TYPE(info);
    out->symbol = file->is_64 ? ELF64_R_SYM(info) : ELF32_R_SYM(info);
    return !row.failed;
}

enum layout_group { GROUP_CODE, GROUP_DATA, GROUP_INIT, GROUP_COUNT };

static enum layout_group group_of(const struct elf_section *section)
{
    if (text_starts_with(section->name, ".init"))
        return GROUP_INIT;
    return section->flags & SHF_EXECINSTR ? GROUP_CODE : GROUP_DATA;
}

/* Only the code that stays loaded has to lie as in the kernel; the rest just needs a place. */
void elf_lay_out_module(struct elf_file *file)
{
    uint64_t next = 0;
    for (enum layout_group group = 0; group < GROUP_COUNT; group++) {
        vec_each (section, &file->sections) {
            if (!(section->flags & SHF_ALLOC) || group_of(section) != group)
                continue;
            section->address = roundup(next, MAX(section->alignment, 1));
            next = section->address + section->size;
            if (section->stored.size)
                vec_push(&file->segments,
                         (struct elf_segment){section->stored.data - file->image.data,
                                              section->address, section->size,
                                              section->flags & SHF_EXECINSTR});
        }
    }
}

/* How many bytes of an absolute address a relocation writes; 0 for any other kind. */
static unsigned absolute_size(uint16_t machine, uint32_t type)
{
    static const struct {
        uint16_t machine, type, size;
    } kinds[] = {
        {EM_X86_64, R_X86_64_64, 8},      {EM_X86_64, R_X86_64_32, 4},
        {EM_X86_64, R_X86_64_32S, 4},     {EM_AARCH64, R_AARCH64_ABS64, 8},
        {EM_AARCH64, R_AARCH64_ABS32, 4},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (kinds[i].machine == machine && kinds[i].type == type)
            return kinds[i].size;
    return 0;
}

static void apply_relocations(struct elf_section *section, const struct elf_section *table)
{
    const struct elf_file *file = section->file;
    const struct elf_section *symbols = elf_file_section_number(file, table->link);
    size_t limit = section->contents.size;
    if (!section->owned)
        section->contents.data = section->owned =
            memcpy(xmalloc(limit), section->contents.data, limit);
    struct elf_relocation relocation;
    struct elf_symbol symbol;
    for (size_t i = 0; elf_read_relocation(table, i, &relocation); i++) {
        unsigned size = absolute_size(file->machine, relocation.type);
        if (size > limit || relocation.offset > limit - size ||
            !elf_read_symbol(symbols, relocation.symbol, &symbol))
            continue;
        uint64_t value = symbol.address + relocation.addend;
        memcpy(section->owned + relocation.offset, &value, size);
    }
}

void elf_relocate_section(struct elf_section *section)
{
    const struct elf_file *file = section->file;
    vec_each (table, &file->sections)
        if (table->type == SHT_RELA && elf_file_section_number(file, table->info) == section)
            apply_relocations(section, table);
}
