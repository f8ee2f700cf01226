/* How to show a value that was read, without any further look at debug data. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum value_kind {
    VALUE_INTEGER,
    VALUE_BOOL,
    VALUE_CHAR,
    VALUE_ENUM,
    VALUE_POINTER,
    VALUE_FLOAT, /* the bits of a float, a double or a long double, by its size */
    VALUE_STRING,
    VALUE_SEQUENCE, /* from here on, they have parts */
    VALUE_RECORD,
    VALUE_VARIANT, /* a name, such as Some or nullopt, with one part or none */
};

struct enumerator {
    const char *name;
    uint64_t value; /* extended to 64 bits by its sign */
};

struct value_type {
    enum value_kind kind;
    const char *name; /* as the source spells it, such as "const char *" */
    uint8_t size;     /* bytes */
    bool is_signed;
    bool is_tuple;        /* a record whose members have numbers for names */
    bool has_fields;      /* a variant whose part is the record of its fields */
    bool is_hex;          /* :x32 and its kin, or a raw register */
    bool is_cast;         /* by a :TYPE */
    bool is_char_pointer; /* a string only because its type is `char *` */
    const struct enumerator *enumerators;
    size_t enumerator_count;
};
