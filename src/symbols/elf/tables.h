/* The rows of ELF symbol and relocation tables, and what a kernel module needs done with them. */
#pragma once

#include "symbols/elf/file.h"

struct elf_symbol {
    const char *name; /* empty if it cannot be read */
    uint8_t type, binding;
    const struct elf_section *section; /* NULL if it is undefined or absolute */
    uint64_t address, size;
};

struct elf_relocation {
    uint64_t offset, addend;
    uint32_t type, symbol;
};

/* These are false past the table's end. `table` may be NULL. */
bool elf_read_symbol(const struct elf_section *table, size_t number, struct elf_symbol *out);
bool elf_read_relocation(const struct elf_section *table, size_t number,
                         struct elf_relocation *out);
/* One of the strings that a table links to, or else an empty one. */
const char *elf_linked_string(const struct elf_section *table, uint32_t offset);

/* Gives the sections of a relocatable file the addresses that the kernel would, counted from 0. */
void elf_lay_out_module(struct elf_file *file);
/* Replaces the section's contents with a relocated copy. */
void elf_relocate_section(struct elf_section *section);
