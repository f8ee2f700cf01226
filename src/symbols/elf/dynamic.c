#include "symbols/elf/dynamic.h"

#include <gelf.h>
#include <string.h>

enum { VERSION_INDEX_MASK = 0x7fff };

struct table {
    Elf_Scn *section;
    GElf_Shdr header;
    Elf_Data *data;
};

/* Moves to the next section of a type. Start with a zeroed table. */
static bool next_table(Elf *elf, unsigned type, struct table *table)
{
    while ((table->section = elf_nextscn(elf, table->section)))
        if (gelf_getshdr(table->section, &table->header) && table->header.sh_type == type &&
            (table->data = elf_getdata(table->section, NULL)))
            return true;
    return false;
}

static bool has_name(Elf *elf, const struct table *table, size_t offset, const char *name)
{
    const char *own = elf_strptr(elf, table->header.sh_link, offset);
    return own && !strcmp(own, name);
}

static unsigned version_index(Elf *elf, const char *version)
{
    struct table table = {0};
    GElf_Verdef definition;
    GElf_Verdaux names;
    if (!next_table(elf, SHT_GNU_verdef, &table))
        return 0;
    for (size_t at = 0; at < table.data->d_size && gelf_getverdef(table.data, at, &definition);
         at += definition.vd_next ? definition.vd_next : table.data->d_size)
        if (gelf_getverdaux(table.data, at + definition.vd_aux, &names) &&
            has_name(elf, &table, names.vda_name, version))
            return definition.vd_ndx;
    return 0;
}

bool dynamic_find_version(Elf *elf, const char *name, const char *version, uint64_t *address)
{
    struct table symbols = {0}, versions = {0};
    unsigned wanted = version_index(elf, version);
    if (!wanted || !next_table(elf, SHT_DYNSYM, &symbols) ||
        !next_table(elf, SHT_GNU_versym, &versions))
        return false;
    GElf_Sym symbol;
    GElf_Versym index;
    for (int i = 0; gelf_getsym(symbols.data, i, &symbol); i++) {
        if (gelf_getversym(versions.data, i, &index) && (index & VERSION_INDEX_MASK) == wanted &&
            symbol.st_shndx != SHN_UNDEF && has_name(elf, &symbols, symbol.st_name, name)) {
            *address = symbol.st_value;
            return true;
        }
    }
    return false;
}

bool dynamic_find_slot(Elf *elf, const char *name, uint64_t *address)
{
    struct table symbols = {0}, relocations = {0};
    if (!next_table(elf, SHT_DYNSYM, &symbols))
        return false;
    while (next_table(elf, SHT_RELA, &relocations)) {
        GElf_Rela relocation;
        GElf_Sym symbol;
        for (int i = 0; gelf_getrela(relocations.data, i, &relocation); i++) {
            unsigned type = GELF_R_TYPE(relocation.r_info);
            if ((type == R_X86_64_GLOB_DAT || type == R_AARCH64_GLOB_DAT) &&
                gelf_getsym(symbols.data, GELF_R_SYM(relocation.r_info), &symbol) &&
                GELF_ST_TYPE(symbol.st_info) != STT_TLS &&
                has_name(elf, &symbols, symbol.st_name, name)) {
                *address = relocation.r_offset;
                return true;
            }
        }
    }
    return false;
}
