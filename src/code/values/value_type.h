/* How to show a number or a string that was read, without any further look at debug data. */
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
    VALUE_FLOAT, /* the value is the bits of a float (size 4) or a double (size 8) */
    VALUE_STRING,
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
    bool is_hex;           /* :x32 and its kin, or a raw register */
    bool is_cast;          /* by a :TYPE */
    bool is_char_pointer;  /* a string only because its type is `char *` */
    uint32_t string_limit; /* a char array's size, past which a string must be cut; else 0 */
    const struct enumerator *enumerators;
    size_t enumerator_count;
};
