#include "unit.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utime.h>
#include <zstd.h>

#include "base/buf.h"
#include "base/intern.h"
#include "base/text.h"
#include "symbols/dwarf/source_file.h"
#include "symbols/elf/file.h"
#include "symbols/elf/inflate.h"
#include "symbols/jit/generated.h"
#include "symbols/jit/jit_map.h"
#include "symbols/names/demangle.h"
#include "symbols/names/range_index.h"
#include "symbols/object_private.h"

static void check_lookups(const range_index *index, uint64_t address)
{
    const struct indexed_range *innermost = NULL, *greatest = NULL;
    vec_each (range, index) {
        if (address < range->start || address >= range->end)
            continue;
        if (!innermost || range->start > innermost->start ||
            (range->start == innermost->start && range->end <= innermost->end))
            innermost = range;
        if (!greatest || range->value > greatest->value)
            greatest = range;
    }
    assert_ptr_equal(range_index_find(index, address), innermost);
    assert_ptr_equal(range_index_find_greatest(index, address), greatest);
}

static void ranges_are_found_as_by_looking_at_each(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int round = 0; round < 200; round++) {
        range_index index = {0};
        for (uint32_t value = random_below(&seed, 30); value-- > 0;) {
            uint64_t start = random_below(&seed, 100);
            range_index_add(&index, start, start + random_below(&seed, 30), value);
        }
        range_index_finish(&index);
        for (uint64_t address = 0; address < 131; address++)
            check_lookups(&index, address);
        vec_free(&index);
    }
}

static void paths_become_normal(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"/a/./b//c.c", "/a/b/c.c"},
        {"/a/b/../../c.c", "/c.c"},
        {"./build/../x.c", "x.c"},
        {"../../a/../b", "../../b"},
        {"a/..", "."},
        {"/a/..b/.c", "/a/..b/.c"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(path_normal(cases[i][0]), cases[i][1]);
    assert_true(path_has_tail("/src/shop.c", "src/shop.c"));
    assert_false(path_has_tail("/src/workshop.c", "shop.c"));
}

static void symbols_keep_their_suffixes(void **state)
{
    (void)state;
    assert_string_equal(demangle_symbol("_ZN4shop4Cart3addEi.isra.0.cold"),
                        "shop::Cart::add.isra.0.cold");
    assert_string_equal(demangle_symbol("_Znwm@plt"), "operator new@plt");
    assert_string_equal(demangle_symbol("_ZN4core3fmt5write17h0123456789abcdefE"),
                        "core::fmt::write");
    assert_string_equal(demangle_symbol("_Znonsense"), "_Znonsense");
    assert_int_equal(name_length_without_suffix("parse.partial"), strlen("parse.partial"));
}

static void a_name_that_doubles_thirty_times_is_cut(void **state)
{
    (void)state;
    struct buf name = {0};
    buf_puts(&name, "_Z1f1AIiiE");
    for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRST"; *digit; digit++)
        buf_printf(&name, "S_IS%c_S%c_E", *digit, *digit);
    const char *plain = demangle(name.data, name.length, true);
    assert_int_equal(strlen(plain), NAME_LENGTH_MAX);
    assert_true(text_starts_with(plain, "f(A<int, int>, ") && text_ends_with(plain, "..."));
    buf_free(&name);
}

static void names_that_are_cut_or_explode_stay_mangled(void **state)
{
    (void)state;
    const char *whole = "_ZZ5scaleITkSt8integrallET_S0_ENKUlTkSt8integralS0_E_clIlEE";
    for (size_t length = strlen("_Z"); length < strlen(whole); length++) {
        const char *cut = intern_n(whole, length);
        assert_ptr_equal(demangle_symbol(cut), cut);
    }
    /* Each table's key and value refer to the table before. */
    struct buf name = {0};
    buf_puts(&name, "_D1a1fFHAiAi");
    for (int i = 0; i < 40; i++)
        buf_puts(&name, "HQgQi");
    buf_puts(&name, "Zv");
    assert_null(demangle(name.data, name.length, true));
    assert_string_equal(demangle("_D1a1fFHAiAiHQgQiZv", 19, true),
                        "a.f(int[][int[]], int[][int[]][int[][int[]]])");
    buf_free(&name);
}

static void inflating_has_a_limit(void **state)
{
    (void)state;
    enum { MODEST = 1 << 20, HUGE = 64 << 20 };
    uint8_t *zeros = xcalloc(HUGE, 1), packed[1 << 14];
    size_t size = 0;
    struct bytes bomb = {packed, ZSTD_compress(packed, sizeof packed, zeros, HUGE, 1)};
    assert_false(ZSTD_isError(bomb.size));
    assert_null(inflate_exactly(COMPRESSION_ZSTD, bomb, HUGE));
    assert_null(inflate_file(bomb, &size));

    struct bytes modest = {packed, ZSTD_compress(packed, sizeof packed, zeros, MODEST, 1)};
    assert_null(inflate_exactly(COMPRESSION_ZSTD, modest, MODEST + 1));
    uint8_t *whole = inflate_file(modest, &size);
    assert_int_equal(size, MODEST);
    assert_memory_equal(whole, zeros, MODEST);
    free(whole);
    free(zeros);
}

