/* Everything in an ELF file, besides DWARF, that names or outlines code. Each function adds to an
 * unfinished table. */
#pragma once

#include "symbols/elf/file.h"
#include "symbols/names/symbol_table.h"

/* From the file's SHT_SYMTAB or SHT_DYNSYM section. False if it has none. `file` may be NULL. */
bool elf_add_symbols(struct symbol_table *table, const struct elf_file *file, uint32_t type);
/* From the compressed symbol table of MiniDebugInfo. */
bool elf_add_mini_symbols(struct symbol_table *table, struct elf_file *file);
/* From the table that Go's runtime keeps even in a stripped program. */
bool elf_add_go_symbols(struct symbol_table *table, const struct elf_file *file);
/* "NAME@plt" for stubs and "NAME@got" for their slots. Comes after the symbols, for the ifuncs. */
void elf_add_stubs(struct symbol_table *table, const struct elf_file *file);
void elf_add_unwound_ranges(range_index *out, const struct elf_file *file);
/* Where an entry point of the vDSO is only a jump, names its target too. Comes last. */
void elf_add_jump_targets(struct symbol_table *table, const struct elf_file *file);

/* Searches the file's SHT_SYMTAB without building a table. */
bool elf_find_symbol(const struct elf_file *file, const char *name, uint64_t *address);
