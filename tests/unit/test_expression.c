#include <dwarf.h>

#include "base/alloc.h"
#include "code/values/expression.h"
#include "unit.h"

/* Registers below 17 hold 1000 times their number; memory above 0 holds its address plus one. */
static bool read_register(void *argument, unsigned number, uint64_t *out)
{
    (void)argument;
    *out = 1000 * (uint64_t)number;
    return number < 17;
}

static bool read_memory(void *argument, uint64_t address, unsigned size, uint64_t *out)
{
    (void)argument;
    *out = size == 8 ? address + 1 : (address + 1) % (UINT64_C(1) << 8 * size);
    return address > 0;
}

static const uint64_t cfa = 500;
static const struct expression_machine machine = {read_register, read_memory, .cfa = &cfa};

static void check(const Dwarf_Op *ops, size_t count, enum expression_outcome outcome, int64_t value)
{
    uint64_t result = 0;
    assert_int_equal(expression_evaluate(ops, count, &machine, &result), outcome);
    if (outcome == EXPRESSION_ADDRESS || outcome == EXPRESSION_VALUE)
        assert_int_equal(result, value);
}

#define CHECK(outcome, value, ...)                                                                 \
    check((const Dwarf_Op[]){__VA_ARGS__}, COUNT_OF(((const Dwarf_Op[]){__VA_ARGS__})),            \
          EXPRESSION_##outcome, value)
#define OP(name) ((Dwarf_Op){.atom = DW_OP_##name})
#define WITH(name, operand) ((Dwarf_Op){.atom = DW_OP_##name, .number = (Dwarf_Word)(operand)})
#define AT(place, name, operand)                                                                   \
    ((Dwarf_Op){.atom = DW_OP_##name, .number = (Dwarf_Word)(operand), .offset = (place)})

static void addresses_and_values_are_told_apart(void **state)
{
    (void)state;
    CHECK(ADDRESS, 5992, WITH(breg6, -8));
    CHECK(VALUE, 5002, WITH(breg5, 2), OP(stack_value));
    CHECK(VALUE, 3000, OP(reg3));
    CHECK(ADDRESS, 5993, WITH(breg6, -8), OP(deref));
    CHECK(ADDRESS, 6001 % 256, OP(breg6), WITH(deref_size, 1));
    CHECK(ADDRESS, 508, OP(call_frame_cfa), WITH(plus_uconst, 8));
}

static void the_rule_of_a_plt_entry(void **state)
{
    (void)state;
    for (int at = 0; at < 16; at++)
        CHECK(ADDRESS, at >= 11 ? 7016 : 7008, WITH(breg7, 8), WITH(breg16, at), OP(lit15), OP(and),
              OP(lit11), OP(ge), OP(lit3), OP(shl), OP(plus));
}

static void arithmetic_is_signed_where_dwarf_says_so(void **state)
{
    (void)state;
    CHECK(ADDRESS, -3, WITH(consts, -7), OP(lit2), OP(div));
    CHECK(ADDRESS, INT64_MIN, WITH(consts, INT64_MIN), WITH(consts, -1), OP(div));
    CHECK(ADDRESS, -4, WITH(consts, -7), OP(lit1), OP(shra));
    CHECK(ADDRESS, 0, OP(lit1), WITH(constu, 64), OP(shl));
    CHECK(ADDRESS, 1, WITH(consts, -1), OP(lit0), OP(lt));
    CHECK(ADDRESS, 7, WITH(consts, -7), OP(abs));
    CHECK(ADDRESS, 3, OP(lit2), OP(lit5), OP(swap), OP(minus));
    /* 1 2 3 becomes 3 1 2. */
    CHECK(ADDRESS, 4, OP(lit1), OP(lit2), OP(lit3), OP(rot), OP(minus), OP(minus));
}

static void branches(void **state)
{
    (void)state;
    CHECK(ADDRESS, 7, AT(0, lit7, 0), AT(1, lit1, 0), AT(2, bra, 1), AT(5, neg, 0));
    CHECK(ADDRESS, -7, AT(0, lit7, 0), AT(1, lit0, 0), AT(2, bra, 1), AT(5, neg, 0));
    CHECK(MALFORMED, 0, AT(0, skip, -3));
    CHECK(MALFORMED, 0, AT(0, lit1, 0), AT(1, skip, -2), AT(4, lit1, 0));
}

static void what_cannot_be_had_is_refused(void **state)
{
    (void)state;
    CHECK(NO_REGISTER, 0, OP(breg20));
    CHECK(NO_REGISTER, 0, OP(fbreg));
    CHECK(NO_MEMORY, 0, OP(lit0), OP(deref));
    CHECK(UNSUPPORTED, 0, OP(entry_value));
    CHECK(UNSUPPORTED, 0, OP(reg3), WITH(piece, 4));
    CHECK(MALFORMED, 0, OP(lit1), OP(plus));
    CHECK(MALFORMED, 0, OP(lit1), OP(lit0), OP(mod));
    CHECK(MALFORMED, 0, AT(0, lit1, 0), AT(1, skip, -4));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(addresses_and_values_are_told_apart),
        cmocka_unit_test(the_rule_of_a_plt_entry),
        cmocka_unit_test(arithmetic_is_signed_where_dwarf_says_so),
        cmocka_unit_test(branches),
        cmocka_unit_test(what_cannot_be_had_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
