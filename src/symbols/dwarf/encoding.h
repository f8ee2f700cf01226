/* The variable-length fields of ELF and DWARF, read through a checked cursor. */
#pragma once

#include <sys/param.h>

#include "base/cursor.h"

/* A cursor at `offset`, which has already failed if that is past the end. */
static inline struct cursor cursor_into(struct bytes bytes, uint64_t offset, bool swap)
{
    struct cursor cursor = cursor_over(bytes.data, bytes.size, swap);
    cursor_take(&cursor, offset, 1);
    return cursor;
}

static inline uint64_t read_leb(struct cursor *cursor, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 128 && !cursor->failed && cursor->at < cursor->size;) {
        uint8_t byte = cursor->base[cursor->at++];
        if (shift < 64)
            value |= (uint64_t)(byte & 0x7f) << shift;
        shift += 7;
        if (byte < 0x80)
            return is_signed && shift < 64 && (byte & 0x40) ? value | UINT64_MAX << shift : value;
    }
    cursor->failed = true;
    return 0;
}

static inline uint64_t read_uleb(struct cursor *cursor)
{
    if (!cursor->failed && cursor->at < cursor->size && cursor->base[cursor->at] < 0x80)
        return cursor->base[cursor->at++];
    return read_leb(cursor, false);
}

/* In two's complement, so that sums wrap. */
static inline uint64_t read_sleb(struct cursor *cursor)
{
    return read_leb(cursor, true);
}

static inline uint64_t read_sized(struct cursor *cursor, unsigned size)
{
    switch (size) {
    case 1:
        return cursor_u8(cursor);
    case 2:
        return cursor_u16(cursor);
    case 3: {
        uint32_t first = cursor_u8(cursor), rest = cursor_u16(cursor);
        return cursor->swap ? first << 16 | rest : rest << 8 | first;
    }
    case 4:
        return cursor_u32(cursor);
    case 8:
        return cursor_u64(cursor);
    default:
        cursor_take(cursor, size, 1);
        return 0;
    }
}

enum { STRING_LENGTH_MAX = 128 << 10 };

/* NULL if the text does not end within the bytes. */
static inline const char *read_string(struct cursor *cursor)
{
    size_t left = cursor->failed ? 0 : cursor_left(cursor);
    size_t length = left ? strnlen((const char *)cursor->base + cursor->at, left) : 0;
    return (const char *)cursor_take(cursor, length + 1, 1);
}

/* NULL too if it is longer than the limit, since many rows of a table may point into one text. */
static inline const char *string_at(struct bytes strings, uint64_t offset)
{
    struct cursor cursor = cursor_into(strings, offset, false);
    cursor.size = MIN(cursor.size, cursor.at + STRING_LENGTH_MAX);
    return read_string(&cursor);
}

/* Reads the length that starts a DWARF unit, table or frame entry, and steps over the rest.
 * Returns a cursor that is confined to that rest, with the same offsets. */
static inline struct cursor read_block(struct cursor *cursor, uint8_t *offset_size)
{
    uint64_t length = cursor_u32(cursor);
    *offset_size = length == UINT32_MAX ? 8 : 4;
    if (length == UINT32_MAX)
        length = cursor_u64(cursor);
    struct cursor block = *cursor;
    cursor_take(cursor, length, 1);
    block.size = cursor->at;
    block.failed = cursor->failed;
    return block;
}