static void a_generated_name_may_hold_its_place(void **state)
{
    (void)state;
    static const struct {
        const char *name, *file;
        uint32_t line;
    } cases[] = {
        {"JS:*walk /my code/tree.js:12:9", "/my code/tree.js", 12},
        {"JS:^ file:///src/a.mjs:3:1", "/src/a.mjs", 3},
        {"LazyCompile:~f lib/a.js:7", "lib/a.js", 7},
        {"TRACE_3 (game.lua:40)", "game.lua", 40},
        {"JS:~require node:internal/helpers:1:1", NULL, 0},
        {"py::f:/src/a.py", NULL, 0},
        {":5", NULL, 0},
        {"f a.js:0", NULL, 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct frame place = {0};
        assert_int_equal(generated_name_has_place(cases[i].name, &place), cases[i].file != NULL);
        assert_string_equal(place.file ?: "", cases[i].file ?: "");
        assert_int_equal(place.line, cases[i].line);
    }
}

static void jit_lines_are_checked(void **state)
{
    (void)state;
    struct elf_range range;
    const char *name;
    assert_true(jit_map_parse_line("0x7f00 1a JS:*f a.js:1", &range, &name));
    assert_int_equal(range.end.v, 0x7f1a);
    assert_string_equal(name, "JS:*f a.js:1");
    static const char *const bad[] = {
        "", "7f00", "7f00 1a ", "7f00 0 f", "-1 1 f", "7f00 1x f", "ffffffffffffffff 2 f"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(jit_map_parse_line(bad[i], &range, &name));
}

static void write_map(const char *path, const char *mode, const char *text)
{
    FILE *file = fopen(path, mode);
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static void a_jit_map_may_be_stale_grow_and_be_written_anew(void **state)
{
    (void)state;
    char root[] = "/tmp/hotline-jit-XXXXXX";
    assert_non_null(mkdtemp(root));
    char *folder = xasprintf("%s/tmp", root), *path = xasprintf("%s/perf-%d.map", folder, getpid());
    assert_int_equal(mkdir(folder, 0700), 0);
    write_map(path, "w", "10 10 stale\n");
    assert_int_equal(utime(path, &(struct utimbuf){1, 1}), 0);
    struct jit_map *map = jit_map_new(getpid(), true, root, false);
    assert_null(jit_map_name_at(map, 0x18));

    write_map(path, "w", "10 10 first\n0 40 sec");
    assert_string_equal(jit_map_name_at(map, 0x18), "first");
    uint32_t generation = jit_map_generation(map);
    write_map(path, "a", "ond\n");
    assert_string_equal(jit_map_name_at(map, 0x18), "second");
    assert_true(jit_map_generation(map) > generation);
    write_map(path, "w", "18 1 a longer name than all before it\n");
    assert_string_equal(jit_map_name_at(map, 0x18), "a longer name than all before it");
    assert_null(jit_map_name_at(map, 0x19));

    jit_map_free(map);
    assert_int_equal(unlink(path) || rmdir(folder) || rmdir(root), 0);
    free(path);
    free(folder);
}

static void live_files_past_the_limit_are_opened_when_needed(void **state)
{
    (void)state;
    enum { LIMIT = 8192 };
    char *path = realpath("/proc/self/exe", NULL);
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    struct object_store *store = object_store_new(&(struct symbol_options){0});
    struct object_key key = {
        .kind = OBJECT_FILE, .path = path, .inode = status.st_ino, .is_live = true};
    struct build_id id = object_build_id(object_store_get(store, &key));
    assert_true(id.size);
    struct object *object = NULL;
    /* Another device makes it another object, and is not held against the file. */
    for (; key.device <= LIMIT; key.device++) {
        object = object_store_get(store, &key);
        assert_int_equal(object_inside(object)->file.value != NULL, key.device < LIMIT);
        assert_memory_equal(object_build_id_at_hand(object).bytes, id.bytes, id.size);
        assert_ptr_equal(object_store_get(store, &key), object);
    }
    assert_int_equal(object_image(object).size, status.st_size);
    object_store_free(store);
    free(path);
}

static void files_in_use_have_a_limit(void **state)
{
    (void)state;
    enum { LIMIT = 32768 };
    static struct elf_file *files[LIMIT];
    const Elf64_Ehdr header = {.e_ident = ELFMAG "\2\1\1"};
    for (size_t i = 0; i < LIMIT; i++) {
        uint8_t *image = memcpy(xmalloc(sizeof header), &header, sizeof header);
        assert_null(elf_file_adopt("a bare header", image, sizeof header, &files[i]));
    }
    struct elf_file *more;
    struct error *error = elf_file_open("/proc/self/exe", &more);
    assert_non_null(error);
    assert_non_null(strstr(error->message, "32768 files are in use"));
    error_free(error);
    elf_file_free(files[0]);
    assert_null(elf_file_open("/proc/self/exe", &files[0]));
    for (size_t i = 0; i < LIMIT; i++)
        elf_file_free(files[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranges_are_found_as_by_looking_at_each),
        cmocka_unit_test(paths_become_normal),
        cmocka_unit_test(symbols_keep_their_suffixes),
        cmocka_unit_test(a_name_that_doubles_thirty_times_is_cut),
        cmocka_unit_test(names_that_are_cut_or_explode_stay_mangled),
        cmocka_unit_test(inflating_has_a_limit),
        cmocka_unit_test(a_generated_name_may_hold_its_place),
        cmocka_unit_test(jit_lines_are_checked),
        cmocka_unit_test(a_jit_map_may_be_stale_grow_and_be_written_anew),
        cmocka_unit_test(live_files_past_the_limit_are_opened_when_needed),
        cmocka_unit_test(files_in_use_have_a_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
