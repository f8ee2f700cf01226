#include "base/text.h"
#include "browser/terminal/input.h"
#include "browser/widgets/field.h"
#include "unit.h"

static struct input decoded(const char *bytes)
{
    struct input input;
    size_t length = strlen(bytes);
    for (size_t part = 1; part < length; part++)
        assert_int_equal(input_decode((const uint8_t *)bytes, part, false, &input), 0);
    assert_int_equal(input_decode((const uint8_t *)bytes, length, false, &input), length);
    return input;
}

static void keys_are_known_in_every_terminals_form(void **state)
{
    (void)state;
    static const struct {
        const char *bytes;
        keystroke key;
    } forms[] = {
        {"\033[A", STROKE_UP},
        {"\033OA", STROKE_UP},
        {"\033[1;5A", STROKE_UP},
        {"\033[H", STROKE_HOME},
        {"\033[1~", STROKE_HOME},
        {"\033[7~", STROKE_HOME},
        {"\033[6~", STROKE_PAGE_DOWN},
        {"\033[Z", STROKE_BACK_TAB},
        {"\033OP", STROKE_F1},
        {"\033[[A", STROKE_F1},
        {"\033[24~", STROKE_F1 + 11},
        {"\n", STROKE_ENTER},
        {"\b", STROKE_BACKSPACE},
        {"é", 0xe9},
        {"漢", 0x6f22},
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        assert_int_equal(decoded(forms[i].bytes).key, forms[i].key);
    assert_int_equal(decoded("\033[?1;2c").kind, INPUT_IGNORED);

    struct input click = decoded("\033[<0;300;7M");
    assert_true(click.kind == INPUT_CLICK && click.x == 299 && click.y == 6);
    click = decoded("\033[M %#");
    assert_true(click.kind == INPUT_CLICK && click.x == 4 && click.y == 2);
    assert_int_equal(decoded("\033[<0;300;7m").kind, INPUT_RELEASE);
    assert_int_equal(decoded("\033[<65;1;1M").kind, INPUT_WHEEL_DOWN);
}

static void any_bytes_are_consumed(void **state)
{
    (void)state;
    static const uint8_t alphabet[] = "\033\033[[O<;9M~A\xe6\xbc\xf0\xff";
    uint64_t seed = 3;
    for (int round = 0; round < 20000; round++) {
        size_t length = 1 + random_below(&seed, 12);
        uint8_t *bytes = xmalloc(length);
        for (size_t i = 0; i < length; i++)
            bytes[i] = alphabet[random_below(&seed, sizeof alphabet)];
        struct input input;
        assert_in_range(input_decode(bytes, length, true, &input), 1, length);
        free(bytes);
    }
}

static void assert_row(const struct grid *grid, int y, const char *expected)
{
    struct buf text = {0};
    for (int x = 0; x < grid->width; x++)
        if (grid->cells.items[y * grid->width + x].character)
            text_encode(&text, grid->cells.items[y * grid->width + x].character);
    assert_string_equal(text.data, expected);
    buf_free(&text);
}

static void text_is_fitted_wrapped_and_made_safe(void **state)
{
    (void)state;
    struct grid grid = {0};
    struct canvas canvas = grid_reset(&grid, 8, 5);
    struct pen pen = canvas_pen(canvas, 0);
    pen_left(&pen, SET_NORMAL, 4, "漢字です");
    pen_right(&pen, SET_NORMAL, 4, "\033\n");
    assert_row(&grid, 0, "漢 …  ??");
    pen = canvas_pen(canvas, 1);
    pen_bar(&pen, SET_BAR, 4, 0.625);
    pen_sparkline(&pen, SET_TREND, (double[]){0, 0.001, 4, 7}, 4, 0);
    assert_row(&grid, 1, "██▌  ▁▄▇");
    assert_int_equal(
        canvas_paragraph(canvas_part(canvas, 0, 2, 8, 3), SET_NORMAL, "to be unbreakable"), 3);
    assert_row(&grid, 2, "to be   ");
    assert_row(&grid, 3, "unbreaka");
    vec_free(&grid.cells);
}

/* Half of a wide character would shift the rest of its row on a terminal. */
static void overlapping_text_leaves_whole_characters(void **state)
{
    (void)state;
    static const char *const texts[] = {"漢字", "a漢b", "e\xcc\x81", "\xff", "plain", "😀😀"};
    uint64_t seed = 5;
    struct grid grid = {0};
    for (int round = 0; round < 2000; round++) {
        struct canvas all = grid_reset(&grid, (int)random_below(&seed, 12), 1);
        for (int step = 0; step < 6; step++) {
            struct canvas part = canvas_part(all, (int)random_below(&seed, 14) - 2, 0,
                                             (int)random_below(&seed, 10) - 1, 1);
            struct pen pen = canvas_pen(step == 3 ? canvas_box(part, "漢") : part, 0);
            pen.x = (int)random_below(&seed, 6) - 3;
            pen_text(&pen, SET_NORMAL, texts[random_below(&seed, COUNT_OF(texts))]);
        }
        for (int x = 0; x < grid.width; x++) {
            assert_int_not_equal(grid.cells.items[x].character, 0);
            if (text_character_width(grid.cells.items[x].character) == 2)
                assert_true(++x < grid.width && !grid.cells.items[x].character);
        }
    }
    vec_free(&grid.cells);
}

static void a_field_edits_by_characters(void **state)
{
    (void)state;
    static const keystroke keys[] = {STROKE_LEFT,   STROKE_BACKSPACE, 0xe9, CONTROL('A'),
                                     STROKE_DELETE, STROKE_END,       ' ',  'x',
                                     CONTROL('W'),  STROKE_BACKSPACE};
    struct field field = {0};
    field_set(&field, "漢 ü字");
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        assert_true(field_type(&field, keys[i]));
    assert_string_equal(field.text.data, " é字");
    assert_false(field_type(&field, STROKE_ENTER));
    for (int i = 0; i < 2 * FIELD_MAX; i++)
        field_type(&field, 'y');
    assert_in_range(field.text.length, FIELD_MAX - 4, FIELD_MAX);
    field_free(&field);
}

static void every_default_key_has_a_known_name(void **state)
{
    (void)state;
    struct keymap keymap;
    keymap_load(&keymap, &(struct config){0});
    for (enum action action = 0; action < ACT_COUNT; action++) {
        struct buf names = {0};
        for (const keystroke *key = keymap.keys[action]; *key; key++) {
            buf_puts(&names, names.length ? " " : "");
            keystroke_add_name(&names, *key);
        }
        assert_string_equal(buf_text(&names), action_infos[action].default_keys);
        buf_free(&names);
        for (enum action other = 0; other < action; other++)
            assert_string_not_equal(action_infos[other].name, action_infos[action].name);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_are_known_in_every_terminals_form),
        cmocka_unit_test(any_bytes_are_consumed),
        cmocka_unit_test(text_is_fitted_wrapped_and_made_safe),
        cmocka_unit_test(overlapping_text_leaves_whole_characters),
        cmocka_unit_test(a_field_edits_by_characters),
        cmocka_unit_test(every_default_key_has_a_known_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
