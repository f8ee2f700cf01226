#include "code/scopes/unit.h"

#include <stdatomic.h>

#include "base/intern.h"
#include "base/text.h"
#include "base/thread.h"
#include "code/scopes/host.h"
#include "symbols/dwarf/source_file.h"
#include "symbols/elf/handles.h"

bool die_flag(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    bool flag = false;
    return !dwarf_formflag(dwarf_attr_integrate(die, name, &attribute), &flag) && flag;
}

uint64_t die_number(Dwarf_Die *die, unsigned name, uint64_t otherwise)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number) ? otherwise
                                                                                 : number;
}

bool die_reference(Dwarf_Die *die, unsigned name, Dwarf_Die *out)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), out);
}

void die_ranges(Dwarf_Die *die, elf_range_vec *out)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        if (start <= end)
            vec_push(out, (struct elf_range){{start}, {end}});
}

static void unit_free(struct unit *unit)
{
    vec_each (function, &unit->functions)
        host_free(function->host);
    vec_free(&unit->functions);
    vec_free(&unit->ranges);
    vec_free(&unit->files);
    vec_free(&unit->rows);
}

static void tables_clear(struct tables *tables)
{
    map_each (slot, &tables->units)
        unit_free(slot->value);
    pointer_map_free(&tables->units);
    arena_free(&tables->arena);
    *tables = (struct tables){0};
}

static void tables_free(void *tables)
{
    tables_clear(tables);
    free(tables);
}

static void *load_symbols(void *object)
{
    symbol_vec symbols = {0};
    object_find_symbols(object, "main", &symbols);
    vec_free(&symbols);
    return NULL;
}

static void take_tables(struct finder *finder)
{
    void **kept = debug_info_kept(finder->info, tables_free);
    if (!*kept) {
        *kept = xcalloc(1, sizeof *finder->tables);
        /* Every search needs the symbols in the end, and most begin with the debug data. */
        finder->has_loader = true;
        finder->loader = thread_start("hotline-symbols", load_symbols, finder->object);
    }
    finder->tables = *kept;
}

struct error *finder_open(struct finder *finder, struct object *object)
{
    struct bytes image = object_image(object);
    enum arch arch = !image.size && object_is_kernel(object) ? ARCH_HOST : object_arch(object);
    *finder = (struct finder){.object = object, .arch = register_set_of(arch)};
    if (!object_is_kernel(object) && (object->kind != OBJECT_FILE || !image.size))
        return error_new("%s has no ELF file here, so it cannot be probed", object->name);
    if (!finder->arch)
        return error_new("%s is neither x86-64 nor aarch64 code, so it cannot be probed",
                         object->name);
    finder->elf = elf_handle_open(image);
    finder->no_info = debug_info_lock(object, &finder->info);
    if (finder->no_info)
        finder->info = NULL;
    else
        take_tables(finder);
    return NULL;
}

void finder_close(struct finder *finder)
{
    enum { MAX_KEPT_WEIGHT = 4 << 20 };
    if (finder->has_loader)
        pthread_join(finder->loader, NULL);
    if (finder->tables && finder->tables->weight > MAX_KEPT_WEIGHT)
        tables_clear(finder->tables);
    pointer_map_free(&finder->neighbours);
    pointer_map_free(&finder->location_lists);
    if (finder->eh_frame)
        dwarf_cfi_end(finder->eh_frame);
    elf_end(finder->elf);
    if (finder->info)
        debug_info_unlock(finder->info);
    source_file_free(finder->source);
    buf_free(&finder->running_symbols);
    error_free(finder->no_info);
    vec_free(&finder->warnings);
    arena_free(&finder->arena);
}

void finder_warn(struct finder *finder, const char *format, ...)
{
    struct buf text = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);
    const char *warning = intern(buf_text(&text));
    buf_free(&text);
    vec_each (known, &finder->warnings)
        if (*known == warning)
            return;
    vec_push(&finder->warnings, warning);
}

struct error *finder_need_info(const struct finder *finder, const char *what)
{
    return finder->info ? NULL
                        : error_new("%s needs debug data: %s", what, finder->no_info->message);
}

const struct source_file *finder_source(struct finder *finder, const char *file,
                                        const struct source_options *options)
{
    if (!finder->source || finder->source->name != file) {
        source_file_free(finder->source);
        finder->source =
            source_file_load(finder->object, file, options ?: &(struct source_options){0});
    }
    return finder->source;
}

