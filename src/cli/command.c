#include "cli/command.h"

#include <unistd.h>

#include <limits.h>
#include <sys/ioctl.h>

#include "base/file.h"
#include "base/text.h"
#include "export/progress_line.h"

const struct command *const commands[] = {
    &top_command,  &record_command, &report_command, &annotate_command,
    &diff_command, &probe_command,  &config_command, NULL,
};

/* A terminal would break a long line in the middle of a word. */
static void add_wrapped(struct buf *out, const char *text)
{
    enum { WIDTH_MIN = 40, INDENT = 2 };
    struct winsize size;
    int width = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) || size.ws_col < WIDTH_MIN
                    ? INT_MAX
                    : size.ws_col - 1;
    for (const char *rest, *at = text; *at; at = rest) {
        int indent = at == text || at[-1] == '\n' ? 0 : INDENT;
        size_t length = wrap_line(at, width - indent, &rest);
        if (rest == at + length) /* one word, such as a path, which is better left whole */
            rest = at + (length = strcspn(at, " \n")) + 1;
        buf_printf(out, "%*s%.*s\n", indent, "", (int)length, at);
    }
}

void cli_warn(const char *format, ...)
{
    AUTO_FREE struct buf message = {0}, safe = {0}, wrapped = {0};
    buf_add_arguments(&message, format);
    buf_puts(&safe, "hotline: ");
    for (char *rest = message.data; rest;) {
        text_add_safe(&safe, strsep(&rest, "\n"));
        /* Our own further lines are indented. A name's newline must not start a message. */
        buf_putc(&safe, !rest || *rest == ' ' ? '\n' : '?');
    }
    add_wrapped(&wrapped, safe.data);
    progress_line_end();
    file_write_all(STDERR_FILENO, wrapped.data, wrapped.length);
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
