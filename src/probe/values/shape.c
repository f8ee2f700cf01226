#include "probe/values/shape.h"

#include <ctype.h>

#include "base/intern.h"
#include "base/text.h"
#include "code/values/library.h"

enum { NESTING_MAX = 6 };

struct builder {
    const struct code_place *place;
    struct arena *arena;
    size_t parts_left;
    unsigned nesting_limit;
    bool is_full;
};

/* Where a part lies in its value. */
struct depth {
    unsigned records, nesting;
    bool is_member;      /* so a pointer stays a pointer */
    bool may_be_counted; /* in a library's record, whose pointers need not lead to a NUL */
};

static struct shape build(struct builder *builder, struct lvalue object, struct depth depth);

static bool is_arithmetic(const struct term *term)
{
    if (term->op < TERM_CHOICE)
        return true;
    return ((term->op >= TERM_ADD && term->op <= TERM_DIVIDE) || term->op == TERM_ZERO_EXTEND ||
            term->op == TERM_SIGN_EXTEND) &&
           is_arithmetic(term->left) && is_arithmetic(term->right);
}

/* What arithmetic would give if each register and each word of memory held noise. */
static uint64_t trial(const struct term *term, uint64_t flip)
{
    uint64_t result = 0;
    if (term->op == TERM_CONSTANT)
        return term->number;
    if (term->op < TERM_CHOICE)
        return flip ^ hash_mix(hash_mix(term->op, term->left ? trial(term->left, 0) : 0),
                               term->number + (uintptr_t)term->text);
    term_apply(term->op, trial(term->left, flip), trial(term->right, flip), &result);
    return result;
}

/* clang can describe a loop's counter as a register minus its own first value, but name the same
 * register for both. The result is then a constant, and a false one. */
static bool cancels_out(const struct term *term)
{
    return term->op > TERM_CHOICE && term->weight < TERM_WEIGHT_MAX && is_arithmetic(term) &&
           trial(term, 0) == trial(term, UINT64_MAX);
}

struct shape shape_of_number(struct value_type type, const struct term *bits)
{
    return (struct shape){type, term_lack(bits), .bits = bits};
}

static struct shape number_shape(struct builder *builder, struct lvalue object)
{
    const struct code_place *place = builder->place;
    struct shape shape = {0};
    if ((shape.missing = type_describe(builder->arena, object.type, &shape.type)))
        return shape;
    if (shape.type.size <= 8) {
        shape = shape_of_number(shape.type, lvalue_number(place, object));
        shape.missing = cancels_out(shape.bits) ? optimized_out : shape.missing;
        return shape;
    }
    bool is_x87 = shape.type.kind == VALUE_FLOAT && place->reader->arch == ARCH_X86_64;
    shape.bits = storage_read(place, &object.storage, 8);
    object.storage.offset += 8;
    shape.high = storage_read(place, &object.storage, is_x87 ? 2 : 8);
    shape.missing = object.bit_size ? "wider than 64 bits" : term_lack(shape.bits) ?: term_lack(shape.high);
    return shape;
}

static struct shape *add_parts(struct builder *builder, struct shape *whole, size_t count)
{
    whole->part_count = MIN(count, builder->parts_left);
    builder->parts_left -= whole->part_count;
    builder->is_full |= whole->part_count < count;
    struct shape *parts = arena_alloc(builder->arena, whole->part_count * sizeof *parts);
    whole->parts = parts;
    return parts;
}

static struct shape too_deep(enum value_kind kind)
{
    return (struct shape){.type.kind = kind, .missing = "nested too deep", .is_cut = true};
}

/* It is missing if all of its parts are. */
static struct shape finish(struct shape shape)
{
    const char *missing = NULL;
    for (size_t i = 0; i < shape.part_count; i++) {
        const struct shape *part = &shape.parts[i];
        if (!part->missing || part->is_cut)
            return shape;
        missing = missing ?: part->missing;
    }
    shape.missing = missing;
    return shape;
}

