#include "code/values/term.h"

#include <string.h>
#include <sys/param.h>

#include "base/map.h"

enum { MAX_WEIGHT = 2000 };

const char optimized_out[] = "optimized out";
static const char indirect_address[] = "at an address that a probe cannot compute";

static const struct term *make(struct arena *arena, struct term term)
{
    const struct term *parts[] = {term.left, term.right, term.condition};
    term.weight = 1;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        term.weight = MIN(term.weight + (parts[i] ? parts[i]->weight : 0), (uint32_t)MAX_WEIGHT);
    return arena_copy(arena, &term, sizeof term);
}

static uint64_t extend(uint64_t value, uint64_t bits, bool is_signed)
{
    if (!bits || bits >= 64)
        return value;
    uint64_t sign = UINT64_C(1) << (bits - 1), low = value & (2 * sign - 1);
    return is_signed ? (low ^ sign) - sign : low;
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
        return extend(a, b, op == TERM_SIGN_EXTEND);
    }
}

static bool apply(enum term_op op, uint64_t a, uint64_t b, uint64_t *out)
{
    if (op >= TERM_DIVIDE && op <= TERM_MODULO_UNSIGNED)
        return divide(op, a, b, out);
    *out = combine(op, a, b);
    return true;
}

const struct term *term_leaf(struct arena *arena, enum term_op op, uint64_t number)
{
    return make(arena, (struct term){.op = op, .number = number});
}

const struct term *term_special(struct arena *arena, const char *text)
{
    return make(arena, (struct term){.op = TERM_SPECIAL, .text = arena_strdup(arena, text)});
}

const struct term *term_load(struct arena *arena, const struct term *address, unsigned size,
                             bool is_user)
{
    enum term_op op = is_user ? TERM_USER_LOAD : TERM_LOAD;
    return make(arena, (struct term){.op = op, .number = size, .left = address});
}

