/* src/code on its own: the scopes, variables, types and storage at an address of this program. */
#include "code/values/elements.h"
#include "unit.h"

struct account {
    long id;
    short history[4];
    unsigned is_open : 1, level : 5;
};

static volatile long sink;

long audit(struct account *account, int month);

__attribute__((noinline, used)) long audit(struct account *account, int month)
{
    return sink = account->history[month] + account->level;
}

static void a_parameter_leads_to_its_members(void **state)
{
    (void)state;
#ifndef __OPTIMIZE__
    skip(); /* the prologue of unoptimized code has not stored its parameters yet */
#endif
    struct object_store *store = object_store_new(&(struct symbol_options){0});
    struct object *object;
    struct symbol symbol;
    struct code_reader reader;
    assert_null(object_store_open(store, "/proc/self/exe", &object));
    assert_true(object_only_symbol(object, "audit", &symbol));
    reader_open(&reader, object);
    assert_null(reader.no_info);

    struct code_place place = place_at_address(&reader, symbol.range.start.v);
    variable_vec variables = {0};
    variables_local(&place, &variables);
    assert_string_equal(place.name, "audit");
    assert_int_equal(variables.count, 2);
    assert_string_equal(variables.items[1].name, "month");
    struct lvalue account = lvalue_of_variable(&place, &variables.items[0]);
    assert_string_equal(type_name(account.type), "struct account *");

    member_vec members = {0};
    assert_true(lvalue_record(&place, &account));
    assert_int_equal(type_members(&reader, account.type, &members), MEMBERS_ALL);
    assert_int_equal(members.count, 4);
    assert_int_equal(members.items[3].bit_size, 5);
    struct elements history;
    assert_true(elements_of(&place, lvalue_member(&place, account, &members.items[1]), &history));
    struct lvalue element =
        elements_at(&place, &history, term_leaf(&reader.arena, TERM_CONSTANT, 2));

    /* Both calling conventions pass the pointer in a register: rdi, or x0. */
    const struct term *load = storage_read(&place, &element.storage, sizeof(short));
    assert_int_equal(load->op, TERM_LOAD);
    assert_true(term_is_offset(load->left));
    assert_int_equal(load->left->right->number, offsetof(struct account, history[2]));
    assert_int_equal(load->left->left->op, TERM_REGISTER);
    assert_int_equal(load->left->left->number, ARCH_HOST == ARCH_X86_64 ? 5 : 0);

    vec_free(&members);
    vec_free(&variables);
    reader_close(&reader);
    object_store_free(store);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_parameter_leads_to_its_members)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
