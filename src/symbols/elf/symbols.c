#include "symbols/elf/symbols.h"

#include "base/text.h"
#include "symbols/dwarf/encoding.h"
#include "symbols/elf/go_table.h"
#include "symbols/elf/inflate.h"
#include "symbols/elf/tables.h"

enum { VERSION_IS_HIDDEN = 0x8000 };

static bool is_wanted(const struct elf_symbol *symbol, const char *name)
{
    if (!symbol->section || !(symbol->section->flags & SHF_ALLOC) || !*name)
        return false;
    /* Assemblers leave local labels, and on Arm marks such as "$x" for where code starts. */
    if (symbol->type == STT_NOTYPE)
        return name[0] != '$' && !text_starts_with(name, ".L");
    return symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC || symbol->type == STT_OBJECT;
}

static struct symbol_entry entry_for(const struct elf_symbol *symbol, const char *name)
{
    return (struct symbol_entry){
        .start = symbol->address,
        .end = symbol->address + symbol->size,
        .limit = symbol->section->address + symbol->section->size,
        .name = name,
        .is_code = symbol->type != STT_OBJECT && (symbol->section->flags & SHF_EXECINSTR),
        .is_ifunc = symbol->type == STT_GNU_IFUNC,
        .is_global = symbol->binding != STB_LOCAL,
        .is_weak = symbol->binding == STB_WEAK,
    };
}

bool elf_add_symbols(struct symbol_table *table, const struct elf_file *file, uint32_t type)
{
    const struct elf_section *section = elf_file_section_of_type(file, type);
    if (!section)
        return false;
    struct bytes versions = {0};
    if (type == SHT_DYNSYM)
        versions = elf_section_contents(elf_file_section_of_type(file, SHT_GNU_versym));
    size_t count_before = table->entries.count;
    vec_reserve(&table->entries, count_before + section->stored.size / sizeof(Elf64_Sym));
    uint32_t source = 0;
    struct elf_symbol symbol;
    for (size_t i = 0; elf_read_symbol(section, i, &symbol); i++) {
        const char *name = symbol.name;
        if (symbol.type == STT_FILE)
            source = *name ? i : 0;
        if (!is_wanted(&symbol, name))
            continue;
        struct symbol_entry entry = entry_for(&symbol, name);
        entry.source = entry.is_global ? 0 : source;
        const char *version = table->keeps_suffixes ? NULL : strchr(name + 1, '@');
        struct cursor version_number = cursor_into(versions, 2 * i, file->swap);
        entry.is_old_version =
            (version && version[1] != '@') || (cursor_u16(&version_number) & VERSION_IS_HIDDEN);
        /* Some linkers name the stubs themselves, which elf_add_stubs() does for all. */
        if (!text_ends_with(name, "$plt") && !text_ends_with(name, "$pltgot") &&
            !text_ends_with(name, "$got"))
            symbol_table_add(table, entry, version ? (size_t)(version - name) : strlen(name));
    }
    return table->entries.count > count_before;
}

bool elf_add_mini_symbols(struct symbol_table *table, struct elf_file *file)
{
    struct bytes packed = elf_file_contents(file, ".gnu_debugdata");
    if (!packed.size)
        return false;
    size_t size;
    uint8_t *image = inflate_file(packed, &size);
    struct elf_file *inner = NULL;
    if (image)
        error_free(elf_file_adopt(file->path, image, size, &inner));
    if (!inner)
        file->is_damaged = true;
    bool added = elf_add_symbols(table, inner, SHT_SYMTAB);
    elf_file_free(inner);
    return added;
}

bool elf_add_go_symbols(struct symbol_table *table, const struct elf_file *file)
{
    struct go_table go = go_table_of(file);
    if (!go.count)
        return false;
    struct go_function function;
    for (uint64_t i = 0; go_table_function(&go, i, &function); i++) {
        struct symbol_entry entry = {function.start, function.end, .name = function.name,
                                     .is_code = true, .is_global = true};
        if (function.name && *function.name)
            symbol_table_add(table, entry, strlen(function.name));
    }
    return true;
}

bool elf_find_symbol(const struct elf_file *file, const char *name, uint64_t *address)
{
    const struct elf_section *section = elf_file_section_of_type(file, SHT_SYMTAB);
    struct elf_symbol symbol;
    for (size_t i = 0; elf_read_symbol(section, i, &symbol); i++) {
        if (symbol.address && !strcmp(symbol.name, name)) {
            *address = symbol.address;
            return true;
        }
    }
    return false;
}
