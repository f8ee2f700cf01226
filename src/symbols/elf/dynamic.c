#include "symbols/elf/dynamic.h"

#include "symbols/elf/tables.h"
#include "symbols/object_data.h"

enum { VERSION_INDEX_MASK = 0x7fff };

static unsigned version_index(const struct elf_file *file, const char *version)
{
    const struct elf_section *table = elf_file_section_of_type(file, SHT_GNU_verdef);
    for (uint64_t at = 0, step = 1; table && step; at += step) {
        struct cursor row =
            cursor_into(table->stored, at + offsetof(Elf64_Verdef, vd_ndx), file->swap);
        unsigned index = cursor_u16(&row);
        cursor_take(&row, 3, 2); /* how many names it has, and its hash */
        struct cursor name = cursor_into(table->stored, at + cursor_u32(&row), file->swap);
        step = cursor_u32(&row);
        if (!row.failed && !strcmp(elf_linked_string(table, cursor_u32(&name)), version))
            return index;
    }
    return 0;
}

bool dynamic_find_version(struct object *object, const char *name, const char *version,
                          uint64_t *address)
{
    const struct elf_file *file = object_file(object);
    const struct elf_section *symbols = elf_file_section_of_type(file, SHT_DYNSYM);
    struct bytes versions = elf_section_contents(elf_file_section_of_type(file, SHT_GNU_versym));
    unsigned wanted = version ? version_index(file, version) : 0;
    struct elf_symbol symbol;
    for (size_t i = 0; (wanted || !version) && elf_read_symbol(symbols, i, &symbol); i++) {
        struct cursor index = cursor_into(versions, 2 * i, file->swap);
        *address = symbol.address;
        if ((!version || (cursor_u16(&index) & VERSION_INDEX_MASK) == wanted) && symbol.section &&
            !strcmp(symbol.name, name))
            return true;
    }
    return false;
}

bool dynamic_find_slot(struct object *object, const char *name, uint64_t *address)
{
    const struct elf_file *file = object_file(object);
    const struct elf_section *symbols = elf_file_section_of_type(file, SHT_DYNSYM);
    struct elf_relocation relocation;
    struct elf_symbol symbol;
    for (size_t table = 0; symbols && table < file->sections.count; table++)
        for (size_t i = 0; elf_read_relocation(&file->sections.items[table], i, &relocation); i++) {
            *address = relocation.offset;
            if ((relocation.type == R_X86_64_GLOB_DAT || relocation.type == R_AARCH64_GLOB_DAT) &&
                elf_read_symbol(symbols, relocation.symbol, &symbol) && symbol.type != STT_TLS &&
                !strcmp(symbol.name, name))
                return true;
        }
    return false;
}

bool dynamic_is_fixed(struct object *object)
{
    const struct elf_file *file = object_file(object);
    return file && file->type == ET_EXEC && !object_is_kernel(object);
}
