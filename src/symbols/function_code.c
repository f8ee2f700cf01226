/* From a function to all the code that it has become. */
#include "symbols/dwarf/index.h"
#include "symbols/function_table.h"
#include "symbols/jit/generated.h"
#include "symbols/jit/jit_dump.h"

function_copy_vec function_copies(const struct function *function)
{
    const struct function_record *record = (const struct function_record *)function;
    struct object *object = function->object;
    struct dw_data *data = record->is_described ? object_dwarf(object) : NULL;
    const dw_function_index *index = data ? dw_index_of(data) : &(dw_function_index){0};
    function_copy_vec copies = {0};
    vec_each (entry, index) {
        if (entry->stem != record->stem)
            continue;
        struct dw_unit *unit = &data->main.units.items[entry->unit];
        const struct dw_scopes *scopes = dw_scopes_of(unit);
        if (function_of_origin(object, entry->origin) != function)
            continue;
        vec_each (scope, &scopes->list)
            if (scope->origin.offset == entry->origin.offset &&
                scope->origin.unit == entry->origin.unit)
                vec_push(&copies, (struct function_copy){unit, scope});
    }
    return copies;
}

static void add_symbol_ranges(const struct function_record *record, elf_range_vec *ranges)
{
    struct symbol_table *table = object_symbols(record->public.object);
    const struct indexed_range *unwound = range_index_find(&table->unwound, record->address);
    vec_each (entry, &table->entries)
        if (entry->is_code && entry->end > entry->start &&
            symbol_table_primary(table, entry)->start == record->address)
            vec_push(ranges, (struct elf_range){{entry->start}, {entry->end}});
    if (!ranges->count && unwound)
        vec_push(ranges, (struct elf_range){{unwound->start}, {unwound->end}});
}

bool object_extent_at(struct object *object, elf_addr address, struct elf_range *out)
{
    const struct symbol_table *table = object_symbols(object);
    const struct indexed_range *range = range_index_find(&table->by_address, address.v)
                                            ?: range_index_find(&table->unwound, address.v);
    if (range)
        *out = (struct elf_range){{range->start}, {range->end}};
    return range != NULL;
}

static int by_start(const void *left, const void *right)
{
    const struct elf_range *a = left, *b = right;
    return COMPARE(a->start.v, b->start.v);
}

void ranges_merge(const elf_range_vec *ranges, elf_range_vec *out)
{
    vec_each (range, ranges)
        vec_push(out, *range);
    vec_sort(out, by_start);
    size_t kept = 0;
    vec_each (range, out) {
        if (kept && range->start.v <= out->items[kept - 1].end.v)
            out->items[kept - 1].end.v = MAX(out->items[kept - 1].end.v, range->end.v);
        else
            out->items[kept++] = *range;
    }
    out->count = kept;
}

void function_ranges(const struct function *function, elf_range_vec *out)
{
    const struct function_record *record = (const struct function_record *)function;
    AUTO_FREE elf_range_vec ranges = {0};
    struct jit_dump *dump = object_jit_dump(function->object);
    if (dump) {
        /* Versions that touch stay apart, since each has its own bytes. */
        jit_dump_ranges(dump, function->name, out);
        vec_sort(out, by_start);
        return;
    }
    if (record->has_address)
        add_symbol_ranges(record, &ranges);
    AUTO_FREE function_copy_vec copies = function_copies(function);
    vec_each (copy, &copies)
        for (uint32_t i = 0; i < copy->scope->range_count; i++)
            vec_push(&ranges, dw_scopes_of(copy->unit)->ranges.items[copy->scope->first_range + i]);
    ranges_merge(&ranges, out);
}
