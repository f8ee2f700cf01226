#include "code/scopes/unit.h"

#include "base/sort.h"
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

/* Needs no libdw, so it can run on any thread. */
static void load_rows(struct code_unit *unit)
{
    AUTO_FREE struct index_map files = {0};
    AUTO_FREE debug_row_vec lines = {0};
    debug_info_rows(&unit->dies, &lines);
    vec_reserve(&unit->rows, lines.count);
    vec_each (line, &lines) {
        struct line_row row = {.address = line->address,
                               .line = line->line,
                               .column = line->column,
                               .ends_prologue = line->ends_prologue,
                               .has_code = true};
        bool is_same_file = unit->rows.count && line[-1].file == line->file;
        row.file = is_same_file
                       ? vec_last(&unit->rows).file
                       : debug_info_row_file(unit->tables->reader->info, &unit->dies, line->file);
        if (!is_same_file && set_add(&files, line->file))
            vec_push(&unit->files, row.file);
        row.is_statement = line->is_statement && row.line && row.file;
        if (unit->rows.count && vec_last(&unit->rows).address == row.address) {
            row.view = vec_last(&unit->rows).view + 1;
            vec_last(&unit->rows).has_code = false;
            unit->marks_statements |= unit->is_gcc && !row.is_statement;
        }
        vec_push(&unit->rows, row);
    }
}

static void add_function(struct code_unit *unit, Dwarf_Die *die)
{
    if (dwarf_hasattr(die, DW_AT_declaration))
        return;
    AUTO_FREE elf_range_vec ranges = {0};
    die_ranges(die, &ranges);
    vec_each (range, &ranges) /* the linker leaves discarded code at address 0 */
        if (range->start.v || unit->tables->reader->object->kind == OBJECT_MODULE)
            range_index_add(&unit->ranges, range->start.v, range->end.v, ~unit->functions.count);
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

static struct code_unit *add_unit(struct code_tables *tables, const struct debug_unit *dies,
                                  unit_vec *pending)
{
    void **known = pointer_map_insert(&tables->units, dies->root.addr, NULL);
    if (!*known) {
        struct code_unit *unit = *known = arena_alloc(&tables->arena, sizeof *unit);
        unit->tables = tables;
        unit->dies = *dies;
        unit->is_gcc = text_starts_with(unit_string(unit, DW_AT_producer) ?: "", "GNU ");
        vec_push(pending, unit);
    }
    return *known;
}

/* The first share is all of the work that needs libdw; each of the others is one unit's rows. */
static void load_share(size_t number, void *context)
{
    const unit_vec *pending = context;
    if (number)
        load_rows(pending->items[number - 1]);
    else
        vec_each (unit, pending)
            index_functions(*unit);
}

static void finish_loading(unit_vec *pending)
{
    enum { UNITS_PER_THREAD = 4 };
    thread_share("hotline-rows", pending->count / UNITS_PER_THREAD, pending->count + 1, load_share,
                 pending);
    vec_each (unit, pending)
        (*unit)->tables->weight += (*unit)->rows.count;
    vec_free(pending);
}

struct code_unit *reader_unit(struct code_reader *reader, const struct debug_unit *dies)
{
    unit_vec pending = {0};
    struct code_unit *unit = add_unit(reader->tables, dies, &pending);
    finish_loading(&pending);
    return unit;
}

static int compare_entries(const void *a, const void *b)
{
    return COMPARE(((const struct function_instance *)a)->entry.v,
                   ((const struct function_instance *)b)->entry.v);
}

void reader_instances(struct code_reader *reader, const struct function *function,
                      function_instance_vec *out)
{
    unit_vec pending = {0};
    debug_info_instances(reader->info, function, out);
    if (reader->copies_max && out->count > reader->copies_max) {
        vec_sort_by(instance, out, instance->entry.v, compare_entries);
        out->count = reader->copies_max;
        reader->has_left_out_copies = true;
    }
    vec_each (instance, out)
        add_unit(reader->tables, &instance->unit, &pending);
    finish_loading(&pending);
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