bool same_file(const char *a, const char *b)
{
    if (a == b || !a || !b)
        return a == b;
    return (*b != '/' && path_has_tail(a, b)) || (*a != '/' && path_has_tail(b, a));
}

static const char *unit_string(struct unit *unit, unsigned name)
{
    Dwarf_Attribute attribute;
    const char *text = dwarf_formstring(dwarf_attr(&unit->dies.lines, name, &attribute));
    return text ? text : dwarf_formstring(dwarf_attr(&unit->dies.root, name, &attribute));
}

static const char *row_file(struct finder *finder, struct unit *unit, uint32_t number,
                            struct index_map *known)
{
    bool is_new;
    uint32_t *index = index_map_insert(known, number, &is_new);
    if (is_new) {
        *index = unit->files.count;
        vec_push(&unit->files, debug_info_row_file(finder->info, &unit->dies, number));
    }
    return unit->files.items[*index];
}

/* Needs no libdw, so it can run on any thread. */
static void load_rows(struct finder *finder, struct unit *unit)
{
    struct index_map files = {0};
    debug_row_vec lines = {0};
    debug_info_rows(&unit->dies, &lines);
    vec_reserve(&unit->rows, lines.count);
    vec_each (line, &lines) {
        struct row row = {.address = line->address,
                          .line = line->line,
                          .column = line->column,
                          .ends_prologue = line->ends_prologue,
                          .has_code = true};
        row.file = unit->rows.count && line[-1].file == line->file
                       ? vec_last(&unit->rows).file
                       : row_file(finder, unit, line->file, &files);
        row.is_statement = line->is_statement && row.line && row.file;
        if (unit->rows.count && vec_last(&unit->rows).address == row.address) {
            row.view = vec_last(&unit->rows).view + 1;
            vec_last(&unit->rows).has_code = false;
            unit->marks_statements |= unit->is_gcc && !row.is_statement;
        }
        vec_push(&unit->rows, row);
    }
    vec_free(&lines);
    index_map_free(&files);
}

static void add_function(struct finder *finder, struct unit *unit, Dwarf_Die *die)
{
    if (dwarf_hasattr(die, DW_AT_declaration))
        return;
    elf_range_vec ranges = {0};
    die_ranges(die, &ranges);
    vec_each (range, &ranges) /* the linker leaves discarded code at address 0 */
        if (range->start.v || finder->object->kind == OBJECT_MODULE)
            vec_push(&unit->ranges, (struct unit_range){*range, unit->functions.count});
    vec_free(&ranges);
    vec_push(&unit->functions,
             (struct unit_function){*die, die_number(die, DW_AT_decl_line, 0), NULL});
}

/* Adds either the functions at the top and in namespaces, or all of the others. */
static void add_functions(struct finder *finder, struct unit *unit, Dwarf_Die *parent,
                          bool is_nested, unsigned depth)
{
    die_each_child(child, parent)
    {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_subprogram && is_nested == unit->has_nested_functions)
            add_function(finder, unit, &child);
        bool is_namespace = tag == DW_TAG_namespace || tag == DW_TAG_module;
        if (depth < MAX_DIE_DEPTH && (is_namespace || unit->has_nested_functions))
            add_functions(finder, unit, &child, is_nested || !is_namespace, depth + 1);
    }
}

static int compare_ranges(const void *a, const void *b)
{
    const struct unit_range *left = a, *right = b;
    return COMPARE(left->range.start.v, right->range.start.v)
               ?: COMPARE(left->range.end.v, right->range.end.v)
               ?: COMPARE(right->function, left->function);
}

static void index_functions(struct finder *finder, struct unit *unit)
{
    add_functions(finder, unit, &unit->dies.root, false, 0);
    vec_sort(&unit->ranges, compare_ranges);
}

struct loading {
    struct finder *finder;
    VEC(struct unit *) units;
    atomic_size_t next;
};

static struct unit *add_unit(struct loading *loading, const struct debug_unit *dies)
{
    struct tables *tables = loading->finder->tables;
    void **known = pointer_map_insert(&tables->units, dies->root.addr, NULL);
    if (!*known) {
        struct unit *unit = *known = arena_alloc(&tables->arena, sizeof *unit);
        unit->dies = *dies;
        unit->is_gcc = text_starts_with(unit_string(unit, DW_AT_producer) ?: "", "GNU ");
        vec_push(&loading->units, unit);
    }
    return *known;
}