struct shape shape_of_text(const struct code_place *place, const struct elements *bytes,
                           bool ends_at_nul)
{
    struct arena *arena = &place->reader->arena;
    const struct storage *storage = &bytes->first.storage;
    struct shape shape = {.type = {VALUE_STRING, .size = 8},
                          .bits = storage_address(place, storage),
                          .length = bytes->count,
                          .ends_at_nul = ends_at_nul};
    shape.missing = (shape.length ? term_lack(shape.length) : NULL) ?: storage_lack(storage);
    if (shape.missing || !term_lack(shape.bits))
        return shape;
    /* It is in registers, or a constant that was never stored. */
    AUTO_FREE VEC(struct shape) parts = {0};
    for (struct storage at = *storage; parts.count < STRING_BYTES_MAX; at.offset++) {
        const struct term *byte = storage_read(place, &at, 1);
        if (term_lack(byte))
            break;
        vec_push(&parts, shape_of_number((struct value_type){.size = 1}, byte));
    }
    shape.bits = NULL;
    shape.parts = arena_copy(arena, parts.items, parts.count * sizeof *parts.items);
    shape.part_count = parts.count;
    shape.missing = parts.count ? NULL : optimized_out;
    return shape;
}

bool shape_of_c_string(const struct code_place *place, const struct lvalue *object,
                       struct shape *out)
{
    struct elements bytes;
    uint64_t size;
    if (type_tag(object->type) == DW_TAG_string_type || !elements_of(place, *object, &bytes))
        return false;
    /* An array of one element at the end of a structure usually stands for a longer one. */
    if (bytes.count && bytes.count->op == TERM_CONSTANT)
        bytes.count = bytes.count->number > 1 && type_size(object->type, &size)
                          ? term_leaf(&place->reader->arena, TERM_CONSTANT, size)
                          : NULL;
    *out = shape_of_text(place, &bytes, true);
    return true;
}

static struct shape sequence_shape(struct builder *builder, const struct elements *elements,
                                   struct depth depth)
{
    const struct term *count =
        elements->count
            ?: term_missing(builder->arena, "of an unknown length; name one of its elements");
    struct shape shape = {
        .type.kind = VALUE_SEQUENCE, .missing = term_lack(count), .length = count};
    if (shape.missing)
        return shape;
    if (depth.nesting++ >= builder->nesting_limit)
        return too_deep(VALUE_SEQUENCE);
    struct shape *parts =
        add_parts(builder, &shape,
                  count->op == TERM_CONSTANT ? MIN(count->number, ELEMENTS_MAX) : ELEMENTS_MAX);
    for (size_t i = 0; i < shape.part_count; i++)
        parts[i] = build(
            builder,
            elements_at(builder->place, elements, term_leaf(builder->arena, TERM_CONSTANT, i)),
            depth);
    return finish(shape);
}

/* The order of the source. Members of bases, and those within unnamed ones, came last. */
static bool comes_after(const struct member *a, const struct member *b)
{
    return member_position(a) > member_position(b) ||
           (member_position(a) == member_position(b) && a->offset > b->offset);
}

/* What tells it from those that are `known`: one that is hidden goes by its base, as in C++. */
static const char *label_of(const struct member *member, const member_vec *known)
{
    if (member_position(member) >= 0)
        return intern_printf("%d", member_position(member));
    const char *label = member->name;
    for (size_t i = 0; i < known->count; i++)
        if (!strcmp(known->items[i].name, label) && member->owner)
            label = intern_printf("%s::%s", member->owner, label);
    return label;
}

/* Each under its label, and without the pointers to virtual tables. */
static enum members_found visible_members(struct code_reader *reader, struct type type,
                                          member_vec *out)
{
    AUTO_FREE member_vec all = {0};
    enum members_found found = type_members(reader, type, &all);
    vec_each (member, &all) {
        if (text_starts_with(member->name, "_vptr") || out->count > VALUE_PARTS_MAX)
            continue;
        member->name = label_of(member, out);
        vec_push(out, *member);
    }
    for (size_t i = 1; i < out->count && die_language(&type.die) <= DIE_CPP; i++) {
        struct member moved = out->items[i];
        size_t at = i;
        for (; at && comes_after(&out->items[at - 1], &moved); at--)
            out->items[at] = out->items[at - 1];
        out->items[at] = moved;
    }
    return found;
}

