#include "code/reader.h"

#include "base/thread.h"
#include "code/scopes/unit.h"
#include "code/values/entry_values.h"
#include "symbols/elf/handles.h"

static void *load_symbols(void *object)
{
    object_only_symbol(object, "main", &(struct symbol){0});
    return NULL;
}

static void tables_free(void *tables)
{
    code_tables_clear(tables);
    free(tables);
}

void reader_open(struct code_reader *reader, struct object *object)
{
    enum arch arch =
        !object_image(object).size && object_is_kernel(object) ? ARCH_HOST : object_arch(object);
    *reader =
        (struct code_reader){.object = object, .arch = arch, .registers = register_set_of(arch)};
    reader->no_info = reader->registers
                          ? debug_info_lock(object, &reader->info)
                          : error_new("%s is neither x86-64 nor aarch64 code", object->name);
    if (reader->no_info)
        return;
    void **kept = debug_info_kept(reader->info, tables_free);
    if (!*kept) {
        *kept = xcalloc(1, sizeof *reader->tables);
        /* Every search needs the symbols in the end, and most begin with the debug data. */
        reader->has_loader = true;
        reader->loader = thread_start("hotline-symbols", load_symbols, object);
    }
    reader->tables = *kept;
    reader->tables->reader = reader;
}

void reader_close(struct code_reader *reader)
{
    enum { MAX_KEPT_WEIGHT = 4 << 20 };
    if (reader->has_loader)
        pthread_join(reader->loader, NULL);
    if (reader->tables && reader->tables->weight > MAX_KEPT_WEIGHT)
        code_tables_clear(reader->tables);
    pointer_map_free(&reader->location_lists);
    pointer_map_free(&reader->definitions);
    pointer_map_free(&reader->layouts);
    pointer_map_free(&reader->declared);
    callers_free(reader->callers);
    if (reader->eh_frame)
        dwarf_cfi_end(reader->eh_frame);
    elf_end(reader->elf);
    if (reader->info)
        debug_info_unlock(reader->info);
    error_free(reader->no_info);
    arena_free(&reader->arena);
}

struct error *reader_need_info(const struct code_reader *reader, const char *what)
{
    return reader->info ? NULL
                        : error_new("%s needs debug data: %s", what, reader->no_info->message);
}

bool reader_next_unit(struct code_reader *reader, Dwarf_CU **unit, Dwarf_Die *root)
{
    if (!reader->info ||
        dwarf_get_units(debug_info_dwarf(reader->info), *unit, unit, NULL, NULL, root, NULL))
        return false;
    debug_info_follow_split(reader->info, root);
    return true;
}

bool reader_frame_rule(struct code_reader *reader, uint64_t address, Dwarf_Frame **frame,
                       Dwarf_Op **ops, size_t *count)
{
    /* A module's .eh_frame would need relocating, unlike the .debug_frame that libdw was given. */
    if (!reader->elf && reader->object->kind != OBJECT_MODULE &&
        (reader->elf = elf_handle_open(object_image(reader->object))))
        reader->eh_frame = dwarf_getcfi_elf(reader->elf);
    if (dwarf_cfi_addrframe(reader->eh_frame, address, frame) &&
        (!reader->info ||
         dwarf_cfi_addrframe(dwarf_getcfi(debug_info_dwarf(reader->info)), address, frame)))
        return false;
    if (!dwarf_frame_cfa(*frame, ops, count) && *count)
        return true;
    free(*frame);
    return false;
}

bool reader_frame_size(struct code_reader *reader, uint64_t address, uint64_t *out)
{
    Dwarf_Frame *frame;
    Dwarf_Op *rule;
    size_t count;
    if (!reader_frame_rule(reader, address, &frame, &rule, &count))
        return false;
    bool is_fixed =
        count == 1 && rule->atom == DW_OP_bregx && rule->number == reader->registers->stack_pointer;
    *out = is_fixed ? rule->number2 : FRAME_SIZE_VARIES;
    free(frame);
    return true;
}
