#include "symbols/elf/thread_locals.h"

#include <gelf.h>

#include "symbols/elf/handles.h"
#include "symbols/elf/tables.h"
#include "symbols/object_data.h"

static bool is_executable(const struct elf_file *file)
{
    struct bytes table = elf_section_contents(elf_file_section_of_type(file, SHT_DYNAMIC));
    for (size_t word = 0; word + 1 < table.size / 8; word += 2)
        if (word_at(table.data, word) == DT_FLAGS_1)
            return word_at(table.data, word + 1) & DF_1_PIE;
    return file->type == ET_EXEC;
}

/* The executable's block ends at the thread pointer on x86-64, and follows it on aarch64. */
static struct thread_block executable_block(struct object *object)
{
    enum { AARCH64_HEADER_BYTES = 16 };
    struct thread_block block = {0};
    Elf *elf = elf_handle_open(object_image(object));
    GElf_Phdr header;
    for (int i = 0; elf && gelf_getphdr(elf, i, &header); i++) {
        uint64_t mask = header.p_align ? header.p_align - 1 : 0;
        if (header.p_type != PT_TLS)
            continue;
        block.kind = BLOCK_FIXED;
        block.offset = object_arch(object) == ARCH_AARCH64
                           ? AARCH64_HEADER_BYTES + ((header.p_vaddr - AARCH64_HEADER_BYTES) & mask)
                           : -(header.p_memsz + ((-header.p_vaddr - header.p_memsz) & mask));
    }
    elf_end(elf);
    return block;
}

static bool uses_glibc(const struct elf_file *file)
{
    struct bytes names = elf_file_contents(file, ".dynstr");
    return names.size && memmem(names.data, names.size, "GLIBC_", strlen("GLIBC_"));
}

struct thread_block object_thread_block(struct object *object)
{
    const struct elf_file *file = object_file(object);
    if (!file || object_is_kernel(object))
        return (struct thread_block){0};
    if (is_executable(file))
        return executable_block(object);
    const struct elf_section *symbols = elf_file_section_of_type(file, SHT_DYNSYM);
    struct thread_block block = {0};
    struct elf_relocation relocation;
    for (size_t table = 0; table < file->sections.count; table++) {
        for (size_t i = 0; elf_read_relocation(&file->sections.items[table], i, &relocation); i++) {
            bool is_offset =
                relocation.type == R_X86_64_TPOFF64 || relocation.type == R_AARCH64_TLS_TPREL;
            bool is_module =
                relocation.type == R_X86_64_DTPMOD64 || relocation.type == R_AARCH64_TLS_DTPMOD;
            struct elf_symbol symbol = {0};
            if ((!is_offset && !(is_module && uses_glibc(file))) ||
                (relocation.symbol &&
                 (!elf_read_symbol(symbols, relocation.symbol, &symbol) || !symbol.section)))
                continue;
            block = (struct thread_block){is_offset ? BLOCK_BY_OFFSET : BLOCK_BY_MODULE,
                                          -(symbol.address + relocation.addend),
                                          {relocation.offset}};
            if (!relocation.symbol) /* no other object can stand in for this one */
                return block;
        }
    }
    return block;
}

bool object_thread_local(struct object *object, const char *name, uint64_t *offset)
{
    const struct elf_file *file = object_file(object);
    const struct elf_section *symbols =
        elf_file_section_of_type(file, SHT_SYMTAB) ?: elf_file_section_of_type(file, SHT_DYNSYM);
    struct elf_symbol symbol;
    for (size_t i = 0; elf_read_symbol(symbols, i, &symbol); i++) {
        *offset = symbol.address;
        if (symbol.type == STT_TLS && symbol.section && !strcmp(symbol.name, name))
            return true;
    }
    return false;
}
