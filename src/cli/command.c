#include "cli/command.h"

#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

const struct command *const commands[] = {
    &top_command,  &record_command, &report_command, &annotate_command,
    &diff_command, &probe_command,  &config_command, NULL,
};

void cli_warn(const char *format, ...)
{
    AUTO_FREE struct buf message = {0}, safe = {0};
    buf_add_arguments(&message, format);
    buf_puts(&safe, "hotline: ");
    for (char *rest = message.data; rest;) {
        text_add_safe(&safe, strsep(&rest, "\n"));
        /* Our own further lines are indented. A name's newline must not start a message. */
        buf_putc(&safe, !rest || *rest == ' ' ? '\n' : '?');
    }
    file_write_all(STDERR_FILENO, safe.data, safe.length);
}

void cli_warn_of_note(const struct note *note)
{
    cli_warn("%s%s%s; %s", note->object ? note->object : "", note->object ? ": " : "", note->cause,
             note->advice);
}

struct config *cli_config(void)
{
    static struct config config;
    return &config;
}

void cli_warn_of_mistakes(void)
{
    static size_t printed;
    for (const string_vec *mistakes = &cli_config()->mistakes; printed < mistakes->count;)
        cli_warn("%s", mistakes->items[printed++]);
}
