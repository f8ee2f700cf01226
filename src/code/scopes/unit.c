#include "code/scopes/unit.h"

#include <stdatomic.h>

#include "base/text.h"
#include "base/thread.h"
#include "code/scopes/host.h"

static void unit_free(struct code_unit *unit)
{
    vec_each (function, &unit->functions)
        host_free(function->host);
    vec_free(&unit->functions);
    vec_free(&unit->ranges);
    vec_free(&unit->files);
    vec_free(&unit->rows);
}

void code_tables_clear(struct code_tables *tables)
{
    map_each (slot, &tables->units)
        unit_free(slot->value);
    pointer_map_free(&tables->units);
    arena_free(&tables->arena);
    *tables = (struct code_tables){0};
}

static const char *unit_string(struct code_unit *unit, unsigned name)
{
    Dwarf_Attribute attribute;
    const char *text = dwarf_formstring(dwarf_attr(&unit->dies.lines, name, &attribute));
    return text ? text : dwarf_formstring(dwarf_attr(&unit->dies.root, name, &attribute));
}

static const char *row_file(struct code_unit *unit, uint32_t number, struct index_map *known)
{
    bool is_new;
    uint32_t *index = index_map_insert(known, number, &is_new);
    if (is_new) {
        *index = unit->files.count;
        vec_push(&unit->files,
                 debug_info_row_file(unit->tables->reader->info, &unit->dies, number));
    }
    return unit->files.items[*index];
}

/* Needs no libdw, so it can run on any thread. */
static void load_rows(struct code_unit *unit)
{
    struct index_map files = {0};
    debug_row_vec lines = {0};
    debug_info_rows(&unit->dies, &lines);
    vec_reserve(&unit->rows, lines.count);
    vec_each (line, &lines) {
        struct line_row row = {.address = line->address,
                               .line = line->line,
                               .column = line->column,
                               .ends_prologue = line->ends_prologue,
                               .has_code = true};
        row.file = unit->rows.count && line[-1].file == line->file
                       ? vec_last(&unit->rows).file
                       : row_file(unit, line->file, &files);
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

static void add_function(struct code_unit *unit, Dwarf_Die *die)
{
    if (dwarf_hasattr(die, DW_AT_declaration))
        return;
    elf_range_vec ranges = {0};
    die_ranges(die, &ranges);
    vec_each (range, &ranges) /* the linker leaves discarded code at address 0 */
        if (range->start.v || unit->tables->reader->object->kind == OBJECT_MODULE)
            range_index_add(&unit->ranges, range->start.v, range->end.v, ~unit->functions.count);
    vec_free(&ranges);
    vec_push(&unit->functions,
             (struct unit_function){*die, die_number(die, DW_AT_decl_line, 0), NULL});
}

/* Adds either the functions at the top and in namespaces, or all of the others. */
static void add_functions(struct code_unit *unit, Dwarf_Die *parent, bool is_nested, unsigned depth)
{
    die_each_child (child, parent) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_subprogram && is_nested == unit->has_nested_functions)
            add_function(unit, &child);
        bool is_namespace = tag == DW_TAG_namespace || tag == DW_TAG_module;
        if (depth < MAX_DIE_DEPTH && (is_namespace || unit->has_nested_functions))
            add_functions(unit, &child, is_nested || !is_namespace, depth + 1);
    }
}

static void index_functions(struct code_unit *unit)
{
    add_functions(unit, &unit->dies.root, false, 0);
    range_index_finish(&unit->ranges);
}

struct unit_loading {
    struct code_tables *tables;
    VEC(struct code_unit *) units;
    atomic_size_t next;
};

static struct code_unit *add_unit(struct unit_loading *loading, const struct debug_unit *dies)
{
    struct code_tables *tables = loading->tables;
    void **known = pointer_map_insert(&tables->units, dies->root.addr, NULL);
    if (!*known) {
        struct code_unit *unit = *known = arena_alloc(&tables->arena, sizeof *unit);
        unit->tables = tables;
        unit->dies = *dies;
        unit->is_gcc = text_starts_with(unit_string(unit, DW_AT_producer) ?: "", "GNU ");
        vec_push(&loading->units, unit);
    }
    return *known;
}

static void *load_pending_rows(void *argument)
{
    struct unit_loading *loading = argument;
    for (size_t i; (i = loading->next++) < loading->units.count;)
        load_rows(loading->units.items[i]);
    return NULL;
}

static void finish_loading(struct unit_loading *loading)
{
    enum { UNITS_PER_THREAD = 4, MAX_HELPERS = 7 };
    pthread_t helpers[MAX_HELPERS];
    size_t count = MIN(loading->units.count / UNITS_PER_THREAD, (size_t)MAX_HELPERS);
    count = count ? MIN(count, thread_count_available() - 1) : 0;
    for (size_t i = 0; i < count; i++)
        helpers[i] = thread_start("hotline-rows", load_pending_rows, loading);
    vec_each (unit, &loading->units)
        index_functions(*unit);
    load_pending_rows(loading);
    for (size_t i = 0; i < count; i++)
        pthread_join(helpers[i], NULL);
    vec_each (unit, &loading->units)
        loading->tables->weight += (*unit)->rows.count;
    vec_free(&loading->units);
}

struct code_unit *reader_unit(struct code_reader *reader, const struct debug_unit *dies)
{
    struct unit_loading loading = {.tables = reader->tables};
    struct code_unit *unit = add_unit(&loading, dies);
    finish_loading(&loading);
    return unit;
}

void reader_instances(struct code_reader *reader, const struct function *function,
                      function_instance_vec *out)
{
    struct unit_loading loading = {.tables = reader->tables};
    debug_info_instances(reader->info, function, out);
    vec_each (instance, out)
        add_unit(&loading, &instance->unit);
    finish_loading(&loading);
}

struct host_function *unit_host_at(struct code_unit *unit, uint64_t address)
{
    const struct indexed_range *range = range_index_find(&unit->ranges, address);
    if (!range && !unit->has_nested_functions) {
        unit->has_nested_functions = true;
        index_functions(unit);
        range = range_index_find(&unit->ranges, address);
    }
    if (!range)
        return NULL;
    struct unit_function *function = &unit->functions.items[~range->value];
    if (!function->host)
        function->host = host_new(unit, &function->die);
    return function->host;
}

struct host_function *reader_host_at(struct code_reader *reader, uint64_t address)
{
    struct debug_unit dies;
    if (!reader->info || !debug_info_unit_at(reader->info, (elf_addr){address}, &dies))
        return NULL;
    return unit_host_at(reader_unit(reader, &dies), address);
}

size_t unit_first_row(const struct code_unit *unit, uint64_t address)
{
    return vec_bisect(row, &unit->rows, row->address < address);
}

const struct line_row *unit_row_at(const struct code_unit *unit, uint64_t address)
{
    size_t after = unit_first_row(unit, address + 1);
    return after ? &unit->rows.items[after - 1] : NULL;
}
