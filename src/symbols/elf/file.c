#include "symbols/elf/file.h"

#include <errno.h>
#include <gelf.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/intern.h"
#include "base/text.h"
#include "symbols/dwarf/encoding.h"
#include "symbols/elf/handles.h"
#include "symbols/elf/inflate.h"
#include "symbols/elf/tables.h"

enum { SECTION_COMPRESSED_BY_ZSTD = 2, SECTION_NAME_MAX = 256 };

/* Half the mappings that the kernel allows a process, which needs some for its memory too. */
enum { OPEN_FILES_MAX = 32768 };
static atomic_uint open_files;

static struct bytes slice(const struct elf_file *file, uint64_t offset, uint64_t size)
{
    if (offset > file->image.size || size > file->image.size - offset)
        return (struct bytes){0};
    return (struct bytes){file->image.data + offset, size};
}

static void look_for_build_id(struct elf_file *file, struct bytes notes)
{
    if (!file->build_id_in_image)
        file->build_id_in_image = build_id_from_notes(notes, file->swap, &file->build_id);
}

static void read_sections(struct elf_file *file, Elf *elf)
{
    size_t count, names_number;
    GElf_Shdr header;
    if (elf_getshdrnum(elf, &count) || elf_getshdrstrndx(elf, &names_number) ||
        !gelf_getshdr(elf_getscn(elf, names_number), &header))
        return;
    struct bytes names = slice(file, header.sh_offset, header.sh_size);
    for (size_t i = 0; i < count && gelf_getshdr(elf_getscn(elf, i), &header); i++) {
        struct elf_section section = {
            .name = intern_n(string_at(names, header.sh_name) ?: "", SECTION_NAME_MAX),
            .type = header.sh_type,
            .link = header.sh_link,
            .info = header.sh_info,
            .flags = header.sh_flags,
            .address = header.sh_addr,
            .size = header.sh_size,
            .entry_size = header.sh_entsize,
            .alignment = header.sh_addralign,
            .file = file,
        };
        if (section.type != SHT_NOBITS && section.type != SHT_NULL) {
            section.stored = slice(file, header.sh_offset, header.sh_size);
            if (section.stored.size != section.size)
                file->is_damaged = true;
        }
        if (section.type == SHT_NOTE)
            look_for_build_id(file, section.stored);
        vec_push(&file->sections, section);
    }
}

static void read_segments(struct elf_file *file, Elf *elf)
{
    size_t count;
    GElf_Phdr header;
    uint64_t end_of_last = 0;
    if (elf_getphdrnum(elf, &count))
        return;
    for (size_t i = 0; i < count && gelf_getphdr(elf, (int)i, &header); i++) {
        if (header.p_type == PT_NOTE)
            look_for_build_id(file, slice(file, header.p_offset, header.p_filesz));
        if (header.p_type != PT_LOAD)
            continue;
        struct elf_segment segment = {header.p_offset, header.p_vaddr, header.p_filesz,
                                      header.p_flags & PF_X};
        /* A debug file has lost the offset of its code. Linkers put each segment at the first
         * offset that is aligned as its address is. */
        if (segment.is_code && header.p_filesz < header.p_memsz && !(header.p_flags & PF_W)) {
            segment.offset = end_of_last + (header.p_vaddr - end_of_last) % MAX(header.p_align, 1);
            segment.size = header.p_memsz;
        }
        end_of_last = segment.offset + header.p_memsz;
        vec_push(&file->segments, segment);
    }
}

static void index_code(struct elf_file *file)
{
    vec_each (section, &file->sections)
        if ((section->flags & SHF_ALLOC) && (section->flags & SHF_EXECINSTR))
            range_index_add(&file->code, section->address, section->address + section->size, 0);
    range_index_finish(&file->code);
}

