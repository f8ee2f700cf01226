#include "unit.h"

#include "base/alloc.h"
#include "base/search.h"

static void alternatives_and_exclusions(void **state)
{
    (void)state;
    assert_true(search_matches("Curve::price", "Book|Curve"));
    assert_true(search_matches("Book::score", "curve|book|"));
    assert_false(search_matches("book", "Book|Curve"));
    assert_true(search_matches("main", "!std"));
    assert_false(search_matches("std::sort", "!std"));
    assert_true(search_matches("Book::sort", "sort !std"));
    assert_false(search_matches("std::sort", "sort|!std"));
    assert_false(search_matches("main", "sort !std"));
    assert_false(search_matches("__gnu_cxx::f", "!std|!__gnu"));
}

static void operators_are_found_as_they_are(void **state)
{
    (void)state;
    static const char *const names[] = {"operator|", "operator[]", "operator||", "operator|=",
                                        "operator!", "operator!=", "a || b",     "a | b",
                                        "x |= 1",    "!= 0",       "|"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_true(search_matches(names[i], names[i]));
        assert_false(search_matches("operator+ a b x 1 0", names[i]));
    }
    assert_true(search_matches("Flags::operator[]", "Book|operator[]"));
    assert_true(search_matches("a|b", "a\\|b"));
    assert_false(search_matches("a", "a\\|b"));
    assert_false(search_matches("x", "\\!done"));
}

static void the_earliest_wanted_term_is_highlighted(void **state)
{
    (void)state;
    size_t length;
    assert_string_equal(search_find("std::Curve of Book", "Book|Curve !std", &length),
                        "Curve of Book");
    assert_int_equal(length, strlen("Curve"));
    assert_null(search_find("main", "!std", &length));
    assert_null(search_find("main", "", &length));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(alternatives_and_exclusions),
        cmocka_unit_test(operators_are_found_as_they_are),
        cmocka_unit_test(the_earliest_wanted_term_is_highlighted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
