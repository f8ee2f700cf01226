/* Values that are known only while the program runs, as trees of 64-bit arithmetic over registers
 * and memory. Terms never change, and live in an arena. One that needs a missing term is missing
 * too. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"

enum { TERM_WEIGHT_MAX = 2000 };

/* The commonest reason for a missing value. */
extern const char optimized_out[];

enum term_op {
    TERM_MISSING,  /* text says why */
    TERM_CONSTANT, /* number */
    TERM_REGISTER, /* number, as in DWARF */
    TERM_VECTOR,   /* the low 8 bytes of the vector or x87 register `number` */
    TERM_VECTOR_HIGH,
    TERM_THREAD_POINTER,
    TERM_IMAGE,   /* where the ELF address `number` is loaded */
    TERM_SPECIAL, /* text, which whoever reads the value must know */
    TERM_PASSED,  /* what the caller passed, by `entry_value`; `left` is the return address */
    TERM_LOAD,    /* `number` bytes at the address `left` */
    TERM_USER_LOAD,
    TERM_TEXT_LENGTH, /* the bytes before a NUL at the address `left`, but at most `number` */
    TERM_CHOICE,      /* condition ? left : right */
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
    TERM_FLOAT_ADD, /* these are on the bits of doubles */
    TERM_FLOAT_SUBTRACT,
    TERM_FLOAT_MULTIPLY,
    TERM_FLOAT_DIVIDE,
    TERM_FLOAT_EQUAL,
    TERM_FLOAT_LESS,
    TERM_TO_DOUBLE, /* `right` is the other number_form */
    TERM_FROM_DOUBLE,
};

/* What the bits of a term stand for. */
enum number_form { FORM_SIGNED, FORM_UNSIGNED, FORM_FLOAT, FORM_DOUBLE };

struct term {
    enum term_op op;
    uint32_t weight; /* nodes, as a walk would count them, up to TERM_WEIGHT_MAX */
    uint64_t number;
    union {
        const char *text;
        const struct entry_value *entry_value;
    };
    const struct term *left, *right, *condition;
};

/* Sets its weight. */
const struct term *term_make(struct arena *arena, struct term term);
const struct term *term_leaf(struct arena *arena, enum term_op op, uint64_t number);
const struct term *term_special(struct arena *arena, const char *text);
const struct term *term_load(struct arena *arena, const struct term *address, unsigned size,
                             bool is_user);
const struct term *term_choice(struct arena *arena, const struct term *condition,
                               const struct term *left, const struct term *right);
const struct term *term_missing(struct arena *arena, const char *reason);
/* `value` where `condition` holds, and elsewhere missing. */
const struct term *term_guard(struct arena *arena, const struct term *condition,
                              const struct term *value, const char *reason);
/* These fold constants. */
const struct term *term_binary(struct arena *arena, enum term_op op, const struct term *left,
                               const struct term *right);
const struct term *term_with(struct arena *arena, enum term_op op, const struct term *left,
                             uint64_t right);

const struct term *term_convert(struct arena *arena, const struct term *term, enum number_form from,
                                enum number_form to);
/* A floating-point operation on two floats, or two doubles. */
const struct term *term_float(struct arena *arena, enum term_op op, const struct term *left,
                              const struct term *right, enum number_form form);

/* Why it is missing, or NULL. */
static inline const char *term_lack(const struct term *term)
{
    return term->op == TERM_MISSING ? term->text : NULL;
}

static inline bool term_is_offset(const struct term *term)
{
    return term->op == TERM_ADD && term->right->op == TERM_CONSTANT;
}

/* Works out a binary operation. False if it divides by zero. */
bool term_apply(enum term_op op, uint64_t a, uint64_t b, uint64_t *out);
