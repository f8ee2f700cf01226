#include "code/values/term.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "base/bits.h"

const char optimized_out[] = "optimized out";

const struct term *term_make(struct arena *arena, struct term term)
{
    const struct term *parts[] = {term.left, term.right, term.condition};
    if (term.op == TERM_CHOICE && term_lack(term.condition))
        return term.condition;
    if (term.left && term_lack(term.left) && (term.op != TERM_CHOICE || term_lack(term.right)))
        return term.left;
    if (term.right && term_lack(term.right) && term.op != TERM_CHOICE)
        return term.right;
    term.weight = 1;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        term.weight =
            MIN(term.weight + (parts[i] ? parts[i]->weight : 0), (uint32_t)TERM_WEIGHT_MAX);
    return arena_copy(arena, &term, sizeof term);
}

static bool divide(enum term_op op, uint64_t a, uint64_t b, uint64_t *out)
{
    if (!b)
        return false;
    if (op == TERM_DIVIDE_UNSIGNED || op == TERM_MODULO_UNSIGNED)
        *out = op == TERM_DIVIDE_UNSIGNED ? a / b : a % b;
    else if (b == UINT64_MAX) /* the smallest number divided by -1 would trap */
        *out = op == TERM_DIVIDE ? -a : 0;
    else
        *out = op == TERM_DIVIDE ? (int64_t)a / (int64_t)b : (int64_t)a % (int64_t)b;
    return true;
}

static uint64_t combine(enum term_op op, uint64_t a, uint64_t b)
{
    switch (op) {
    case TERM_ADD:
        return a + b;
    case TERM_SUBTRACT:
        return a - b;
    case TERM_MULTIPLY:
        return a * b;
    case TERM_AND:
        return a & b;
    case TERM_OR:
        return a | b;
    case TERM_XOR:
        return a ^ b;
    case TERM_SHIFT_LEFT:
        return b < 64 ? a << b : 0;
    case TERM_SHIFT_RIGHT:
        return b < 64 ? a >> b : 0;
    case TERM_SHIFT_RIGHT_SIGNED:
        return (int64_t)a >> MIN(b, 63U);
    case TERM_EQUAL:
        return a == b;
    case TERM_LESS:
        return (int64_t)a < (int64_t)b;
    case TERM_LESS_UNSIGNED:
        return a < b;
    default:
        return bits_extend(a, b, op == TERM_SIGN_EXTEND);
    }
}

union number {
    uint64_t bits;
    float narrow;
    double wide;
};

static uint64_t convert(enum term_op op, union number a, enum number_form form)
{
    union number result = {0};
    if (op == TERM_TO_DOUBLE)
        result.wide = form == FORM_FLOAT    ? a.narrow
                      : form == FORM_SIGNED ? (double)(int64_t)a.bits
                                            : (double)a.bits;
    else if (form == FORM_FLOAT)
        result.narrow = (float)a.wide;
    else if (a.wide > -0x1p63 && a.wide < 0x1p64)
        result.bits = a.wide < 0 ? (uint64_t)(int64_t)a.wide : (uint64_t)a.wide;
    else
        result.bits = UINT64_C(1) << 63; /* as x86-64 converts what does not fit */
    return result.bits;
}

static uint64_t combine_floats(enum term_op op, union number a, union number b)
{
    switch (op) {
    case TERM_FLOAT_ADD:
        return (union number){.wide = a.wide + b.wide}.bits;
    case TERM_FLOAT_SUBTRACT:
        return (union number){.wide = a.wide - b.wide}.bits;
    case TERM_FLOAT_MULTIPLY:
        return (union number){.wide = a.wide * b.wide}.bits;
    case TERM_FLOAT_DIVIDE:
        return (union number){.wide = a.wide / b.wide}.bits;
    case TERM_FLOAT_EQUAL:
        return a.wide == b.wide;
    case TERM_FLOAT_LESS:
        return a.wide < b.wide;
    default:
        return convert(op, a, b.bits);
    }
}

