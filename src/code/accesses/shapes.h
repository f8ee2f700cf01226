/* Types, as far as it takes to tell what lies at an offset. Each is read from the debug data once.
 * The functions need the table's reader to be open. */
#pragma once

#include "code/values/types.h"

enum shape_kind {
    SHAPE_OPAQUE,
    SHAPE_INTEGER,
    SHAPE_FLOAT,
    SHAPE_POINTER,
    SHAPE_ARRAY,
    SHAPE_RECORD
};

struct shape_member {
    const char *name; /* NULL if another of that name hides it */
    struct type_shape *shape;
    int64_t offset;
    uint8_t bit_offset, bit_size;
};

struct type_shape {
    enum shape_kind kind;
    int64_t size;   /* bytes; 0 if not known */
    int64_t length; /* of an array; 0 if not known */
    bool is_signed, is_reference, is_union;
    enum die_language language;

    /* Private. */
    struct type type;
    const char *name;
    struct type_shape *element;
    VEC(struct shape_member) members;
    bool has_members;
};

/* Zero, but for the reader, is the empty table. */
struct shapes {
    struct code_reader *reader;
    struct index_map by_type;
    VEC(struct type_shape *) list;
    struct arena arena;
};

void shapes_free(struct shapes *shapes);

struct type_shape *shape_of(struct shapes *shapes, struct type type);
/* What a pointer or an array holds. */
struct type_shape *shape_element(struct shapes *shapes, struct type_shape *shape);
/* Fills in a record's `members`, with those of its bases and unnamed members. */
void shape_read_members(struct shapes *shapes, struct type_shape *record);
/* One name for all of its typedefs and qualifiers; interned. */
const char *shape_name(struct shapes *shapes, struct type_shape *shape);

/* An array at the end of a record may be longer than it says. */
static inline bool shape_is_open_array(const struct type_shape *shape)
{
    return shape->kind == SHAPE_ARRAY && shape->length <= 1;
}
