#include "symbols/cfi/roots.h"

#include "symbols/elf/symbols.h"
#include "symbols/elf/tables.h"
#include "symbols/object_data.h"

static const char *const root_names[] = {
    "main",
    "main.cold",
    "_start",
    "_dl_start",
    "__libc_start_main",
    "__libc_start_main_impl",
    "__libc_start_call_main",
    "libc_start_main_stage2",
    "start_thread",
    "runtime.goexit",
    "runtime.goexit.abi0",
    "runtime.mstart",
    "runtime.mstart.abi0",
};

/* What a symbol table has shown. */
struct root_survey {
    elf_range_vec *roots;
    bool is_glibc;
    elf_addr start_main, pthread_create;
};

static bool is_root_name(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(root_names); i++)
        if (name[0] == root_names[i][0] && !strcmp(name, root_names[i]))
            return true;
    return false;
}

bool frames_are_root(const struct frames *frames)
{
    return frames && is_root_name(frames_host(frames)->name);
}

static void survey_symbol(struct root_survey *survey, const char *name,
                          const struct elf_symbol *symbol)
{
    if (is_root_name(name))
        vec_push(survey->roots, {{symbol->address}, {symbol->address + symbol->size}});
    if (!strcmp(name, "gnu_get_libc_version"))
        survey->is_glibc = true;
    else if (!strcmp(name, "__libc_start_main"))
        survey->start_main.v = symbol->address;
    else if (!strcmp(name, "pthread_create"))
        survey->pthread_create.v = symbol->address;
}

/* Returns whether the file, which may be NULL, has such a table. */
static bool survey_table(struct root_survey *survey, const struct elf_file *file, uint32_t type)
{
    const struct elf_section *table = elf_file_section_of_type(file, type);
    struct elf_symbol symbol;
    for (size_t i = 0; elf_read_symbol(table, i, &symbol); i++)
        if (symbol.type == STT_FUNC && symbol.section)
            survey_symbol(survey, symbol.name, &symbol);
    return table != NULL;
}

void cfi_find_roots(struct object *object, elf_range_vec *out)
{
    const struct elf_file *file = object_file(object);
    struct root_survey survey = {.roots = out};
    survey_table(&survey, file, SHT_DYNSYM);
    if (survey_table(&survey, file, SHT_SYMTAB) ||
        survey_table(&survey, object_debug_file(object), SHT_SYMTAB) || !survey.is_glibc)
        return;
    /* A stripped glibc does not name the callers of main and of start routines, but each lies
     * just before the exported function that it serves. */
    AUTO_FREE range_index unwound = {0};
    elf_add_unwound_ranges(&unwound, file);
    range_index_finish(&unwound);
    for (size_t i = 1; i < unwound.count; i++) {
        elf_addr next = {unwound.items[i].start};
        if (next.v == survey.start_main.v || next.v == survey.pthread_create.v)
            vec_push(out, {{unwound.items[i - 1].start}, next});
    }
}
