#include "probe/hits/value.h"

#include <string.h>

#include "base/map.h"

void value_free(struct value *value)
{
    for (size_t i = 0; i < value->part_count; i++)
        value_free(&value->parts[i]);
    free(value->parts);
    free(value->text);
}

size_t value_weight(const struct value *value)
{
    size_t bytes = value->text_length + value->part_count * sizeof *value;
    for (size_t i = 0; i < value->part_count; i++)
        bytes += value_weight(&value->parts[i]);
    return bytes;
}

void value_set_text(struct value *value, const char *bytes, size_t length)
{
    value->text = memcpy(xcalloc(length + 1, 1), bytes, length);
    value->text_length = length;
}

long double value_number(const struct value *value)
{
    union {
        uint64_t words[2];
        float narrow;
        double wide;
        long double widest;
        unsigned __int128 whole;
    } same = {{value->bits, value->high}};
    const struct value_type *type = value->type;
    if (type->kind == VALUE_FLOAT)
        return type->size == sizeof(float)    ? same.narrow
               : type->size == sizeof(double) ? same.wide
                                              : same.widest;
    if (type->size > 8)
        return type->is_signed ? (long double)(__int128)same.whole : (long double)same.whole;
    return type->is_signed ? (long double)(int64_t)value->bits : (long double)value->bits;
}

const char *value_enumerator(const struct value *value)
{
    for (size_t i = 0; i < value->type->enumerator_count; i++)
        if (value->type->enumerators[i].value == value->bits)
            return value->type->enumerators[i].name;
    return NULL;
}

uint64_t value_hash(const struct value *value)
{
    const struct value_type *type = value->type;
    const char *word = value->missing ?: type->kind == VALUE_VARIANT ? type->name : "";
    uint64_t hash = hash_bytes(word, strlen(word));
    if (value->missing)
        return hash;
    hash = hash_mix(hash, 4 * type->kind + 2 * type->is_signed + value->is_cut);
    hash = hash_mix(hash, value->text ? hash_bytes(value->text, value->text_length)
                                      : hash_mix(value->bits, value->high));
    for (size_t i = 0; i < value->part_count; i++)
        hash = hash_mix(hash, value_hash(&value->parts[i]));
    return hash;
}
