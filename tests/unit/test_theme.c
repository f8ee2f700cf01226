#include "unit.h"

#include <math.h>

#include "config/parse.h"
#include "theme/colour.h"

static double luminance(uint32_t rgb)
{
    static const double weights[] = {0.0722, 0.7152, 0.2126};
    double sum = 0;
    for (int i = 0; i < 3; i++) {
        double level = (rgb >> 8 * i & 0xff) / 255.0;
        sum += weights[i] * (level <= 0.04045 ? level / 12.92 : pow((level + 0.055) / 1.055, 2.4));
    }
    return sum;
}

/* As the Web Content Accessibility Guidelines define it. */
static double contrast(struct style style, uint32_t terminal_background)
{
    double text =
        luminance(style.foreground < 0 ? ~terminal_background : colour_rgb(style.foreground));
    double ground =
        luminance(style.background < 0 ? terminal_background : colour_rgb(style.background));
    return (MAX(text, ground) + 0.05) / (MIN(text, ground) + 0.05);
}

/* The classic theme is left out, since the terminal decides how its named colours look. */
static void themes_can_be_read_on_black_and_on_white(void **state)
{
    (void)state;
    for (size_t i = 0; i < theme_builtin_count(); i++) {
        struct theme theme = theme_builtin(i);
        for (enum colour_set set = 0; strcmp(theme.name, "classic") && set < SET_COUNT; set++) {
            struct style style = theme_style(&theme, set, 256);
            if (MIN(contrast(style, 0x000000), contrast(style, 0xffffff)) < 3)
                fail_msg("%s in %s is too faint", colour_set_name(set), theme.name);
        }
    }
}

static void themes_parse_cleanly_and_survive_any_terminal(void **state)
{
    (void)state;
    static const int depths[] = {0, 2, 8, 16, 88, 256};
    for (size_t i = 0; i < theme_builtin_count(); i++) {
        struct config config = {0};
        const char *text = theme_builtin_text(i);
        config_parse(&config, "theme", text, strlen(text), DIALECT_THEME);
        assert_int_equal(config.mistakes.count, 0);
        for (const int *depth = depths; depth < depths + COUNT_OF(depths); depth++) {
            for (enum colour_set set = 0; set < SET_COUNT; set++) {
                struct style style = theme_style(&config.theme, set, *depth);
                assert_true(style.foreground >= COLOUR_DEFAULT && style.foreground < *depth);
                assert_true(style.background >= COLOUR_DEFAULT && style.background < *depth);
                assert_true(style.foreground < 0 || style.foreground != style.background);
            }
            struct style normal = theme_style(&config.theme, SET_NORMAL, *depth);
            struct style selected = theme_style(&config.theme, SET_SELECTED, *depth);
            assert_true(selected.background != normal.background ||
                        selected.attributes & STYLE_REVERSE);
        }
        config_free(&config);
    }
}

static void reduction_keeps_the_hue(void **state)
{
    (void)state;
    enum { RED = 1, GREEN = 2, BLUE = 4, MAGENTA = 5 };
    struct theme theme = theme_builtin(0);
    assert_int_equal(theme_style(&theme, SET_ADDR, 8).foreground, MAGENTA);
    assert_int_equal(theme_style(&theme, SET_CODE, 8).foreground, BLUE);
    assert_int_equal(theme_style(&theme, SET_TOP, 8).foreground, RED);
    assert_int_equal(theme_style(&theme, SET_MEDIUM, 8).foreground, GREEN);
    for (colour index = 16; index < 256; index++)
        assert_int_equal(colour_reduce((colour)(COLOUR_RGB | colour_rgb(index)), 256), index);
}

static void styles_read_back_as_they_are_printed(void **state)
{
    (void)state;
    struct buf text = {0};
    for (colour value = COLOUR_INHERIT; value < 256; value++) {
        struct style read,
            style = {value, COLOUR_RGB | (value & 0xff) * 0x010203 % COLOUR_RGB, value & 15};
        buf_truncate(&text, 0);
        style_format(&text, style);
        assert_null(style_parse(text.data, &read));
        assert_memory_equal(&read, &style, sizeof style);
    }
    buf_free(&text);
}

static void shares_choose_their_sets(void **state)
{
    (void)state;
    assert_int_equal(theme_set_for_share(0.051), SET_TOP);
    assert_int_equal(theme_set_for_share(0.05), SET_MEDIUM);
    assert_int_equal(theme_set_for_share(0.005), SET_NORMAL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(themes_can_be_read_on_black_and_on_white),
        cmocka_unit_test(themes_parse_cleanly_and_survive_any_terminal),
        cmocka_unit_test(reduction_keeps_the_hue),
        cmocka_unit_test(styles_read_back_as_they_are_printed),
        cmocka_unit_test(shares_choose_their_sets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
