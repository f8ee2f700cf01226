#include "code/values/lvalue.h"

#include <inttypes.h>

#include "base/bits.h"
#include "code/values/frame.h"
#include "symbols/elf/dynamic.h"
#include "symbols/elf/thread_locals.h"

const char damaged_object[] = "damaged, or not yet initialized";

static const struct term *slot_address(const struct code_place *place, const char *name)
{
    uint64_t slot;
    if (object_is_kernel(place->reader->object) ||
        !dynamic_find_slot(place->reader->object, name, &slot))
        return NULL;
    return term_load(&place->reader->arena, term_leaf(&place->reader->arena, TERM_IMAGE, slot), 8,
                     false);
}

const struct term *symbol_address(const struct code_place *place, const char *name)
{
    const struct term *address = slot_address(place, name);
    AUTO_FREE symbol_vec symbols = {0};
    if (!address)
        object_find_symbols(place->reader->object, name, &symbols);
    vec_each (symbol, &symbols)
        if (symbol->is_global || symbols.count == 1)
            address = term_leaf(&place->reader->arena, TERM_IMAGE, symbol->range.start.v);
    return address;
}

static struct storage global_storage(const struct code_place *place, struct variable *variable)
{
    Dwarf_Attribute attribute;
    Dwarf_Die *die = &variable->die;
    const char *name = dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute))
                           ?: dwarf_diename(die);
    bool is_elsewhere =
        dwarf_hasattr(die, DW_AT_declaration) && !dwarf_hasattr(die, DW_AT_const_value);
    const struct term *address = is_elsewhere                    ? symbol_address(place, name)
                                 : die_flag(die, DW_AT_external) ? slot_address(place, name)
                                                                 : NULL;
    uint64_t offset;
    if (!address && is_elsewhere && object_thread_local(place->reader->object, name, &offset))
        address =
            thread_local_address(place, term_leaf(&place->reader->arena, TERM_CONSTANT, offset));
    if (address)
        return storage_in_memory(place, address);
    return is_elsewhere ? storage_missing(place, "defined in another object")
                        : storage_of_variable(place, die);
}

struct lvalue lvalue_of_variable(const struct code_place *place, struct variable *variable)
{
    struct lvalue lvalue = {.type = type_of(&variable->die)};
    lvalue.storage = variable->is_declared_here
                         ? storage_of_first_value(place, &variable->die, variable->missing)
                     : variable->missing   ? storage_missing(place, variable->missing)
                     : variable->is_global ? global_storage(place, variable)
                                           : storage_of_variable(place, &variable->die);
    return variable->is_escaped ? lvalue_dereference(place, lvalue) : lvalue;
}

const struct term *lvalue_number(const struct code_place *place, struct lvalue lvalue)
{
    struct arena *arena = &place->reader->arena;
    struct value_type type = {0};
    const char *missing = type_describe(NULL, lvalue.type, &type);
    if (missing || type.size > 8)
        return term_missing(arena, missing ?: "wider than 64 bits");
    unsigned size = type.size;
    while (8 * size < (unsigned)lvalue.bit_offset + lvalue.bit_size && size < 8)
        size *= 2; /* a packed bit field can straddle two words */
    const struct term *bits = term_with(
        arena, TERM_SHIFT_RIGHT, storage_read(place, &lvalue.storage, size), lvalue.bit_offset);
    return term_with(arena, type.is_signed ? TERM_SIGN_EXTEND : TERM_ZERO_EXTEND, bits,
                     lvalue.bit_size ?: 8U * size);
}

struct lvalue lvalue_dereference(const struct code_place *place, struct lvalue pointer)
{
    struct lvalue target = {.type = type_element(pointer.type)};
    uint64_t offset;
    struct piece piece = storage_start(&pointer.storage, &offset);
    if (piece.kind == PIECE_POINTER && !offset) {
        target.storage = storage_of_variable(place, &piece.target);
        target.storage.offset = piece.target_offset;
        return target;
    }
    target.storage = storage_in_memory(place, storage_read(place, &pointer.storage, 8));
    return target;
}

struct lvalue lvalue_through_reference(const struct code_place *place, struct lvalue lvalue)
{
    return type_is_reference(lvalue.type) ? lvalue_dereference(place, lvalue) : lvalue;
}

bool lvalue_record(const struct code_place *place, struct lvalue *lvalue)
{
    *lvalue = lvalue_through_reference(place, *lvalue);
    if (type_tag(lvalue->type) == DW_TAG_pointer_type && type_is_record(type_element(lvalue->type)))
        *lvalue = lvalue_dereference(place, *lvalue);
    return type_is_record(lvalue->type);
}

struct lvalue lvalue_member(const struct code_place *place, struct lvalue record,
                            const struct member *member)
{
    record.storage.offset = (uint64_t)record.storage.offset + member->offset;
    return (struct lvalue){
        member->type, member->missing ? storage_missing(place, member->missing) : record.storage,
        member->bit_offset, member->bit_size, NULL};
}

const struct term *lvalue_variant(const struct code_place *place, struct lvalue lvalue,
                                  const struct member *tag, const variant_vec *variants)
{
    struct arena *arena = &place->reader->arena;
    const struct term *index = term_missing(arena, damaged_object);
    uint64_t size;
    vec_each (variant, variants)
        if (variant->is_default || !tag->type.die.addr)
            index = term_leaf(arena, TERM_CONSTANT, variant - variants->items);
    if (!type_size(tag->type, &size))
        return index;
    size = MIN(size, 8U);
    struct lvalue held = lvalue_member(place, lvalue, tag);
    const struct term *bits =
        term_with(arena, TERM_ZERO_EXTEND, storage_read(place, &held.storage, size), 8 * size);
    vec_each (variant, variants)
        if (!variant->is_default)
            index = term_choice(
                arena,
                term_with(arena, TERM_EQUAL, bits, bits_extend(variant->tag, 8 * size, false)),
                term_leaf(arena, TERM_CONSTANT, variant - variants->items), index);
    return index;
}