static void *load_pending_rows(void *argument)
{
    struct loading *loading = argument;
    for (size_t i; (i = loading->next++) < loading->units.count;)
        load_rows(loading->finder, loading->units.items[i]);
    return NULL;
}

static void finish_loading(struct loading *loading)
{
    enum { UNITS_PER_THREAD = 4, MAX_HELPERS = 7 };
    pthread_t helpers[MAX_HELPERS];
    size_t count = MIN(loading->units.count / UNITS_PER_THREAD, (size_t)MAX_HELPERS);
    count = count ? MIN(count, thread_count_available() - 1) : 0;
    for (size_t i = 0; i < count; i++)
        helpers[i] = thread_start("hotline-rows", load_pending_rows, loading);
    vec_each (unit, &loading->units)
        index_functions(loading->finder, *unit);
    load_pending_rows(loading);
    for (size_t i = 0; i < count; i++)
        pthread_join(helpers[i], NULL);
    vec_each (unit, &loading->units)
        loading->finder->tables->weight += (*unit)->rows.count;
    vec_free(&loading->units);
}

bool finder_next_unit(struct finder *finder, Dwarf_CU **unit, Dwarf_Die *root)
{
    if (!finder->info ||
        dwarf_get_units(debug_info_dwarf(finder->info), *unit, unit, NULL, NULL, root, NULL))
        return false;
    debug_info_follow_split(finder->info, root);
    return true;
}

struct unit *finder_unit(struct finder *finder, const struct debug_unit *dies)
{
    struct loading loading = {.finder = finder};
    struct unit *unit = add_unit(&loading, dies);
    finish_loading(&loading);
    return unit;
}

void finder_instances(struct finder *finder, const struct function *function,
                      function_instance_vec *out)
{
    struct loading loading = {.finder = finder};
    debug_info_instances(finder->info, function, out);
    vec_each (instance, out)
        add_unit(&loading, &instance->unit);
    finish_loading(&loading);
}

static const struct unit_range *range_at(const struct unit *unit, uint64_t address)
{
    size_t low = 0, high = unit->ranges.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (unit->ranges.items[middle].range.start.v <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && address < unit->ranges.items[low - 1].range.end.v ? &unit->ranges.items[low - 1]
                                                                    : NULL;
}

struct host *unit_host_at(struct finder *finder, struct unit *unit, uint64_t address)
{
    const struct unit_range *range = range_at(unit, address);
    if (!range && !unit->has_nested_functions) {
        unit->has_nested_functions = true;
        index_functions(finder, unit);
        range = range_at(unit, address);
    }
    if (!range)
        return NULL;
    struct unit_function *function = &unit->functions.items[range->function];
    if (!function->host)
        function->host = host_new(finder, unit, &function->die);
    return function->host;
}

struct host *finder_host_at(struct finder *finder, uint64_t address)
{
    struct debug_unit dies;
    if (!finder->info || !debug_info_unit_at(finder->info, (elf_addr){address}, &dies))
        return NULL;
    return unit_host_at(finder, finder_unit(finder, &dies), address);
}

size_t unit_first_row(const struct unit *unit, uint64_t address)
{
    size_t low = 0, high = unit->rows.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (unit->rows.items[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct row *unit_row_at(const struct unit *unit, uint64_t address)
{
    size_t after = unit_first_row(unit, address + 1);
    return after ? &unit->rows.items[after - 1] : NULL;
}

bool finder_frame_rule(struct finder *finder, uint64_t address, Dwarf_Frame **frame, Dwarf_Op **ops,
                       size_t *count)
{
    /* A module's .eh_frame would need relocating, unlike the .debug_frame that libdw was given. */
    if (!finder->eh_frame && finder->elf && finder->object->kind != OBJECT_MODULE)
        finder->eh_frame = dwarf_getcfi_elf(finder->elf);
    if (dwarf_cfi_addrframe(finder->eh_frame, address, frame) &&
        (!finder->info ||
         dwarf_cfi_addrframe(dwarf_getcfi(debug_info_dwarf(finder->info)), address, frame)))
        return false;
    if (!dwarf_frame_cfa(*frame, ops, count) && *count)
        return true;
    free(*frame);
    return false;
}
