#include "code/values/elements.h"

enum { DIMENSIONS_MAX = 32 };

/* An attribute that may be a constant, an expression or a variable; NULL if there is none. */
static const struct term *dynamic_number(const struct code_place *place, Dwarf_Die *die,
                                         unsigned name, const struct term *object)
{
    struct arena *arena = &place->reader->arena;
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    Dwarf_Op *ops;
    size_t count;
    struct variable holder = {0};
    if (!dwarf_attr_integrate(die, name, &attribute))
        return NULL;
    if (dwarf_formref_die(&attribute, &holder.die))
        return lvalue_number(place, lvalue_of_variable(place, &holder));
    if (!dwarf_formudata(&attribute, &number))
        return term_leaf(arena, TERM_CONSTANT, number);
    if (dwarf_getlocation(&attribute, &ops, &count))
        return term_missing(arena, optimized_out);
    struct piece piece = piece_evaluate(place, &attribute, ops, count, object);
    return piece.term ?: term_missing(arena, piece.missing ?: optimized_out);
}

static void find_bounds(const struct code_place *place, Dwarf_Die *dimension,
                        const struct term *object, struct elements *out)
{
    struct arena *arena = &place->reader->arena;
    const struct term *last = dynamic_number(place, dimension, DW_AT_upper_bound, object);
    const struct term *zero = term_leaf(arena, TERM_CONSTANT, 0);
    out->start = dynamic_number(place, dimension, DW_AT_lower_bound, object)
                     ?: term_leaf(arena, TERM_CONSTANT, dimension_default_start(dimension));
    out->count = dynamic_number(place, dimension, DW_AT_count, object);
    if (out->count || !last)
        return;
    const struct term *count =
        term_with(arena, TERM_ADD, term_binary(arena, TERM_SUBTRACT, last, out->start), 1);
    out->count = term_choice(arena, term_binary(arena, TERM_LESS, count, zero), zero, count);
}

static const struct term *size_term(const struct code_place *place, struct type type,
                                    unsigned depth);

/* The size of one element, times the lengths of the dimensions from `offset` on, in a direction. */
static const struct term *span_of(const struct code_place *place, struct type array, int offset,
                                  int direction, const struct term *object, unsigned depth)
{
    struct arena *arena = &place->reader->arena;
    const struct term *size = size_term(place, type_of(&array.die), depth + 1);
    struct elements bounds;
    for (Dwarf_Die dimension; type_dimension(array, offset, &dimension); offset += direction) {
        find_bounds(place, &dimension, object, &bounds);
        size = term_binary(arena, TERM_MULTIPLY, size,
                           bounds.count ?: term_missing(arena, "of an unknown size"));
    }
    return size;
}

static const struct term *size_term(const struct code_place *place, struct type type,
                                    unsigned depth)
{
    uint64_t size;
    if (type_size(type, &size) || (type_complete(place->reader, &type) && type_size(type, &size)) ||
        (type.die.addr && dwarf_bytesize(&type.die) == 0))
        return term_leaf(&place->reader->arena, TERM_CONSTANT, size);
    if (type_tag(type) == DW_TAG_array_type && depth < DIMENSIONS_MAX)
        return span_of(place, type, 0, 1, NULL, depth);
    return term_missing(&place->reader->arena, "of an unknown size");
}

struct elements elements_from(const struct code_place *place, struct lvalue first)
{
    return (struct elements){first, term_leaf(&place->reader->arena, TERM_CONSTANT, 0), NULL,
                             size_term(place, first.type, 0)};
}

/* What Fortran allocates or passes is found through a descriptor, which holds the bounds too. */
static const struct term *follow_descriptor(const struct code_place *place, Dwarf_Die *type,
                                            struct lvalue *whole)
{
    struct arena *arena = &place->reader->arena;
    const struct term *object = storage_address(place, &whole->storage);
    const struct term *data = dynamic_number(place, type, DW_AT_data_location, object);
    const struct term *exists = dynamic_number(place, type, DW_AT_allocated, object)
                                    ?: dynamic_number(place, type, DW_AT_associated, object);
    if (data)
        whole->storage = storage_in_memory(place, data);
    return exists ? term_guard(arena, exists, object, "not allocated") : object;
}

