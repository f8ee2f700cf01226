#include "cli/manual/help.h"

#include <ctype.h>

enum { HELP_COLUMN = 30, LINE_WIDTH = 80 };

static void add_lines(struct buf *out, const char *prefix, const char *lines)
{
    while (*lines) {
        int length = (int)strcspn(lines, "\n");
        /* A line that starts with a space goes on from the one before. */
        buf_printf(out, "%*s%.*s\n", (int)strlen(prefix), *lines == ' ' ? "" : prefix, length,
                   lines);
        lines += length + (lines[length] == '\n');
    }
}

static void add_wrapped(struct buf *out, size_t column, const char *text)
{
    if (column >= HELP_COLUMN - 1)
        column = LINE_WIDTH;
    while (*text) {
        size_t length = strcspn(text, " ");
        if (column + 1 + length > LINE_WIDTH) {
            buf_putc(out, '\n');
            column = 0;
        }
        size_t gap = column < HELP_COLUMN ? HELP_COLUMN - column : 1;
        buf_repeat(out, ' ', gap);
        buf_add(out, text, length);
        column += gap + length;
        text += length + strspn(text + length, " ");
    }
    buf_putc(out, '\n');
}

static void add_option(struct buf *out, const struct option *option, char letter)
{
    size_t start = out->length;
    if (letter)
        buf_printf(out, "  -%c, --%s", letter, option->name);
    else
        buf_printf(out, "      --%s", option->name);
    if (option->argument)
        buf_printf(out, option->accepts ? " [%s]" : " %s", option->argument);
    add_wrapped(out, out->length - start, option->help);
}

void help_add_command(struct buf *out, const struct command *command)
{
    char *prefix = xasprintf("  hotline %s ", command->name);
    buf_printf(out, "%c%s.\n\nUsage:\n", toupper(command->summary[0]), command->summary + 1);
    add_lines(out, prefix, *command->usage ? command->usage : "[OPTIONS]");
    free(prefix);
    const char *title = "";
    for (const struct option_group *group = command->groups; group->table; group++) {
        for (const struct option *option = group->table->options; option->name; option++) {
            char letter;
            if (options_is_hidden(command->groups, option, &letter))
                continue;
            if (strcmp(title, group->table->title)) {
                title = group->table->title;
                buf_printf(out, "\n%s:\n", title);
            }
            add_option(out, option, letter);
        }
    }
    buf_puts(out, "\nExamples:\n");
    for (const char *line = command->examples; *line; line += *line == '\n') {
        line += strspn(line, " ");
        int length = (int)strcspn(line, "\n");
        buf_printf(out, "  %.*s\n", length, line);
        line += length;
    }
}

void help_add_overview(struct buf *out)
{
    buf_puts(out, "hotline: a profiler for the Linux terminal\n"
                  "\n"
                  "Usage:\n"
                  "  hotline -- COMMAND [ARGS]   run a program and watch its hot code, live\n"
                  "  hotline -p PID|NAME         watch a program that is already running\n"
                  "  hotline SUBCOMMAND [OPTIONS]\n"
                  "\n"
                  "Subcommands:\n");
    for (const struct command *const *command = commands; *command; command++)
        buf_printf(out, "  %-10s%s\n", (*command)->name, (*command)->summary);
    buf_puts(out, "\n"
                  "Examples:\n"
                  "  hotline -- ./prog           then Enter for the hot lines, p and Enter for "
                  "values\n"
                  "  hotline record -- ./prog    write perf.data\n"
                  "  hotline report              browse perf.data, from hotline or from perf\n"
                  "\n"
                  "'hotline SUBCOMMAND --help' lists its options, and ? in the browser its keys.\n"
                  "'hotline --version' prints the version.\n");
}