static struct shape record_shape(struct builder *builder, struct lvalue object, struct depth depth)
{
    struct code_reader *reader = builder->place->reader;
    struct shape shape = {.type.kind = VALUE_RECORD};
    AUTO_FREE member_vec members = {0};
    if (visible_members(reader, object.type, &members) == MEMBERS_UNDEFINED)
        shape.missing = "of a type that the debug data does not define";
    if (!members.count || (shape.missing = storage_lack(&object.storage)))
        return shape;
    if (depth.records++ == RECORD_LEVELS_MAX || depth.nesting++ >= builder->nesting_limit)
        return too_deep(VALUE_RECORD);
    struct type plain = type_plain(object.type);
    depth.is_member = true;
    depth.may_be_counted |=
        die_language(&plain.die) == DIE_CPP &&
        text_starts_with(debug_info_qualified_name(reader->info, &plain.die) ?: "", "std::");
    shape.type.is_tuple = isdigit((unsigned char)*members.items->name);
    struct elements text;
    bool is_counted = own_counted_string(builder->place, object, &text);
    struct shape *parts = add_parts(builder, &shape, members.count);
    shape.is_cut = shape.part_count < members.count;
    for (size_t i = 0; i < shape.part_count; i++) {
        const struct member *member = &members.items[i];
        parts[i] = build(builder, lvalue_member(builder->place, object, member), depth);
        parts[i].label = arena_strdup(builder->arena, member->name);
        if (is_counted && parts[i].has_text)
            parts[i].length = text.count;
    }
    return finish(shape);
}

/* A variant with one unnamed field holds that itself, as in Some(5). */
static struct shape variant_shape(struct builder *builder, struct lvalue object,
                                  const struct variant *variant, struct depth depth)
{
    struct shape shape = {
        .type = {VALUE_VARIANT, .name = arena_strdup(builder->arena, variant->fields.name)}};
    struct lvalue fields = lvalue_member(builder->place, object, &variant->fields);
    AUTO_FREE member_vec members = {0};
    type_members(builder->place->reader, fields.type, &members);
    if (!members.count)
        return shape;
    shape.type.has_fields = members.count > 1 || member_position(members.items) < 0;
    if (!shape.type.has_fields)
        fields = lvalue_member(builder->place, fields, members.items);
    struct shape content = build(builder, fields, depth);
    shape.parts = arena_copy(builder->arena, &content, sizeof content);
    shape.part_count = 1;
    return shape;
}

static struct shape enum_shape(struct builder *builder, struct lvalue object,
                               const struct member *tag, const variant_vec *variants,
                               struct depth depth)
{
    const struct term *index = lvalue_variant(builder->place, object, tag, variants);
    struct shape shape = {
        .type.kind = VALUE_VARIANT, .missing = term_lack(index), .bits = index, .is_choice = true};
    if (shape.missing)
        return shape;
    if (depth.nesting++ >= builder->nesting_limit)
        return too_deep(VALUE_RECORD);
    struct shape *parts = add_parts(builder, &shape, variants->count);
    for (size_t i = 0; i < shape.part_count; i++)
        parts[i] = variant_shape(builder, object, &variants->items[i], depth);
    return shape.part_count < variants->count ? too_deep(VALUE_RECORD) : shape;
}

static struct shape optional_shape(struct builder *builder, const struct library_object *optional,
                                   struct depth depth)
{
    struct shape parts[] = {{.type = {VALUE_VARIANT, .name = "nullopt"}},
                            build(builder, optional->inner, depth)};
    return (struct shape){parts[1].type,
                          term_lack(optional->has_inner),
                          .bits = optional->has_inner,
                          .parts = arena_copy(builder->arena, parts, sizeof parts),
                          .part_count = 2,
                          .is_choice = true};
}

