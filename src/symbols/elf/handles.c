#include "symbols/elf/handles.h"

#include <pthread.h>

#include "base/crash.h"

static void start_libelf(void)
{
    elf_version(EV_CURRENT);
}

Elf *elf_handle_open(struct bytes image)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_libelf);
    Elf *elf = image.size >= sizeof(Elf32_Ehdr) ? elf_memory((char *)image.data, image.size) : NULL;
    if (elf_kind(elf) == ELF_K_ELF)
        return elf;
    elf_end(elf);
    return NULL;
}

/* libdw's own way is to exit, which would leave the terminal raw and the probes armed. */
static __attribute__((noreturn)) void run_out_of_memory(void)
{
    crash_with("out of memory for debug data; free some, or raise the limit (ulimit -v)");
}

void dwarf_handle_adopt(Dwarf *dwarf)
{
    dwarf_new_oom_handler(dwarf, run_out_of_memory);
}

static void write_headers(struct facade_image *image, uint16_t machine, const char *const *names,
                          size_t count)
{
    image->header = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_DYN,
        .e_machine = machine,
        .e_version = EV_CURRENT,
        .e_shoff = offsetof(struct facade_image, sections),
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = count + 2,
        .e_shstrndx = count + 1,
    };
    char *next = image->names + 1;
    for (size_t i = 0; i <= count; i++) {
        image->sections[i + 1] = (Elf64_Shdr){
            .sh_name = next - image->names,
            .sh_type = i == count ? SHT_STRTAB : SHT_PROGBITS,
            .sh_offset = offsetof(struct facade_image, names),
            .sh_size = sizeof image->names,
        };
        next = stpcpy(next, i == count ? "" : names[i]) + 1;
    }
}

static bool point_at(Elf_Data *data, struct bytes contents)
{
    if (data) {
        data->d_buf = (void *)contents.data;
        data->d_size = contents.size;
    }
    return data != NULL;
}

void facade_open(struct facade *facade, uint16_t machine, const char *const *names,
                 const struct bytes *contents, size_t count)
{
    write_headers(&facade->image, machine, names, count);
    facade->elf = elf_handle_open((struct bytes){(uint8_t *)&facade->image, sizeof facade->image});
    for (size_t i = 0; i < count; i++)
        if (!point_at(elf_getdata(elf_getscn(facade->elf, i + 1), NULL), contents[i]))
            return;
    facade->dwarf = dwarf_begin_elf(facade->elf, DWARF_C_READ, NULL);
    if (facade->dwarf)
        dwarf_handle_adopt(facade->dwarf);
}

Dwarf_CFI *facade_open_eh_frame(struct facade *facade, const struct elf_file *file)
{
    static const char *const names[] = {".eh_frame_hdr", ".eh_frame"};
    const struct elf_section *sections[] = {elf_file_section(file, names[0]),
                                            elf_file_section(file, names[1])};
    if (!sections[0] || !sections[1] || sections[0] < sections[1]) {
        facade->elf = elf_handle_open(file->image);
        return dwarf_getcfi_elf(facade->elf);
    }
    write_headers(&facade->image, file->machine, names, COUNT_OF(names));
    for (size_t i = 0; i < COUNT_OF(names); i++)
        facade->image.sections[i + 1].sh_addr = sections[i]->address;
    facade->elf = elf_handle_open((struct bytes){(uint8_t *)&facade->image, sizeof facade->image});
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!point_at(elf_rawdata(elf_getscn(facade->elf, i + 1), NULL), sections[i]->stored))
            return NULL;
    return dwarf_getcfi_elf(facade->elf);
}

void facade_close(struct facade *facade)
{
    dwarf_end(facade->dwarf);
    elf_end(facade->elf);
}
