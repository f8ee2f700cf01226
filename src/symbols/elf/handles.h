/* Handles of libelf and libdw over bytes that we have. Neither library is thread-safe, so a handle
 * belongs to one thread at a time; any thread may make its own. */
#pragma once

#include <elfutils/libdw.h>

#include "symbols/elf/file.h"

/* For elf_end(); NULL unless the bytes, which are borrowed, start as an ELF file does. */
Elf *elf_handle_open(struct bytes image);

/* An ELF file of headers alone, whose sections are pointed at bytes that we have inflated and
 * relocated. So libdw shares those, inflates no others, and sees no link to a file that it might
 * open by itself. Zero is closed. It must not move while it is open. */
struct facade {
    struct facade_image {
        Elf64_Ehdr header;
        Elf64_Shdr sections[16];
        char names[256];
    } image;
    Elf *elf;
    Dwarf *dwarf; /* NULL if libdw finds nothing in it */
};

/* Takes at most 14 sections of DWARF, whose contents are borrowed. */
void facade_open(struct facade *facade, uint16_t machine, const char *const *names,
                 const struct bytes *contents, size_t count);
/* For dwarf_cfi_end(); NULL if the file has no such table. libdw overlooks a search table that is
 * listed after .eh_frame, as BOLT's is, and without it misses functions. */
Dwarf_CFI *facade_open_eh_frame(struct facade *facade, const struct elf_file *file);
void facade_close(struct facade *facade);
/* Makes a handle that libdw has opened by itself run out of memory as the rest of hotline does. */
void dwarf_handle_adopt(Dwarf *dwarf);