static void find_in_array(const struct code_place *place, struct lvalue whole, struct elements *out)
{
    struct type array = type_plain(whole.type);
    Dwarf_Die dimension, next;
    const struct term *object = whole.descriptor ?: follow_descriptor(place, &array.die, &whole);
    *out = elements_from(place, (struct lvalue){type_element(array), .storage = whole.storage});
    if (!type_dimension(array, 0, &dimension))
        return;
    if (type_dimension(array, 1, &next))
        out->first.descriptor = object;
    find_bounds(place, &dimension, object, out);
    bool is_fortran = die_language(&array.die) == DIE_FORTRAN;
    int direction = die_number(&array.die, DW_AT_ordering,
                               is_fortran ? DW_ORD_col_major : DW_ORD_row_major) == DW_ORD_col_major
                        ? -1
                        : 1;
    out->stride = dynamic_number(place, &dimension, DW_AT_byte_stride, object)
                      ?: span_of(place, array, direction, direction, object, 0);
    if (dwarf_hasattr(&array.die, DW_AT_bit_stride) ||
        dwarf_hasattr(&array.die, DW_AT_byte_stride) || dwarf_hasattr(&dimension, DW_AT_bit_stride))
        out->first.storage = storage_missing(place, "in a packed array");
}

/* Its elements have no type. */
static void find_in_string(const struct code_place *place, struct lvalue whole,
                           struct elements *out)
{
    struct arena *arena = &place->reader->arena;
    Dwarf_Die type = type_plain(whole.type).die, holder;
    const struct term *one = term_leaf(arena, TERM_CONSTANT, 1);
    const struct term *object = follow_descriptor(place, &type, &whole);
    const struct term *length = dynamic_number(place, &type, DW_AT_string_length, object);
    if (length && !die_reference(&type, DW_AT_string_length, &holder))
        length = term_missing(arena, "of an unknown length");
    *out = (struct elements){{.storage = whole.storage}, one,
                             length ?: dynamic_number(place, &type, DW_AT_byte_size, object)
                                    ?: term_missing(arena, "of an unknown length"), one};
}

bool elements_of(const struct code_place *place, struct lvalue whole, struct elements *out)
{
    int tag = type_tag(whole.type);
    if (tag == DW_TAG_pointer_type)
        *out = elements_from(place, lvalue_dereference(place, whole));
    else if (tag == DW_TAG_array_type)
        find_in_array(place, whole, out);
    else if (tag == DW_TAG_string_type)
        find_in_string(place, whole, out);
    else
        return false;
    return true;
}

struct lvalue elements_at(const struct code_place *place, const struct elements *elements,
                          const struct term *position)
{
    struct arena *arena = &place->reader->arena;
    struct lvalue element = elements->first;
    bool is_first = position->op == TERM_CONSTANT && !position->number;
    const struct term *offset = !elements->stride ? term_with(arena, TERM_SHIFT_RIGHT, position, 3)
                                : is_first
                                    ? position
                                    : term_binary(arena, TERM_MULTIPLY, position, elements->stride);
    if (offset->op == TERM_CONSTANT)
        element.storage.offset = (int64_t)(element.storage.offset + offset->number);
    else
        element.storage = storage_in_memory(
            place, term_binary(arena, TERM_ADD, storage_address(place, &element.storage), offset));
    if (!elements->stride) {
        const struct term *bit =
            term_binary(arena, TERM_SHIFT_RIGHT, storage_read(place, &element.storage, 1),
                        term_with(arena, TERM_AND, position, 7));
        element.storage = storage_of_value(place, term_with(arena, TERM_AND, bit, 1));
    }
    return element;
}
