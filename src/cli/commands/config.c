/* hotline config: the settings in force, printed as a config file. */
#include "base/text.h"
#include "cli/command.h"
#include "cli/display.h"
#include "config/ini.h"
#include "theme/colour.h"

enum { COMMENT_COLUMN = 44 };

struct config_settings {
    const char *theme;
    bool lists_themes;
};

static const struct option_table config_option_table = {
    "Settings",
    (const struct option[]){
        {"theme", 0, OPTION_STRING, offsetof(struct config_settings, theme), "NAME|FILE",
         .help = "print the colours that this theme gives"},
        {"themes", 0, OPTION_FLAG, offsetof(struct config_settings, lists_themes),
         .help = "list the built-in themes instead"},
        {0},
    },
};

static void add_colours(struct buf *out, const struct theme *theme)
{
    buf_puts(out, "\n[colors]\n# NAME = FOREGROUND, BACKGROUND, and any of bold, dim, underline, "
                  "reverse\n");
    for (enum colour_set set = 0; set < SET_COUNT; set++) {
        size_t start = out->length;
        buf_printf(out, "%s = ", colour_set_name(set));
        style_format(out, theme->styles[set]);
        buf_repeat(out, ' ', COMMENT_COLUMN - MIN(out->length - start, COMMENT_COLUMN - 1));
        buf_printf(out, "# %s\n", colour_set_purpose(set));
    }
}

static void add_setting(struct buf *out, const char *name, const char *value)
{
    text_add_safe(out, name);
    buf_puts(out, " = ");
    ini_add_quoted(out, value);
    buf_putc(out, '\n');
}

static void add_options(struct buf *out, const struct config *config)
{
    const char *command = NULL;
    buf_puts(out, "\n[options]\n# LONG-OPTION = VALUE; a section such as [report] is for one "
                  "subcommand\n");
    vec_each (option, &config->options) {
        if (config_has_mistake_at(config, option->place))
            continue;
        if (option->command != command)
            buf_printf(out, "\n[%s]\n", option->command);
        command = option->command;
        add_setting(out, option->name, option->value);
    }
}

static void add_config(struct buf *out, const struct config *config)
{
    buf_puts(out, "# The settings in force. hotline reads them from ");
    text_add_safe(out, config_path("config"));
    buf_putc(out, '\n');
    add_colours(out, &config->theme);
    add_options(out, config);
    buf_puts(out, "\n[source]\n# directory = PATH, once for each place to look for source files\n");
    vec_each (directory, &config->source_directories)
        add_setting(out, "directory", *directory);
    buf_puts(out, "\n[keys]\n# ACTION = KEY, KEY\n");
    browser_add_bindings(out, config);
}

static struct error *run_config(void *argument, const struct operands *operands, int *status)
{
    const struct config_settings *settings = argument;
    struct config *config = cli_config();
    if (operands->words.count || operands->command)
        return error_usage("config only prints the settings; to change them, edit %s",
                           config_path("config"));
    struct output output;
    struct error *error = settings->theme ? config_apply_theme(config, settings->theme) : NULL;
    if (error || (error = output_open(&output, NULL)))
        return error;
    browser_check_bindings(config);
    if (settings->lists_themes)
        for (size_t i = 0; i < theme_builtin_count(); i++)
            buf_printf(&output.text, "%s\n", theme_builtin_name(i));
    else
        add_config(&output.text, config);
    *status = STATUS_DONE;
    return output_close(&output);
}

const struct command config_command = {
    .name = "config",
    .summary = "print the colours, default options and keys in force, as a config file",
    .usage = "[--theme NAME|FILE]\n--themes",
    .examples = "hotline config\nhotline config --theme dark\n",
    .groups = (const struct option_group[]){{&config_option_table, 0}, {0}},
    .settings_size = sizeof(struct config_settings),
    .run = run_config,
};
