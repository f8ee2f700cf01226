#include "cli/command.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>

#include "base/text.h"
#include "base/thread.h"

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
    fputs(safe.data, stderr);
}

void cli_warn_of_note(const struct note *note)
{
    cli_warn("%s%s%s; %s", note->object ? note->object : "", note->object ? ": " : "", note->cause,
             note->advice);
}

static const int stop_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
static struct sigaction before_catching[COUNT_OF(stop_signals)];
static int stop_fd = -1;

static void on_stop_signal(int number)
{
    (void)number;
    int saved = errno;
    wakeup_signal(stop_fd);
    errno = saved;
}

int cli_catch_stop_signals(void)
{
    if (stop_fd < 0)
        stop_fd = wakeup_open();
    struct sigaction action = {.sa_handler = on_stop_signal, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < COUNT_OF(stop_signals); i++) {
        sigaction(stop_signals[i], NULL, &before_catching[i]);
        /* Under nohup, a hang-up is meant to be ignored. */
        if (stop_signals[i] != SIGHUP || before_catching[i].sa_handler != SIG_IGN)
            sigaction(stop_signals[i], &action, NULL);
    }
    return stop_fd;
}

void cli_release_stop_signals(void)
{
    for (size_t i = 0; i < COUNT_OF(stop_signals); i++)
        sigaction(stop_signals[i], &before_catching[i], NULL);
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
