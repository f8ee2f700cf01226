#include "probe/sites/regions.h"

static void add_unit(struct region *region, struct code_unit *unit)
{
    if (!vec_has(&region->units, unit))
        vec_push(&region->units, unit);
}

void regions_add_function(struct code_reader *reader, const struct function *function,
                          region_vec *out)
{
    if (!function->file)
        return;
    struct region region = {.file = function->file, .function = function};
    AUTO_FREE function_instance_vec instances = {0};
    reader_instances(reader, function, &instances);
    vec_each (instance, &instances)
        add_unit(&region, reader_unit(reader, &instance->unit));
    if (region.units.count)
        vec_push(out, region);
}

static struct region *file_region(region_vec *regions, const char *file)
{
    vec_each (region, regions)
        if (same_file(region->file, file) && !region->function)
            return region;
    return vec_push(regions, (struct region){.file = file});
}

void regions_add_files(struct code_reader *reader, const char *tail, region_vec *out)
{
    AUTO_FREE debug_unit_vec units = {0};
    tail = path_normal(tail);
    debug_info_units_with_file(reader->info, tail, &units);
    vec_each (dies, &units) {
        struct code_unit *unit = reader_unit(reader, dies);
        const char *previous = NULL;
        vec_each (row, &unit->rows) {
            if (row->file && row->file != previous &&
                (path_has_tail(row->file, tail) ||
                 (strchr(row->file, '/') && same_file(row->file, tail))))
                add_unit(file_region(out, row->file), unit);
            previous = row->file;
        }
    }
}

void regions_free(region_vec *regions)
{
    vec_each (region, regions)
        vec_free(&region->units);
    vec_free(regions);
}

bool same_source(const struct function *a, const struct function *b)
{
    return a && b && a->file == b->file && a->line == b->line;
}

/* Whether the instance is of `function`, or of a lambda that is written and inlined within it. */
static bool is_instance_of(struct code_scope *instance, const struct function *function)
{
    const struct function *own = scope_function(instance);
    if (own == function)
        return true;
    if (!own || !function_is_closure(own) || own->file != function->file ||
        own->line < function->line)
        return false;
    for (struct code_scope *outer = instance->parent; outer; outer = outer->parent)
        if (outer->is_function && scope_function(outer) == function)
            return true;
    return false;
}

bool region_has(const struct region *region, struct host_function *host, const struct line_row *row)
{
    if (!region->function)
        return true;
    const struct function *owner = row_function(host, row);
    if (!owner || (!same_source(owner, region->function) && !function_is_closure(owner)))
        return false;
    struct code_scope *instance = row_instance(host, row);
    bool is_lost = !same_source(scope_function(instance), owner);
    return is_lost ? owner == region->function : is_instance_of(instance, region->function);
}

static int compare_lines(const void *a, const void *b)
{
    return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

void region_lines(const struct region *region, u32_vec *out)
{
    AUTO_FREE struct index_map seen = {0};
    vec_each (line, out)
        index_map_insert(&seen, *line, NULL);
    uint32_t first = region->function ? region->function->line : 0;
    vec_each (unit, &region->units) {
        vec_each (row, &(*unit)->rows) {
            if (row->line < first || !same_file(row->file, region->file) ||
                index_map_find(&seen, row->line))
                continue;
            struct host_function *host = unit_host_at(*unit, row->address);
            if (host && row->is_statement && region_has(region, host, row)) {
                index_map_insert(&seen, row->line, NULL);
                vec_push(out, row->line);
            }
        }
    }
    vec_sort(out, compare_lines);
}
