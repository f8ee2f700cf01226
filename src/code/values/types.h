/* The types of variables: their names, members and how their values read. */
#pragma once

#include "code/reader.h"
#include "code/values/value_type.h"

struct type {
    Dwarf_Die die;      /* zero for void */
    unsigned dimension; /* of an array: how many indexes have been applied */
};

struct member {
    const char *name;
    struct type type;
    int64_t offset;
    uint8_t bit_offset, bit_size; /* from `offset` */
    const char *missing;          /* why its place is not known; or NULL */
    const char *owner;            /* the name of the record or the base that declares it; or NULL */
};

typedef VEC(struct member) member_vec;

/* The type of a variable, what a pointer points to, or what a function returns. */
struct type type_of(Dwarf_Die *die);
/* Without its typedefs and qualifiers. */
struct type type_plain(struct type type);
/* The tag of the plain type; 0 for void. */
int type_tag(struct type type);
bool type_is_record(struct type type);
bool type_is_reference(struct type type);
/* Plain `char`, which holds text, unlike its signed and unsigned kin. */
bool type_is_text(struct type type);
bool type_size(struct type type, uint64_t *out);
/* What a pointer, a reference or an array holds. */
struct type type_element(struct type type);
/* The DIE of an array's dimension, counted from the one that its next index goes to. */
bool type_dimension(struct type array, int offset, Dwarf_Die *out);
/* The first index of a dimension, unless its DIE says otherwise. */
int64_t dimension_default_start(Dwarf_Die *dimension);
/* The length of an array; 0 if it is not known without running the program. */
uint64_t type_length(struct type type);

/* The plain type, from another unit if its own only declares it. False if none defines it. */
bool type_complete(struct code_reader *reader, struct type *type);

enum { TYPE_MEMBERS_MAX = 10000 };
enum members_found { MEMBERS_ALL, MEMBERS_FIRST, MEMBERS_UNDEFINED /* in every unit */ };

/* Appends the members of a record, with those of its bases and unnamed members. */
enum members_found type_members(struct code_reader *reader, struct type type, member_vec *out);

/* Its number in a tuple of Rust or C++; -1 if it is not in one. */
int member_position(const struct member *member);

/* One of the forms of a Rust enum with data. */
struct variant {
    struct member fields; /* a record with the variant's name */
    uint64_t tag;
    bool is_default; /* it is meant by every tag that no other has */
};

typedef VEC(struct variant) variant_vec;

/* False unless it is such an enum. The tag's type is void if there is only one variant. */
bool type_variants(struct type type, struct member *tag, variant_vec *out);

/* Interned. */
const char *type_name(struct type type);
/* Fills in all but the name, and without an arena, the enumerators. Returns why a value of the type
 * is no single number, or NULL. */
const char *type_describe(struct arena *arena, struct type type, struct value_type *out);
