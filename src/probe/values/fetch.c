#include "probe/values/fetch.h"

#include "base/bits.h"
#include "code/scopes/place.h"
#include "code/values/term.h"

static const char indirect_address[] = "at an address that a probe cannot compute";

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
    int64_t offset = term_is_offset(address) ? address->right->number : 0;
    const struct term *base = term_is_offset(address) ? address->left : address;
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
static const struct term *lower(struct fetch *fetch, const struct code_place *place,
                                const struct term *term)
{
    struct fetch_read read = {0};
    if (!term || term->op == TERM_CONSTANT)
        return term;
    if (read_of(term, &read))
        return term_leaf(&place->reader->arena, TERM_READ, add_read(fetch, &read));
    if (is_load(term) || (term->op == TERM_IMAGE && object_is_kernel(place->reader->object))) {
        fetch->missing = is_load(term) ? indirect_address : "a constant address in the kernel";
        return term;
    }
    if (term->op == TERM_IMAGE) {
        const struct term *here = term_leaf(&place->reader->arena, TERM_REGISTER,
                                            place->reader->registers->program_counter);
        return term_with(&place->reader->arena, TERM_ADD, lower(fetch, place, here),
                         term->number - place->address);
    }
    struct term lowered = *term;
    lowered.condition = lower(fetch, place, term->condition);
    lowered.left = lower(fetch, place, term->left);
    lowered.right = lower(fetch, place, term->right);
    return term_make(&place->reader->arena, lowered);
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
        *out = bits_extend(results[term->number], 8 * fetch->reads[term->number].size, false);
        return true;
    case TERM_CHOICE:
        return evaluate(fetch, term->condition, results, &a) &&
               evaluate(fetch, a ? term->left : term->right, results, out);
    default:
        return evaluate(fetch, term->left, results, &a) &&
               evaluate(fetch, term->right, results, &b) && term_apply(term->op, a, b, out);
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

void fetch_set_value(struct fetch *fetch, const struct code_place *place, const struct term *value)
{
    if (value->weight >= TERM_WEIGHT_MAX) {
        fetch->missing = "computed by too long an expression";
        return;
    }
    /* Bits above the type's size do not matter, so neither does how they are filled. */
    while ((value->op == TERM_ZERO_EXTEND || value->op == TERM_SIGN_EXTEND) &&
           value->right->number >= 8U * fetch->type.size)
        value = value->left;
    fetch->value = lower(fetch, place, value);
    if (!fetch->missing && cancels_out(fetch))
        fetch->missing = optimized_out;
    fetch->is_plain = fetch->value->op == TERM_CONSTANT ||
                      (fetch->value->op == TERM_READ && fetch->reads[0].size >= fetch->type.size);
}

void fetch_set_string(struct fetch *fetch, const struct term *address, bool is_user)
{
    struct fetch_read read = {.is_string = true};
    if (address->weight >= TERM_WEIGHT_MAX || !read_through(address, is_user, &read)) {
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
    *out = bits_extend(value >> fetch->bit_offset,
                       fetch->bit_size ? fetch->bit_size : 8 * fetch->type.size,
                       fetch->type.is_signed);
    return true;
}
