#include "symbols/dwarf/index.h"

#include "base/thread.h"
#include "symbols/dwarf/names.h"
#include "symbols/dwarf/scopes.h"
#include "symbols/dwarf/split.h"

enum { BYTES_PER_THREAD = 1 << 20 };

struct sweep {
    struct dw_data *data;
    void (*run)(struct dw_unit *, size_t, void *);
    void *context;
};

static void sweep_unit(size_t number, void *context)
{
    const struct sweep *sweep = context;
    struct dw_unit *unit = &sweep->data->main.units.items[number];
    if (dw_unit_prepare(unit) && !unit->is_partial)
        sweep->run(unit, number, sweep->context);
}

void dw_each_unit(struct dw_data *data, void (*run)(struct dw_unit *, size_t number, void *),
                  void *context)
{
    thread_share("hotline-index", data->main.sections[SECTION_INFO].size / BYTES_PER_THREAD,
                 data->main.units.count, sweep_unit, &(struct sweep){data, run, context});
}

size_t dw_stem_length(const char *name)
{
    return *name ? 1 + strcspn(name + 1, "<") : 0;
}

uint32_t dw_stem_hash(const char *name)
{
    return hash_bytes(name, *name == '{' ? 1 : dw_stem_length(name));
}

struct unit_walk {
    uint32_t number;
    dw_function_index *found;
    struct index_map seen; /* by the address in memory of the origin */
    struct dw_value recent[251];
};

static uint32_t note_function(const struct dw_die *die, uint32_t parent, void *context)
{
    struct unit_walk *walk = context;
    if (!dw_has(die, SLOT_LOW_PC) && !dw_has(die, SLOT_RANGES) && !dw_has(die, SLOT_ENTRY_PC))
        return parent;
    /* Most are further copies of a few inlined functions, which need not be looked up again. */
    struct dw_value link = die->values[SLOT_ORIGIN];
    struct dw_value *recent = &walk->recent[link.number % COUNT_OF(walk->recent)];
    if (dw_has(die, SLOT_ORIGIN)) {
        if (recent->number == link.number && recent->form == link.form)
            return parent;
        *recent = link;
    }
    struct dw_ref origin = dw_origin_of(die);
    if (!origin.unit ||
        !set_add(&walk->seen,
                 (uintptr_t)origin.unit->file->sections[SECTION_INFO].data + origin.offset))
        return parent;
    struct dw_identity identity = dw_identify(origin);
    const char *name = identity.name ?: identity.linkage_name;
    if (name)
        vec_push(walk->found,
                 (struct dw_indexed_function){name, origin, walk->number, dw_stem_hash(name)});
    return parent;
}

static void index_unit(struct dw_unit *unit, size_t number, void *by_unit)
{
    struct unit_walk walk = {.number = number, .found = (dw_function_index *)by_unit + number};
    if (unit->language != DW_LANG_Mips_Assembler)
        dw_walk(dw_unit_contents(unit), ROLE_CODE, note_function, &walk);
    index_map_free(&walk.seen);
}

static void *make_index(void *argument)
{
    struct dw_data *data = argument;
    dw_function_index *by_unit = xcalloc(data->main.units.count + 1, sizeof *by_unit);
    dw_function_index *index = xcalloc(1, sizeof *index);
    dw_each_unit(data, index_unit, by_unit);
    for (size_t i = 0; i < data->main.units.count; i++) {
        vec_each (entry, &by_unit[i])
            vec_push(index, *entry);
        vec_free(&by_unit[i]);
    }
    free(by_unit);
    return index;
}

const dw_function_index *dw_index_of(struct dw_data *data)
{
    return lazy_get(&data->index, make_index, data);
}

void dw_index_free(struct dw_data *data)
{
    dw_function_index *index = data->index.value;
    if (index)
        vec_free(index);
    free(index);
}
