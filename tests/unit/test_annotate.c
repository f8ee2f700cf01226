#include "annotate/costs.h"
#include "base/buf.h"
#include "unit.h"

static volatile long sink;

__attribute__((noinline, used)) static void specimen(long count)
{
    while (count--)
        sink = sink * 31 + count;
}

enum { SAMPLES = 5 };

/* One sample at each address, all of them credited to the listed function. */
static struct costs *weigh_addresses(const struct listing *listing, const uint64_t *addresses)
{
    struct object *object = listing->function->object;
    struct location places[SAMPLES];
    struct selection_node nodes[SAMPLES];
    struct weight before[SAMPLES + 1] = {0};
    const struct frames *frames[SAMPLES];
    for (uint32_t i = 0; i < SAMPLES; i++) {
        places[i] = (struct location){.object = object};
        assert_true(object_elf_to_offset(object, (elf_addr){addresses[i]}, &places[i].offset));
        nodes[i] = (struct selection_node){i, NO_NODE, i + 1};
        before[i + 1] = (struct weight){i + 1, 10.0 * (i + 1)};
        frames[i] = listing->instructions.items[0].frames;
    }
    struct locations locations = {.places = {places, SAMPLES, SAMPLES},
                                  .frames = {frames, SAMPLES, SAMPLES}};
    struct profile profile = {.locations = &locations};
    struct selection selection = {.profile = &profile,
                                  .total = before[SAMPLES],
                                  .nodes = {nodes, SAMPLES, SAMPLES},
                                  .before = before,
                                  .frames = frames,
                                  .location_count = SAMPLES};
    struct costs *costs = costs_new(listing);
    costs_weigh(costs, &selection);
    costs_weigh(costs, &selection);
    return costs;
}

static void an_address_counts_for_its_instruction_or_is_a_range_error(void **state)
{
    (void)state;
    struct object_store *store = object_store_new(&(struct symbol_options){0});
    struct object *object;
    function_vec found = {0};
    struct listing *listing;
    assert_null(object_store_open(store, "/proc/self/exe", &object));
    assert_null(object_find_functions(object, "specimen", &found));
    assert_null(listing_build(found.items[0], &(struct annotate_options){0}, &listing));

    size_t wide = 1, last = listing->instructions.count - 1;
    while (listing->instructions.items[wide].size < 3)
        wide++;
    uint64_t start = listing->ranges.items[0].start.v, end = vec_last(&listing->ranges).end.v;
    uint64_t inside = listing->instructions.items[wide].address.v + 2;
    struct costs *costs =
        weigh_addresses(listing, (uint64_t[SAMPLES]){start - 1, start, inside, end - 1, end});

    const struct cost *instructions = costs->by_kind[COST_INSTRUCTION];
    assert_int_equal(instructions[0].self.samples, 1);
    assert_int_equal(instructions[wide].self.samples, 1);
    assert_int_equal(instructions[last].self.period, 10);
    assert_int_equal(costs->whole.own.samples, 3);
    assert_int_equal(costs->outside.samples, 2);
    note_vec notes = {0};
    costs_add_notes(costs, &notes);
    assert_int_equal(notes.count, 1);
    assert_string_equal(notes.items[0].problem, "range-error");

    vec_free(&notes);
    vec_free(&found);
    costs_free(costs);
    listing_free(listing);
    object_store_free(store);
}

/* Under each byte: k for a keyword, l for a literal, c for a comment, and a dot for the rest. */
static void assert_tokens(struct highlighter *highlighter, const char *line, const char *expected)
{
    struct buf kinds = {0};
    highlighter->rest = line;
    for (struct token token; highlighter_next(highlighter, &token);)
        buf_repeat(&kinds, ".klc"[token.kind], token.length);
    assert_string_equal(buf_text(&kinds), expected);
    buf_free(&kinds);
}

static void source_is_highlighted(void **state)
{
    (void)state;
    struct highlighter c = {.language = language_of_path("/src/a.c")};
    assert_tokens(&c, "if (iffy) x = \"/*\\\"\" + 0x1f; /* a", "kk............llllll...llll..cccc");
    assert_tokens(&c, "int */ class '\"' // if", "cccccc.......lll.ccccc");
    struct highlighter cpp = {.language = language_of_path("/usr/include/c++/12/vector")};
    assert_tokens(&cpp, "class A1 1'000", "kkkkk....lllll");
    struct highlighter rust = {.language = language_of_path("lib.rs")};
    assert_tokens(&rust, "fn f<'a>(c: 'x') 0..9", "kk..........lll..l..l");
    struct highlighter other = {.language = language_of_path("memcpy.S")};
    assert_tokens(&other, "if 1", "....");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_address_counts_for_its_instruction_or_is_a_range_error),
        cmocka_unit_test(source_is_highlighted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
