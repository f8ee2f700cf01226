/* A mapped ELF file of any class and byte order. Once it is open, any thread may use it. */
#pragma once

#include <elf.h>

#include "base/file.h"
#include "base/file_map.h"
#include "symbols/elf/build_id.h"
#include "symbols/lazy.h"
#include "symbols/names/range_index.h"

struct elf_section {
    const char *name; /* interned */
    uint32_t type, link, info;
    uint64_t flags, address, size, entry_size, alignment;
    struct bytes stored; /* as in the file; empty if it is not all there */
    struct elf_file *file;
    struct lazy loading;
    struct bytes contents;
    uint8_t *owned;
};

struct elf_segment {
    uint64_t offset, address, size;
    bool is_code;
};

enum { ELF_FINGERPRINT_SIZE = sizeof(Elf32_Ehdr) };

struct elf_file {
    const char *path; /* interned */
    struct bytes image;
    struct stat status; /* zero for an image in memory */
    bool swap, is_64;
    uint16_t type, machine;
    uint64_t entry;
    struct build_id build_id;
    VEC(struct elf_section) sections;
    VEC(struct elf_segment) segments;
    range_index code;       /* the addresses of executable sections */
    atomic_bool is_damaged; /* some of it could not be read */

    struct file_map map;
    uint8_t *owned;
    /* What elf_file_has_changed() goes by. */
    const uint8_t *build_id_in_image;
    bool is_marked;
    uint8_t first_bytes[ELF_FINGERPRINT_SIZE];
};

/* The file may be compressed as a whole, as kernel modules are. */
MUST_CHECK struct error *elf_file_open(const char *path, struct elf_file **out);
/* Takes over `image`, which came from malloc(). `label` stands in for the path. */
MUST_CHECK struct error *elf_file_adopt(const char *label, uint8_t *image, size_t size,
                                        struct elf_file **out);
void elf_file_free(struct elf_file *file);

/* For trying one place after another. Both take over `path`, which may be NULL, and give NULL
 * unless an ELF file is there; for the second, one with that build id. */
struct elf_file *elf_file_try(char *path);
struct elf_file *elf_file_try_build(char *path, const struct build_id *id);
/* Returns the file, or else frees it and returns NULL. */
struct elf_file *elf_file_keep_if(struct elf_file *file, bool is_right);

/* Whether it was truncated or written over since it was opened. Makes no system call. */
bool elf_file_has_changed(const struct elf_file *file);

/* NULL if there is none, or if it has no bytes in this file. `file` may be NULL. */
struct elf_section *elf_file_section(const struct elf_file *file, const char *name);
struct elf_section *elf_file_section_of_type(const struct elf_file *file, uint32_t type);
struct elf_section *elf_file_section_number(const struct elf_file *file, uint64_t number);
/* A debug file keeps the headers of all sections. */
bool elf_file_has_header(const struct elf_file *file, const char *section_name);
/* The loaded section that holds `address`, whether or not its bytes are in this file. */
const struct elf_section *elf_file_section_at(const struct elf_file *file, uint64_t address);

/* Inflated and, in a module's debug sections, relocated. `section` may be NULL. */
struct bytes elf_section_contents(struct elf_section *section);
struct bytes elf_file_contents(const struct elf_file *file, const char *section_name);
/* The file's bytes from `address` to the end of its segment. */
struct bytes elf_file_bytes_at(const struct elf_file *file, uint64_t address);
