#include "base/map.h"
#include "probe/grammar/definition.h"
#include "unit.h"

static uint64_t seed = 1;

static size_t below(size_t limit)
{
    seed = hash_mix(seed, 0x5eed);
    return seed % limit;
}

#define ONE_OF(...)                                                                                \
    ((const char *const[]){                                                                        \
        __VA_ARGS__})[below(sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *))]

static void assert_same_text(const char *a, const char *b)
{
    assert_string_equal(a ? a : "(none)", b ? b : "(none)");
}

static void assert_same_definition(const struct probe_definition *a,
                                   const struct probe_definition *b)
{
    assert_same_text(a->group, b->group);
    assert_same_text(a->event, b->event);
    assert_int_equal(a->point.kind, b->point.kind);
    assert_same_text(a->point.function, b->point.function);
    assert_same_text(a->point.file, b->point.file);
    assert_same_text(a->point.pattern, b->point.pattern);
    assert_int_equal(a->point.line, b->point.line);
    assert_int_equal(a->point.column, b->point.column);
    assert_int_equal(a->point.offset, b->point.offset);
    assert_int_equal(a->arguments.count, b->arguments.count);
    for (size_t i = 0; i < a->arguments.count; i++) {
        assert_same_text(a->arguments.items[i].name, b->arguments.items[i].name);
        assert_same_text(a->arguments.items[i].expression, b->arguments.items[i].expression);
        assert_same_text(a->arguments.items[i].type, b->arguments.items[i].type);
    }
}

static void assert_round_trip(const struct probe_definition *definition)
{
    struct buf text = {0};
    struct probe_definition again;
    probe_definition_print(definition, &text);
    struct error *error = probe_definition_parse(text.data, &again);
    if (error)
        fail_msg("%s", error->message);
    assert_same_definition(definition, &again);
    probe_definition_free(&again);
    buf_free(&text);
}

static struct probe_point random_point(void)
{
    struct probe_point point = {.kind = below(POINT_PATTERN + 1)};
    if (point.kind < POINT_LINE || below(2))
        point.function =
            ONE_OF("f", "f.part.0", "shop::Cart::add(int, double) const", "max<unsigned int>",
                   "a::operator<<", "a::operator+", "operator==", "a::operator%", "operator()",
                   "vfs_*", "<r::Grid<u32> as r::Walk>::step", "(anonymous namespace)::g", "main.c",
                   "odd name", "r::main::{closure#0}", "un(closed", "a=b", "it's", "x@y");
    if (!point.function || below(2))
        point.file = ONE_OF("a.c", "/usr/include/c++/12/vector", "vector", "my dir/a+b.cpp",
                            "a:b.h", "../x.rs");
    if (point.kind == POINT_OFFSET)
        point.offset = below(5000);
    if (point.kind == POINT_LINE) {
        point.line = below(900) + !point.function;
        point.column = below(3) * 17;
    }
    if (point.kind == POINT_PATTERN)
        point.pattern = ONE_OF("x=*", "*a + b*;", "puts(\"a b\")*", "a\\ b", "*[0-9]%@:*", "'c'*");
    return point;
}

static void printed_definitions_parse_back(void **state)
{
    (void)state;
    for (int round = 0; round < 20000; round++) {
        struct probe_definition definition = {.point = random_point(),
                                              .event = ONE_OF(NULL, "e", "_x9", "operators")};
        definition.group = definition.event ? ONE_OF(NULL, "g") : NULL;
        for (size_t i = below(4); i > 0; i--)
            vec_push(&definition.arguments,
                     (struct probe_argument){
                         .name = ONE_OF(NULL, "n"),
                         .expression = ONE_OF("v", "this->a.b[3]->c", "ns::v", "p[-1]", "%di",
                                              "+8(-16(%bp))", "@sym+4", "$stack2"),
                         .type = ONE_OF(NULL, "u8", "s64", "x32", "string", "ustring")});
        assert_round_trip(&definition);
        vec_free(&definition.arguments);
    }
}

static void any_text_is_refused_with_a_caret_or_round_trips(void **state)
{
    size_t accepted = 0;
    (void)state;
    for (int round = 0; round < 100000; round++) {
        struct buf text = {0};
        for (size_t i = below(7); i > 0; i--)
            buf_puts(&text,
                     ONE_OF("f", "g", "a.c", ":", "::", "7", "+", "%return", "%", "@", ";", "=",
                            " ", "(", ")", "<", ">", "\\", "\"", "'", "->", ".", "[", "]", "$vars",
                            "operator", "/", "*", "\xff", "\n", " const", " new"));
        struct probe_definition definition;
        struct text_span columns;
        struct error *error = probe_definition_parse(buf_text(&text), &definition);
        if (error) {
            assert_true(error->is_usage);
            assert_true(probe_error_split(error, &columns));
            assert_in_range(columns.start, 0, text.length);
        } else {
            assert_round_trip(&definition);
            probe_definition_free(&definition);
            accepted++;
        }
        error_free(error);
        buf_free(&text);
    }
    assert_true(accepted > 1000);
}

static void awkward_definitions_round_trip(void **state)
{
    static const char *const texts[] = {
        "f;a\"b'\\",     /* a pattern with both quotes and a last backslash */
        "f(int)  const", /* arguments that could pass for the end of a name */
        "\");\")  const\xff", "f@a)  const=n", "a::operator  new"};
    (void)state;
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct probe_definition definition;
        assert_null(probe_definition_parse(texts[i], &definition));
        assert_round_trip(&definition);
        probe_definition_free(&definition);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(printed_definitions_parse_back),
        cmocka_unit_test(any_text_is_refused_with_a_caret_or_round_trips),
        cmocka_unit_test(awkward_definitions_round_trip),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