const struct term *term_choice(struct arena *arena, const struct term *condition,
                               const struct term *left, const struct term *right)
{
    if (condition->op == TERM_CONSTANT)
        return condition->number ? left : right;
    return make(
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
    return make(arena, (struct term){.op = op, .left = left, .right = right});
}

static bool is_offset(const struct term *term)
{
    return term->op == TERM_ADD && term->right->op == TERM_CONSTANT;
}

const struct term *term_with(struct arena *arena, enum term_op op, const struct term *left,
                             uint64_t right)
{
    uint64_t folded;
    if (left->op == TERM_CONSTANT && apply(op, left->number, right, &folded))
        return term_leaf(arena, TERM_CONSTANT, folded);
    if (op == TERM_SUBTRACT)
        return term_with(arena, TERM_ADD, left, -right);
    if (op == TERM_ADD && left->op == TERM_IMAGE)
        return term_leaf(arena, TERM_IMAGE, left->number + right);
    if (op == TERM_ADD && is_offset(left))
        return term_with(arena, op, left->left, left->right->number + right);
    if ((!right && (op == TERM_ADD || op == TERM_SHIFT_LEFT || op == TERM_SHIFT_RIGHT)) ||
        (right >= 64 && (op == TERM_ZERO_EXTEND || op == TERM_SIGN_EXTEND)))
        return left;
    return make(
        arena,
        (struct term){.op = op, .left = left, .right = term_leaf(arena, TERM_CONSTANT, right)});
}

static bool is_load(const struct term *term)
{
    return term->op == TERM_LOAD || term->op == TERM_USER_LOAD;
}

static bool read_through(const struct term *address, bool is_user, struct fetch_read *read);

/* Whether the kernel can get the term by itself: a register, and loads at fixed offsets. */
static bool read_of(const struct term *term, struct fetch_read *read)
{
    if (term->op == TERM_REGISTER) {
        read->base = BASE_REGISTER;
        read->dwarf_register = term->number;
    } else if (term->op == TERM_SPECIAL) {
        read->base = BASE_SPECIAL;
        read->special = term->text;
    } else if (!is_load(term) || !read_through(term->left, term->op == TERM_USER_LOAD, read)) {
        return false;
    }
    read->size = is_load(term) ? term->number : 8;
    return true;
}

static bool read_through(const struct term *address, bool is_user, struct fetch_read *read)
{
    int64_t offset = is_offset(address) ? address->right->number : 0;
    const struct term *base = is_offset(address) ? address->left : address;
    if (base->op == TERM_IMAGE || base->op == TERM_CONSTANT) {
        read->base = base->op == TERM_IMAGE ? BASE_IMAGE : BASE_ABSOLUTE;
        read->address = base->number;
    } else if (!read_of(base, read) || read->size != 8 || read->depth == FETCH_MAX_DEPTH) {
        return false;
    }
    read->user_loads |= is_user << read->depth;
    read->offsets[read->depth++] = offset;
    return true;
}

static bool same_read(const struct fetch_read *a, const struct fetch_read *b)
{
    return a->base == b->base && a->dwarf_register == b->dwarf_register &&
           a->address == b->address && a->special == b->special && a->depth == b->depth &&
           a->size == b->size && !memcmp(a->offsets, b->offsets, sizeof a->offsets);
}

static size_t add_read(struct fetch *fetch, const struct fetch_read *read)
{
    for (size_t i = 0; i < fetch->read_count; i++)
        if (same_read(&fetch->reads[i], read))
            return i;
    if (fetch->read_count == FETCH_MAX_READS) {
        fetch->missing = "computed from too many places";
        return 0;
    }
    fetch->reads[fetch->read_count] = *read;
    return fetch->read_count++;
}

/* Replaces what the kernel must fetch with TERM_READ. */
static const struct term *lower(struct fetch *fetch, const struct term_site *site,
                                const struct term *term)
{
    struct fetch_read read = {0};
    if (!term || term->op == TERM_CONSTANT)
        return term;
    if (read_of(term, &read))
        return term_leaf(site->arena, TERM_READ, add_read(fetch, &read));
    if (is_load(term) || (term->op == TERM_IMAGE && site->is_kernel)) {
        fetch->missing = is_load(term) ? indirect_address : "a constant address in the kernel";
        return term;
    }
    if (term->op == TERM_IMAGE) {
        const struct term *here = term_leaf(site->arena, TERM_REGISTER, site->program_counter);
        return term_with(site->arena, TERM_ADD, lower(fetch, site, here),
                         term->number - site->address);
    }
    struct term lowered = *term;
    lowered.condition = lower(fetch, site, term->condition);
    lowered.left = lower(fetch, site, term->left);
    lowered.right = lower(fetch, site, term->right);
    return make(site->arena, lowered);
}

static bool evaluate(const struct fetch *fetch, const struct term *term, const uint64_t *results,
                     uint64_t *out)
{
    uint64_t a, b;
    switch (term->op) {
    case TERM_CONSTANT:
        *out = term->number;
        return true;
    case TERM_READ:
        *out = extend(results[term->number], 8 * fetch->reads[term->number].size, false);
        return true;
    case TERM_CHOICE:
        return evaluate(fetch, term->condition, results, &a) &&
               evaluate(fetch, a ? term->left : term->right, results, out);
    default:
        return evaluate(fetch, term->left, results, &a) &&
               evaluate(fetch, term->right, results, &b) && apply(term->op, a, b, out);
    }
}

static bool is_arithmetic(const struct term *term)
{
    if (term->op == TERM_CONSTANT || term->op == TERM_READ)
        return true;
    return ((term->op >= TERM_ADD && term->op <= TERM_DIVIDE) || term->op >= TERM_ZERO_EXTEND) &&
           is_arithmetic(term->left) && is_arithmetic(term->right);
}

/* clang can describe a loop's counter as a register minus its own first value, but name the same
 * register for both. The result is then a constant, and a false one. */
static bool cancels_out(const struct fetch *fetch)
{
    uint64_t results[2][FETCH_MAX_READS], values[2];
    if (!fetch->read_count || fetch->value->op == TERM_READ || !is_arithmetic(fetch->value))
        return false;
    for (size_t i = 0; i < FETCH_MAX_READS; i++) {
        results[0][i] = hash_mix(1, 2 * i + 2);
        results[1][i] = ~results[0][i];
    }
    return evaluate(fetch, fetch->value, results[0], &values[0]) &&
           evaluate(fetch, fetch->value, results[1], &values[1]) && values[0] == values[1];
}

void fetch_set_value(struct fetch *fetch, const struct term_site *site, const struct term *value)
{
    if (value->weight >= MAX_WEIGHT) {
        fetch->missing = "computed by too long an expression";
        return;
    }
    /* Bits above the type's size do not matter, so neither does how they are filled. */
    while ((value->op == TERM_ZERO_EXTEND || value->op == TERM_SIGN_EXTEND) &&
           value->right->number >= 8U * fetch->type.size)
        value = value->left;
    fetch->value = lower(fetch, site, value);
    if (!fetch->missing && cancels_out(fetch))
        fetch->missing = optimized_out;
    fetch->is_plain = fetch->value->op == TERM_CONSTANT ||
                      (fetch->value->op == TERM_READ && fetch->reads[0].size >= fetch->type.size);
}

void fetch_set_string(struct fetch *fetch, const struct term *address, bool is_user)
{
    struct fetch_read read = {.is_string = true};
    if (address->weight >= MAX_WEIGHT || !read_through(address, is_user, &read)) {
        fetch->missing = indirect_address;
        return;
    }
    add_read(fetch, &read);
    fetch->is_plain = true;
}

bool fetch_evaluate(const struct fetch *fetch, const uint64_t *read_results, uint64_t *out)
{
    uint64_t value;
    if (!evaluate(fetch, fetch->value, read_results, &value))
        return false;
    *out = extend(value >> fetch->bit_offset,
                  fetch->bit_size ? fetch->bit_size : 8 * fetch->type.size, fetch->type.is_signed);
    return true;
}