/* Frees `file` if it fails. libelf is not thread-safe, so nothing of it outlives this. */
static struct error *read_headers(struct elf_file *file, struct elf_file **out)
{
    Elf *elf = elf_handle_open(file->image);
    GElf_Ehdr header;
    if (!elf || !gelf_getehdr(elf, &header)) {
        struct error *error = error_new("%s is not an ELF file", file->path);
        error->code = ENOEXEC;
        elf_end(elf);
        elf_file_free(file);
        return error;
    }
    memcpy(file->first_bytes, file->image.data, sizeof file->first_bytes);
    file->swap = header.e_ident[EI_DATA] != ELFDATA2LSB;
    file->is_64 = header.e_ident[EI_CLASS] == ELFCLASS64;
    file->type = header.e_type;
    file->machine = header.e_machine;
    file->entry = header.e_entry;
    read_sections(file, elf);
    if (header.e_shoff && file->sections.count < MAX(header.e_shnum, 1U))
        file->is_damaged = true;
    if (file->type == ET_REL)
        elf_lay_out_module(file);
    else
        read_segments(file, elf);
    index_code(file);
    elf_end(elf);
    *out = file;
    return NULL;
}

static struct elf_file *file_new(const char *path)
{
    struct elf_file *file = xcalloc(1, sizeof *file);
    file->path = intern(path);
    open_files++;
    return file;
}

/* Another build can have the same header. But a copy onto a file truncates it first, which takes
 * even our private pages away, and with them a mark in the spare room of the last one. */
static void watch_for_truncation(struct elf_file *file)
{
    if (file->map.size % (size_t)getpagesize() == 0)
        return;
    file->is_marked = true;
    file->map.data[file->map.size] = 1;
}

struct error *elf_file_open(const char *path, struct elf_file **out)
{
    *out = NULL;
    if (open_files >= OPEN_FILES_MAX) {
        struct error *refusal =
            error_new("%s is not read, since %d files are in use", path, OPEN_FILES_MAX);
        refusal->code = ENFILE;
        return refusal;
    }
    int fd;
    struct stat status;
    struct error *error = file_open_regular(path, 0, &fd, &status);
    if (error)
        return error;
    struct file_map map;
    error = file_map_open(&map, fd, status.st_size);
    if (error) {
        close(fd);
        return error_wrap(error, "%s", path);
    }

    struct elf_file *file = file_new(path);
    file->status = status;
    file->map = map;
    file->image = (struct bytes){map.data, map.size};
    if (is_compressed_file(file->image)) {
        size_t size = 0;
        file->owned = inflate_file(file->image, &size);
        file->image = (struct bytes){file->owned, file->owned ? size : 0};
        file_map_close(&file->map);
    }
    error = read_headers(file, out);
    if (!error && !file->build_id.size)
        watch_for_truncation(file);
    /* If it was written over just now, the headers are the new file's, so the times must be too. */
    if (!error && !fstat(fd, &status))
        file->status = status;
    close(fd);
    return error;
}

struct error *elf_file_adopt(const char *label, uint8_t *image, size_t size, struct elf_file **out)
{
    *out = NULL;
    struct elf_file *file = file_new(label);
    file->owned = image;
    file->image = (struct bytes){image, size};
    return read_headers(file, out);
}

void elf_file_free(struct elf_file *file)
{
    if (!file)
        return;
    vec_each (section, &file->sections)
        free(section->owned);
    vec_free(&file->sections);
    vec_free(&file->segments);
    vec_free(&file->code);
    file_map_close(&file->map);
    free(file->owned);
    open_files--;
    free(file);
}

struct elf_file *elf_file_try(char *path)
{
    struct elf_file *file = NULL;
    if (path)
        error_free(elf_file_open(path, &file));
    free(path);
    return file;
}

struct elf_file *elf_file_try_build(char *path, const struct build_id *id)
{
    struct elf_file *file = elf_file_try(path);
    return elf_file_keep_if(file, file && build_ids_match(&file->build_id, id));
}

struct elf_file *elf_file_keep_if(struct elf_file *file, bool is_right)
{
    if (!is_right)
        elf_file_free(file);
    return is_right ? file : NULL;
}

bool elf_file_has_changed(const struct elf_file *file)
{
    if (!file->map.data)
        return false;
    /* Reading the last byte is what finds a truncation out. */
    (void)*(const volatile uint8_t *)&file->image.data[file->image.size - 1];
    return memcmp(file->image.data, file->first_bytes, sizeof file->first_bytes) ||
           (file->build_id_in_image &&
            memcmp(file->build_id_in_image, file->build_id.bytes, file->build_id.size)) ||
           (file->is_marked && !file->map.data[file->map.size]) ||
           file_map_was_truncated(&file->map);
}

