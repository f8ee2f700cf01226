#include "code/values/term.h"

#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/bits.h"

const char optimized_out[] = "optimized out";

const struct term *term_make(struct arena *arena, struct term term)
{
    const struct term *parts[] = {term.left, term.right, term.condition};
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

bool term_apply(enum term_op op, uint64_t a, uint64_t b, uint64_t *out)
{
    if (op >= TERM_DIVIDE && op <= TERM_MODULO_UNSIGNED)
        return divide(op, a, b, out);
    *out = combine(op, a, b);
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
        (right >= 64 && (op == TERM_ZERO_EXTEND || op == TERM_SIGN_EXTEND)))
        return left;
    return term_make(
        arena,
        (struct term){.op = op, .left = left, .right = term_leaf(arena, TERM_CONSTANT, right)});
}
