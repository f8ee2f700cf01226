/* A value that was read: a small tree. It points into its probe, which must outlive it. */
#pragma once

#include "base/buf.h"
#include "code/values/value_type.h"

struct value {
    const struct value_type *type; /* never NULL */
    const char *missing;           /* NULL if it was read; else why not, such as "null pointer" */
    const char *label;             /* as a member of a record */
    uint64_t bits; /* a number, extended by its sign; or how many elements a sequence has in all */
    uint64_t high; /* the second word of a wide number */
    char *text;    /* of a string, or of a `char *` in a record; owned, and followed by a NUL */
    struct value *parts; /* owned */
    uint16_t text_length, part_count;
    bool is_cut; /* there is more of it; if it is missing, because it lies too deep */
};

/* Frees what it owns. */
void value_free(struct value *value);
/* The bytes that it owns. */
size_t value_weight(const struct value *value);
void value_set_text(struct value *value, const char *bytes, size_t length);

static inline bool value_is_number(const struct value *value)
{
    return !value->missing && value->type->kind < VALUE_STRING;
}

/* Exact for a number of up to 64 bits. */
long double value_number(const struct value *value);
/* The name of an enum's value, or NULL. */
const char *value_enumerator(const struct value *value);
/* Equal for values that show the same. */
uint64_t value_hash(const struct value *value);

/* An integer in decimal. */
void value_format_digits(struct buf *out, const struct value *value);
/* As its language would spell it, or <WHY IT IS MISSING>. Strings are escaped, and so safe for a
 * terminal. */
void value_format(struct buf *out, const struct value *value);
/* The same for a glance: floats have six digits, and pointers in records give way to their strings.
 */
void value_format_briefly(struct buf *out, const struct value *value);
