/* docs/keys.md and docs/options.md, in Markdown. */
#include "cli/manual/manual.h"

static void add_cell(struct buf *out, const char *text)
{
    for (; *text; text++) {
        if (*text == '|')
            buf_putc(out, '\\');
        buf_putc(out, *text);
    }
}

void manual_add_key_tables(struct buf *out)
{
    buf_puts(out, "# Keys\n\nThese are the default keys. To [change one](themes.md), name its "
                  "action in the config file.\n");
    AUTO_FREE listed_key_vec keys = manual_list_keys();
    const char *place = NULL;
    vec_each (key, &keys) {
        if (place != key->place)
            buf_printf(out, "\n## %s\n\n|Keys|Action|Effect|\n|-|-|-|\n", place = key->place);
        buf_puts(out, *key->keys ? "|`" : "|");
        add_cell(out, key->keys);
        buf_printf(out, "%s|%s|", *key->keys ? "`" : "", key->action);
        add_cell(out, key->help);
        buf_puts(out, "|\n");
    }
}

static bool takes(const struct command *command, const struct option_table *table)
{
    for (const struct option_group *group = command->groups; group->table; group++)
        if (group->table == table)
            return true;
    return false;
}

static void add_heading(struct buf *out, const struct option_table *table)
{
    buf_printf(out, "\n## %s", table->title);
    const char *before = " (";
    for (const struct command *const *command = commands; *command; command++) {
        if (takes(*command, table)) {
            buf_printf(out, "%s%s", before, (*command)->name);
            before = ", ";
        }
    }
    buf_puts(out, ")\n\n|Option|Effect|\n|-|-|\n");
}

/* A letter is shown only if no subcommand gives it another meaning. */
static void add_option(struct buf *out, const struct option *option, const listed_option_vec *all)
{
    char letter = option->letter;
    vec_each (listed, all)
        if (listed->option == option && !listed->letter)
            letter = 0;
    buf_puts(out, "|`");
    if (letter)
        buf_printf(out, "-%c,", letter);
    buf_printf(out, "--%s", option->name);
    if (option->argument) {
        buf_puts(out, option->accepts ? "[=" : "=");
        add_cell(out, option->argument);
        buf_puts(out, option->accepts ? "]" : "");
    }
    buf_puts(out, "`|");
    add_cell(out, option->help);
    buf_puts(out, "|\n");
}

static bool is_first_listing(const struct listed_option *listed, const listed_option_vec *all,
                             bool of_table)
{
    for (const struct listed_option *earlier = all->items; earlier < listed; earlier++)
        if (of_table ? earlier->table == listed->table : earlier->option == listed->option)
            return false;
    return true;
}

void manual_add_option_tables(struct buf *out)
{
    buf_puts(out, "# Options\n\nEach heading names the subcommands that take its options. "
                  "`hotline SUBCOMMAND --help` adds examples.\n");
    AUTO_FREE listed_option_vec all = {0};
    for (const struct command *const *command = commands; *command; command++) {
        AUTO_FREE listed_option_vec options = manual_list_options(*command);
        vec_each (listed, &options)
            vec_push(&all, *listed);
    }
    vec_each (first, &all) {
        if (!is_first_listing(first, &all, true))
            continue;
        add_heading(out, first->table);
        vec_each (listed, &all)
            if (listed->table == first->table && is_first_listing(listed, &all, false))
                add_option(out, listed->option, &all);
    }
}
