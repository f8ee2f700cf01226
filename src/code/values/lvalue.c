#include "code/values/lvalue.h"

#include <inttypes.h>

#include "symbols/elf/dynamic.h"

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
    if (address)
        return storage_in_memory(place, address);
    return is_elsewhere ? storage_missing(place, "defined in another object")
                        : storage_of_variable(place, die);
}

struct lvalue lvalue_of_variable(const struct code_place *place, struct variable *variable)
{
    struct lvalue lvalue = {.type = type_of(&variable->die)};
    lvalue.storage = variable->missing     ? storage_missing(place, variable->missing)
                     : variable->is_global ? global_storage(place, variable)
                                           : storage_of_variable(place, &variable->die);
    return lvalue;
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
    const char *missing = NULL;
    const struct term *address = storage_read(place, &pointer.storage, 8, &missing);
    target.storage = address ? storage_in_memory(place, address) : storage_missing(place, missing);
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
        member->bit_offset, member->bit_size};
}

struct error *lvalue_element(const struct code_place *place, int64_t index, struct lvalue *lvalue)
{
    *lvalue = lvalue_through_reference(place, *lvalue);
    const char *name = type_name(lvalue->type);
    int tag = type_tag(lvalue->type);
    uint64_t size, length = type_length(lvalue->type);
    if (tag != DW_TAG_pointer_type && tag != DW_TAG_array_type)
        return error_new("%s is no array or pointer, so it has no elements", name);
    if (!type_size(type_element(lvalue->type), &size) && index)
        return error_new("the size of the elements of %s is not known", name);
    /* An array of one element at the end of a structure usually stands for a longer one. */
    if (length > 1 && (uint64_t)index >= length)
        return error_new("index %" PRId64 " is outside %s", index, name);
    if (tag == DW_TAG_pointer_type)
        *lvalue = lvalue_dereference(place, *lvalue);
    else
        lvalue->type = type_element(lvalue->type);
    lvalue->storage.offset = (uint64_t)lvalue->storage.offset + (uint64_t)index * size;
    return NULL;
}
