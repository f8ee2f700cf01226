/* The files of themes/, compiled in and read by the parser that reads the user's. */
#include "base/intern.h"
#include "config/parse.h"

static const struct {
    const char *name, *text;
} builtins[] = {
#include "themes.h"
};

size_t theme_builtin_count(void)
{
    return COUNT_OF(builtins);
}

const char *theme_builtin_name(size_t index)
{
    return builtins[index].name;
}

const char *theme_builtin_text(size_t index)
{
    return builtins[index].text;
}

struct theme theme_builtin(size_t index)
{
    const char *name = builtins[index].name, *text = builtins[index].text;
    struct config config = {
        .theme = {.name = intern(name), .text_colours = theme_terminal_colours()}};
    config_parse(&config, name, text, strlen(text), DIALECT_THEME);
    struct theme theme = config.theme;
    config_free(&config);
    return theme;
}
