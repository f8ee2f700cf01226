/* Where a variable is stored at one place: DWARF's location expressions, turned into terms. */
#pragma once

#include "code/scopes/place.h"
#include "code/values/term.h"

enum piece_kind {
    PIECE_MISSING,
    PIECE_MEMORY,  /* `term` is its address */
    PIECE_VALUE,   /* `term` is its first 8 bytes, or a whole vector register */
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

/* An object, `offset` bytes into its pieces. It lives in the reader's arena. */
struct storage {
    const struct piece *pieces;
    size_t count;
    int64_t offset;
};

struct storage storage_of_piece(const struct code_place *place, struct piece piece);
struct storage storage_missing(const struct code_place *place, const char *reason);
struct storage storage_in_memory(const struct code_place *place, const struct term *address);
struct storage storage_of_value(const struct code_place *place, const struct term *value);
struct storage storage_of_variable(const struct code_place *place, Dwarf_Die *variable);
/* At its declaration: the value that it starts with, if that takes no instruction to make, as in
 * `for (int i = 0; ...)`. Otherwise it is missing for `reason`. */
struct storage storage_of_first_value(const struct code_place *place, Dwarf_Die *variable,
                                      const char *reason);
/* Whether its storage at the place is true of only one of the paths that join there. */
bool storage_is_one_sided(const struct code_place *place, Dwarf_Die *variable);
/* Whether it has one fixed address for the life of the program, or of a thread. */
bool variable_is_static(Dwarf_Die *variable);

/* The piece that holds the object's first byte, and how far into it that is. */
struct piece storage_start(const struct storage *storage, uint64_t *offset);
/* The object's first `size` bytes, at most 8. */
const struct term *storage_read(const struct code_place *place, const struct storage *storage,
                                unsigned size);
/* Its address, which is missing unless it lies in memory as one piece. */
const struct term *storage_address(const struct code_place *place, const struct storage *storage);
/* Why no part of it can be read, or NULL. */
const char *storage_lack(const struct storage *storage);

/* Evaluates an expression without pieces. `attribute` is the one that it came from, and `object`
 * the address of what it describes, if any. */
struct piece piece_evaluate(const struct code_place *place, Dwarf_Attribute *attribute,
                            const Dwarf_Op *ops, size_t count, const struct term *object);

static inline bool op_names_register(const Dwarf_Op *op, uint64_t *number)
{
    *number = op->atom == DW_OP_regx ? op->number : (uint64_t)op->atom - DW_OP_reg0;
    return op->atom == DW_OP_regx || (op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31);
}

/* Whether the frame base of the place's function is a register, as clang's is. */
bool frame_base_is_register(const struct code_place *place, uint64_t *number);