bool term_apply(enum term_op op, uint64_t a, uint64_t b, uint64_t *out)
{
    if (op >= TERM_DIVIDE && op <= TERM_MODULO_UNSIGNED)
        return divide(op, a, b, out);
    *out = op >= TERM_FLOAT_ADD ? combine_floats(op, (union number){a}, (union number){b})
                                : combine(op, a, b);
    return true;
}

const struct term *term_leaf(struct arena *arena, enum term_op op, uint64_t number)
{
    return term_make(arena, (struct term){.op = op, .number = number});
}

const struct term *term_special(struct arena *arena, const char *text)
{
    return term_make(arena, (struct term){.op = TERM_SPECIAL, .text = arena_strdup(arena, text)});
}

const struct term *term_load(struct arena *arena, const struct term *address, unsigned size,
                             bool is_user)
{
    enum term_op op = is_user ? TERM_USER_LOAD : TERM_LOAD;
    return term_make(arena, (struct term){.op = op, .number = size, .left = address});
}

const struct term *term_choice(struct arena *arena, const struct term *condition,
                               const struct term *left, const struct term *right)
{
    if (condition->op == TERM_CONSTANT)
        return condition->number ? left : right;
    return term_make(
        arena,
        (struct term){.op = TERM_CHOICE, .condition = condition, .left = left, .right = right});
}

const struct term *term_missing(struct arena *arena, const char *reason)
{
    return term_make(arena, (struct term){.op = TERM_MISSING, .text = reason});
}

const struct term *term_guard(struct arena *arena, const struct term *condition,
                              const struct term *value, const char *reason)
{
    return term_choice(arena, condition, value, term_missing(arena, reason));
}

const struct term *term_binary(struct arena *arena, enum term_op op, const struct term *left,
                               const struct term *right)
{
    if (right->op == TERM_CONSTANT)
        return term_with(arena, op, left, right->number);
    if (op == TERM_ADD && left->op == TERM_CONSTANT)
        return term_with(arena, op, right, left->number);
    return term_make(arena, (struct term){.op = op, .left = left, .right = right});
}

const struct term *term_with(struct arena *arena, enum term_op op, const struct term *left,
                             uint64_t right)
{
    uint64_t folded;
    if (left->op == TERM_CONSTANT && term_apply(op, left->number, right, &folded))
        return term_leaf(arena, TERM_CONSTANT, folded);
    if (op == TERM_SUBTRACT)
        return term_with(arena, TERM_ADD, left, -right);
    if (op == TERM_ADD && left->op == TERM_IMAGE)
        return term_leaf(arena, TERM_IMAGE, left->number + right);
    if (op == TERM_ADD && term_is_offset(left))
        return term_with(arena, op, left->left, left->right->number + right);
    if ((!right && (op == TERM_ADD || op == TERM_SHIFT_LEFT || op == TERM_SHIFT_RIGHT)) ||
        (right == 1 && (op == TERM_MULTIPLY || op == TERM_DIVIDE_UNSIGNED)) ||
        (right >= 64 && (op == TERM_ZERO_EXTEND || op == TERM_SIGN_EXTEND)))
        return left;
    return term_make(
        arena,
        (struct term){.op = op, .left = left, .right = term_leaf(arena, TERM_CONSTANT, right)});
}

const struct term *term_convert(struct arena *arena, const struct term *term, enum number_form from,
                                enum number_form to)
{
    if (from == to || (from < FORM_FLOAT && to < FORM_FLOAT))
        return term;
    if (from != FORM_DOUBLE)
        term = term_with(arena, TERM_TO_DOUBLE, term, from);
    return to == FORM_DOUBLE ? term : term_with(arena, TERM_FROM_DOUBLE, term, to);
}

/* Rounding twice is harmless, since a double has over twice the digits of a float. */
const struct term *term_float(struct arena *arena, enum term_op op, const struct term *left,
                              const struct term *right, enum number_form form)
{
    const struct term *result = term_binary(arena, op, term_convert(arena, left, form, FORM_DOUBLE),
                                            term_convert(arena, right, form, FORM_DOUBLE));
    return op >= TERM_FLOAT_EQUAL ? result : term_convert(arena, result, FORM_DOUBLE, form);
}
