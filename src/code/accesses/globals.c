#include "code/accesses/globals.h"

#include "base/intern.h"
#include "base/text.h"
#include "code/accesses/locations.h"
#include "code/values/storage.h"
#include "symbols/elf/thread_locals.h"

/* Link-time optimisation adds a suffix to the symbol of a static variable. */
static uint64_t name_key(const char *name)
{
    return hash_bytes(name, strcspn(name, ".@"));
}

static void add_variable(struct globals *globals, Dwarf_Die *die, bool is_local)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *ops;
    size_t count = 0;
    uint64_t address;
    uint32_t index = globals->dies.count;
    const char *name = dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute))
                           ?: dwarf_diename(die);
    if (!name || (is_local && !variable_is_static(die)))
        return;
    vec_push(&globals->dies, *die);
    if (dwarf_attr(die, DW_AT_location, &attribute) && dwarf_getlocation(&attribute, &ops, &count))
        return;
    if (count == 1 && location_static_address(&attribute, ops, &address))
        *index_map_insert(&globals->by_address, address, NULL) = index;
    if (count == 2 && (ops->atom == DW_OP_const8u || ops->atom == DW_OP_const4u) &&
        (ops[1].atom == DW_OP_form_tls_address || ops[1].atom == DW_OP_GNU_push_tls_address))
        vec_push(&globals->thread_locals, (struct thread_variable){(uint32_t)ops->number, index});
    *index_map_insert(die_flag(die, DW_AT_external) ? &globals->by_name : &globals->statics,
                      name_key(name), NULL) = index;
}

static void add_children(struct globals *globals, Dwarf_Die *parent, bool is_local, unsigned depth)
{
    if (depth == MAX_DIE_DEPTH || !set_add(&globals->units, (uintptr_t)parent->addr))
        return;
    die_each_child (child, parent) {
        Dwarf_Die imported;
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_variable)
            add_variable(globals, &child, is_local);
        else if (tag == DW_TAG_namespace || tag == DW_TAG_module)
            add_children(globals, &child, false, depth + 1);
        else if (tag == DW_TAG_imported_unit && die_reference(&child, DW_AT_import, &imported))
            add_children(globals, &imported, false, depth + 1);
    }
}

static void add_around(struct globals *globals, Dwarf_Die *scope)
{
    Dwarf_Die root;
    add_children(globals, scope, true, 0);
    if (dwarf_diecu(scope, &root, NULL, NULL))
        add_children(globals, &root, false, 0);
}

/* After link-time optimisation, inlined code comes from other units. */
void globals_read_around(struct globals *globals, struct code_scope *scope)
{
    Dwarf_Die origin;
    for (; scope && !index_map_find(&globals->units, (uintptr_t)scope->die.addr);
         scope = scope->parent) {
        add_around(globals, &scope->die);
        if (die_reference(&scope->die, DW_AT_abstract_origin, &origin))
            add_around(globals, &origin);
    }
}

static void describe(struct globals *globals, const uint32_t *index, struct global *out)
{
    if (!index)
        return;
    Dwarf_Die *die = &globals->dies.items[*index];
    out->name = die_language(die) == DIE_CPP
                    ? debug_info_qualified_name(globals->shapes->reader->info, die)
                    : dwarf_diename(die);
    out->shape = shape_of(globals->shapes, type_of(die));
}

static bool is_slot(const struct symbol *symbol)
{
    return text_ends_with(symbol->name, "@got");
}

bool global_at(struct globals *globals, uint64_t address, struct global *out)
{
    struct symbol symbol;
    if (!object_symbol_at(globals->shapes->reader->object, (elf_addr){address}, &symbol) ||
        symbol.is_code || is_slot(&symbol))
        return false;
    *out = (struct global){symbol.name, .offset = (int64_t)(address - symbol.range.start.v),
                           .size = symbol.range.end.v - symbol.range.start.v};
    const uint32_t *index = index_map_find(&globals->by_address, symbol.range.start.v);
    bool was_static = strstr(symbol.linkage_name, ".lto_priv");
    if (!index && (symbol.is_global || was_static || !strchr(symbol.linkage_name, '.')))
        index = index_map_find(was_static ? &globals->statics : &globals->by_name,
                               name_key(symbol.linkage_name));
    describe(globals, index, out);
    if (out->shape && out->shape->size &&
        (was_static ? (uint64_t)out->shape->size != out->size
                    : (uint64_t)out->shape->size > out->size))
        out->shape = NULL;
    return true;
}

bool global_of_thread(struct globals *globals, int64_t offset, struct global *out)
{
    struct thread_block block = object_thread_block(globals->shapes->reader->object);
    const struct thread_variable *nearest = NULL;
    offset -= (int64_t)block.offset;
    vec_each (each, &globals->thread_locals)
        if (each->offset <= offset && (!nearest || each->offset > nearest->offset))
            nearest = each;
    if (!nearest || block.kind != BLOCK_FIXED)
        return false;
    *out = (struct global){.offset = offset - nearest->offset};
    describe(globals, &nearest->die, out);
    return true;
}

bool global_of_slot(struct globals *globals, uint64_t address, struct global *out)
{
    struct symbol symbol;
    if (!object_symbol_at(globals->shapes->reader->object, (elf_addr){address}, &symbol) ||
        !is_slot(&symbol))
        return false;
    *out = (struct global){0};
    describe(globals, index_map_find(&globals->by_name, name_key(symbol.linkage_name)), out);
    return true;
}

void globals_free(struct globals *globals)
{
    vec_free(&globals->dies);
    vec_free(&globals->thread_locals);
    index_map_free(&globals->units);
    index_map_free(&globals->by_address);
    index_map_free(&globals->by_name);
    index_map_free(&globals->statics);
}
