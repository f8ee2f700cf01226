/* Where a variable is at one spot: DWARF's location expressions, turned into terms. Private to
 * src/probe. */
#pragma once

#include "code/scopes/unit.h"
#include "code/values/term.h"

enum piece_kind {
    PIECE_MISSING,
    PIECE_MEMORY,  /* `term` is its address */
    PIECE_VALUE,   /* `term` is its first 8 bytes */
    PIECE_BYTES,   /* a constant of any size */
    PIECE_POINTER, /* a pointer that was optimized away; `target` is what it pointed into */
};

struct piece {
    enum piece_kind kind;
    uint64_t size; /* bytes; UINT64_MAX for the only piece */
    const char *missing;
    const struct term *term;
    struct bytes bytes;
    Dwarf_Die target;
    int64_t target_offset;
};

/* An object, `offset` bytes into its pieces. It lives in the finder's arena. */
struct location {
    const struct piece *pieces;
    size_t count;
    int64_t offset;
};

/* A spot, and the arena for the terms that are made there. */
struct reading {
    struct finder *finder;
    const struct spot *spot;
    struct arena *arena;
};

struct location location_of_piece(const struct reading *reading, struct piece piece);
struct location location_missing(const struct reading *reading, const char *reason);
struct location location_in_memory(const struct reading *reading, const struct term *address);
struct location location_of_variable(const struct reading *reading, Dwarf_Die *variable);
/* Whether its place at the spot is true of only one of the paths that join there. */
bool location_is_one_sided(struct finder *finder, const struct spot *spot, Dwarf_Die *variable);
/* Whether it has one fixed address for the life of the program. */
bool variable_is_static(Dwarf_Die *variable);

/* The piece that holds the object's first byte, and how far into it that is. */
struct piece location_start(const struct location *location, uint64_t *offset);
/* The object's first `size` bytes, at most 8; or else NULL, with the reason. */
const struct term *location_read(const struct reading *reading, const struct location *location,
                                 unsigned size, const char **missing);

/* Evaluates an expression without pieces. `attribute` is the one that it came from, if any. */
struct piece piece_evaluate(const struct reading *reading, Dwarf_Attribute *attribute,
                            const Dwarf_Op *ops, size_t count);
