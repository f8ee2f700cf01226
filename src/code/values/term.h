/* Values that are known only when a probe is hit, as trees of 64-bit arithmetic over registers and
 * memory. Terms never change, and live in an arena. Private to src/probe. */
#pragma once

#include "base/arena.h"
#include "probe/values/fetch.h"

/* The commonest reason for a missing value. */
extern const char optimized_out[];

enum term_op {
    TERM_CONSTANT, /* number */
    TERM_REGISTER, /* number, as in DWARF */
    TERM_IMAGE,    /* where the ELF address `number` is loaded */
    TERM_SPECIAL,  /* text, a word of tracefs */
    TERM_READ,     /* the result of the fetch's read `number` */
    TERM_LOAD,     /* `number` bytes at the address `left` */
    TERM_USER_LOAD,
    TERM_CHOICE, /* condition ? left : right */
    TERM_ADD,
    TERM_SUBTRACT,
    TERM_MULTIPLY,
    TERM_DIVIDE,
    TERM_DIVIDE_UNSIGNED,
    TERM_MODULO,
    TERM_MODULO_UNSIGNED,
    TERM_AND,
    TERM_OR,
    TERM_XOR,
    TERM_SHIFT_LEFT,
    TERM_SHIFT_RIGHT,
    TERM_SHIFT_RIGHT_SIGNED,
    TERM_EQUAL,
    TERM_LESS,
    TERM_LESS_UNSIGNED,
    TERM_ZERO_EXTEND, /* from the low `right` bits */
    TERM_SIGN_EXTEND,
};

struct term {
    enum term_op op;
    uint32_t weight; /* nodes, as a walk would count them; it saturates */
    uint64_t number;
    const char *text;
    const struct term *left, *right, *condition;
};

const struct term *term_leaf(struct arena *arena, enum term_op op, uint64_t number);
const struct term *term_special(struct arena *arena, const char *text);
const struct term *term_load(struct arena *arena, const struct term *address, unsigned size,
                             bool is_user);
const struct term *term_choice(struct arena *arena, const struct term *condition,
                               const struct term *left, const struct term *right);
/* These fold constants. */
const struct term *term_binary(struct arena *arena, enum term_op op, const struct term *left,
                               const struct term *right);
const struct term *term_with(struct arena *arena, enum term_op op, const struct term *left,
                             uint64_t right);

/* Where a term is evaluated. */
struct term_site {
    struct arena *arena;
    uint64_t address;
    unsigned program_counter;
    bool is_kernel;
};

/* Fill in the reads and the arithmetic of a fetch whose type is set, or say why it is missing. */
void fetch_set_value(struct fetch *fetch, const struct term_site *site, const struct term *value);
void fetch_set_string(struct fetch *fetch, const struct term *address, bool is_user);