static struct shape complex_shape(struct builder *builder, struct lvalue object, uint8_t size)
{
    struct value_type half = {VALUE_FLOAT, .size = size / 2};
    struct shape parts[2];
    for (size_t i = 0; i < 2; i++, object.storage.offset += half.size) {
        parts[i] = shape_of_number(half, storage_read(builder->place, &object.storage, half.size));
        parts[i].label = i ? "imag" : "real";
    }
    return finish((struct shape){.type.kind = VALUE_RECORD,
                                 .parts = arena_copy(builder->arena, parts, sizeof parts),
                                 .part_count = 2});
}

/* What the language itself defines, other than a record. */
static struct shape plain_shape(struct builder *builder, struct lvalue object, struct depth depth)
{
    const struct code_place *place = builder->place;
    struct type type = type_plain(object.type);
    int tag = type_tag(type), size = tag == DW_TAG_base_type ? dwarf_bytesize(&type.die) : -1;
    bool is_text = (tag == DW_TAG_pointer_type || tag == DW_TAG_array_type) &&
                   type_is_text(type_element(type));
    struct elements elements;
    struct shape shape;
    if (is_text && (tag == DW_TAG_array_type || !depth.is_member) &&
        shape_of_c_string(place, &object, &shape)) {
        shape.type.is_char_pointer = tag == DW_TAG_pointer_type;
        return shape;
    }
    if (tag != DW_TAG_pointer_type && elements_of(place, object, &elements)) {
        if (elements.count)
            elements.count = possible_count(builder->arena, elements.count, 1);
        return tag == DW_TAG_string_type ? shape_of_text(place, &elements, false)
                                         : sequence_shape(builder, &elements, depth);
    }
    if (!size) /* Rust's () */
        return (struct shape){.type = {VALUE_RECORD, .is_tuple = true}};
    if ((size == 8 || size == 16) &&
        die_number(&type.die, DW_AT_encoding, 0) == DW_ATE_complex_float)
        return complex_shape(builder, object, size);
    shape = number_shape(builder, object);
    shape.has_text = is_text && !depth.may_be_counted;
    return shape;
}

static struct shape build(struct builder *builder, struct lvalue object, struct depth depth)
{
    enum { WRAPPERS_MAX = 8 };
    const struct code_place *place = builder->place;
    struct library_object library = {LIBRARY_WRAPPER, .inner = object};
    for (int i = 0; i < WRAPPERS_MAX && library.kind >= LIBRARY_OWNER; i++) {
        object = lvalue_through_reference(place, library.inner);
        library = library_object_of(place, object);
    }
    if (library.kind == LIBRARY_TEXT)
        return shape_of_text(place, &library.elements, false);
    if (library.kind == LIBRARY_SEQUENCE)
        return sequence_shape(builder, &library.elements, depth);
    if (library.kind == LIBRARY_OPTIONAL)
        return depth.nesting++ > builder->nesting_limit ? too_deep(VALUE_RECORD)
                                                        : optional_shape(builder, &library, depth);
    struct member tag;
    AUTO_FREE variant_vec variants = {0};
    if (type_variants(object.type, &tag, &variants))
        return enum_shape(builder, object, &tag, &variants, depth);
    return type_is_record(object.type) ? record_shape(builder, object, depth)
                                       : plain_shape(builder, object, depth);
}

struct shape shape_of_object(const struct code_place *place, const struct lvalue *object,
                             size_t *budget)
{
    size_t most = MIN(*budget, VALUE_PARTS_MAX);
    for (unsigned limit = NESTING_MAX;; limit--) {
        struct builder builder = {place, &place->reader->arena, most, limit, false};
        struct shape shape = build(&builder, *object, (struct depth){0});
        *budget -= MIN(*budget, most - builder.parts_left);
        if (!builder.is_full || limit == 1)
            return shape;
    }
}
