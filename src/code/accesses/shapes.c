#include "code/accesses/shapes.h"

#include "base/intern.h"

enum { TYPE_DEPTH_MAX = 32, NAMES_COMPARED_MAX = 500 };

static enum shape_kind kind_of(struct type plain, uint64_t encoding)
{
    int tag = type_tag(plain);
    if (type_is_record(plain))
        return SHAPE_RECORD;
    if (tag == DW_TAG_array_type)
        return SHAPE_ARRAY;
    if (tag == DW_TAG_pointer_type || type_is_reference(plain))
        return SHAPE_POINTER;
    if (encoding == DW_ATE_float || encoding == DW_ATE_complex_float)
        return SHAPE_FLOAT;
    return tag == DW_TAG_base_type || tag == DW_TAG_enumeration_type ? SHAPE_INTEGER : SHAPE_OPAQUE;
}

/* A type without a name goes by the typedef that is nearest to it. */
static struct type nearest_named(struct type type, struct type plain)
{
    struct type named = plain;
    for (int i = 0; i < TYPE_DEPTH_MAX && type.die.addr && type.die.addr != plain.die.addr; i++) {
        if (dwarf_tag(&type.die) == DW_TAG_typedef)
            named = type;
        type = type_of(&type.die);
    }
    return named;
}

static struct type_shape describe(struct shapes *shapes, struct type type)
{
    struct type plain = type;
    uint64_t size;
    if (!type_complete(shapes->reader, &plain))
        return (struct type_shape){.type = plain};
    uint64_t encoding = die_number(&plain.die, DW_AT_encoding, 0);
    struct type_shape shape = {
        .kind = kind_of(plain, encoding),
        .size = type_size(plain, &size) && size <= INT32_MAX ? (int64_t)size : 0,
        .length = (int64_t)MIN(type_length(plain), (uint64_t)INT32_MAX),
        .is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char,
        .is_reference = type_is_reference(plain),
        .is_union = type_tag(plain) == DW_TAG_union_type,
        .language = die_language(&plain.die),
        .type = plain,
    };
    if (!dwarf_diename(&plain.die) && (shape.kind == SHAPE_RECORD || shape.kind == SHAPE_INTEGER))
        shape.type = nearest_named(type, plain);
    return shape;
}

struct type_shape *shape_of(struct shapes *shapes, struct type type)
{
    struct type plain = type_plain(type);
    uint64_t key = (uintptr_t)plain.die.addr ^ (uint64_t)plain.dimension << 56;
    uint32_t *number = index_map_insert(&shapes->by_type, key, NULL);
    if (!*number) {
        struct type_shape shape = describe(shapes, type);
        vec_push(&shapes->list, arena_copy(&shapes->arena, &shape, sizeof shape));
        *number = shapes->list.count;
    }
    return shapes->list.items[*number - 1];
}

struct type_shape *shape_element(struct shapes *shapes, struct type_shape *shape)
{
    if (!shape->element)
        shape->element = shape_of(shapes, type_element(shape->type));
    return shape->element;
}

static void read_members(struct shapes *shapes, struct type_shape *record, unsigned depth);

/* Such a class takes no room, and shares its place with others. */
static bool is_empty(struct shapes *shapes, struct type_shape *record, unsigned depth)
{
    if (depth < TYPE_DEPTH_MAX)
        read_members(shapes, record, depth + 1);
    return !record->members.count;
}

static void read_members(struct shapes *shapes, struct type_shape *record, unsigned depth)
{
    AUTO_FREE member_vec members = {0};
    if (!record->has_members)
        type_members(shapes->reader, record->type, &members);
    record->has_members = true;
    vec_each (member, &members) {
        if (member->missing || member->offset < 0 || member->offset > INT32_MAX)
            continue;
        struct type_shape *shape = shape_of(shapes, member->type);
        if (shape->kind == SHAPE_RECORD && shape->size == 1 && is_empty(shapes, shape, depth))
            continue;
        const char *name = intern(member->name);
        bool is_hidden = members.count < NAMES_COMPARED_MAX &&
                         vec_any(earlier, &record->members, earlier->name == name);
        vec_push(&record->members,
                 (struct shape_member){is_hidden ? NULL : name, shape, member->offset,
                                       member->bit_offset, member->bit_size});
    }
}

void shape_read_members(struct shapes *shapes, struct type_shape *record)
{
    read_members(shapes, record, 0);
}

const char *shape_name(struct shapes *shapes, struct type_shape *shape)
{
    if (!shape->name && shape->kind == SHAPE_RECORD && shape->language != DIE_C)
        shape->name = debug_info_qualified_name(shapes->reader->info, &shape->type.die);
    if (!shape->name)
        shape->name = type_name(shape->type);
    return shape->name;
}

void shapes_free(struct shapes *shapes)
{
    vec_each (shape, &shapes->list)
        vec_free(&(*shape)->members);
    vec_free(&shapes->list);
    index_map_free(&shapes->by_type);
    arena_free(&shapes->arena);
}