/* Old toolchains call a compressed .debug_NAME section .zdebug_NAME. */
static bool is_called(const struct elf_section *section, const char *name)
{
    return !strcmp(section->name, name) ||
           (text_starts_with(section->name, ".zdebug_") && !strcmp(section->name + 2, name + 1));
}

struct elf_section *elf_file_section(const struct elf_file *file, const char *name)
{
    if (file)
        vec_each (section, &file->sections)
            if (section->stored.size && is_called(section, name))
                return section;
    return NULL;
}

bool elf_file_has_header(const struct elf_file *file, const char *section_name)
{
    vec_each (section, &file->sections)
        if (is_called(section, section_name))
            return true;
    return false;
}

struct elf_section *elf_file_section_of_type(const struct elf_file *file, uint32_t type)
{
    if (file)
        vec_each (section, &file->sections)
            if (section->stored.size && section->type == type)
                return section;
    return NULL;
}

struct elf_section *elf_file_section_number(const struct elf_file *file, uint64_t number)
{
    return number && number < file->sections.count ? &file->sections.items[number] : NULL;
}

const struct elf_section *elf_file_section_at(const struct elf_file *file, uint64_t address)
{
    vec_each (section, &file->sections)
        if ((section->flags & (SHF_ALLOC | SHF_TLS)) == SHF_ALLOC &&
            address - section->address < section->size)
            return section;
    return NULL;
}

static void drop_pages(const struct elf_file *file, struct bytes bytes)
{
    size_t page = getpagesize(), skipped = -(uintptr_t)bytes.data % page;
    if (file->map.data && bytes.size > skipped)
        madvise((void *)(bytes.data + skipped), (bytes.size - skipped) / page * page,
                MADV_DONTNEED);
}

static void inflate_section(struct elf_section *section)
{
    struct elf_file *file = section->file;
    struct cursor header = cursor_into(section->stored, 0, file->swap);
    uint32_t type = ELFCOMPRESS_ZLIB;
    uint64_t size;
    if (section->flags & SHF_COMPRESSED) {
        unsigned word = file->is_64 ? 8 : 4;
        type = cursor_u32(&header);
        cursor_take(&header, word - 4, 1);
        size = read_sized(&header, word);
        cursor_take(&header, word, 1);
    } else {
        header.swap = true;
        cursor_take(&header, strlen("ZLIB"), 1);
        size = cursor_u64(&header);
    }
    if (!header.failed && (type == ELFCOMPRESS_ZLIB || type == SECTION_COMPRESSED_BY_ZSTD))
        section->owned =
            inflate_exactly(type == ELFCOMPRESS_ZLIB ? COMPRESSION_ZLIB : COMPRESSION_ZSTD,
                            (struct bytes){header.base + header.at, cursor_left(&header)}, size);
    section->contents = (struct bytes){section->owned, section->owned ? size : 0};
    if (!section->owned && size)
        file->is_damaged = true;
    drop_pages(file, section->stored);
}

static void *load_section(void *argument)
{
    struct elf_section *section = argument;
    bool is_old_style = text_starts_with(section->name, ".zdebug_");
    section->contents = section->stored;
    if ((section->flags & SHF_COMPRESSED) || is_old_style)
        inflate_section(section);
    if (section->file->type == ET_REL && section->type == SHT_PROGBITS &&
        !(section->flags & SHF_ALLOC) && section->contents.size)
        elf_relocate_section(section);
    return section;
}

struct bytes elf_section_contents(struct elf_section *section)
{
    if (!section)
        return (struct bytes){0};
    lazy_get(&section->loading, load_section, section);
    return section->contents;
}

struct bytes elf_file_contents(const struct elf_file *file, const char *section_name)
{
    return elf_section_contents(elf_file_section(file, section_name));
}

struct bytes elf_file_bytes_at(const struct elf_file *file, uint64_t address)
{
    const struct elf_section *section = elf_file_section_at(file, address);
    if (section && !section->stored.size)
        return (struct bytes){0};
    vec_each (segment, &file->segments) {
        uint64_t into = address - segment->address;
        if (into < segment->size)
            return slice(file, segment->offset + into, segment->size - into);
    }
    return (struct bytes){0};
}
