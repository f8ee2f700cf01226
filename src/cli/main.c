#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/crash.h"
#include "base/nearest.h"
#include "base/text.h"
#include "browser/browser.h"
#include "cli/manual/help.h"
#include "cli/options/defaults.h"
#include "export/output.h"
#include "version.h"

enum { DESCRIPTORS_MIN = 16 };

static const struct command *find_command(const char *name)
{
    const struct command *const *command = commands;
    while (*command && strcmp((*command)->name, name))
        command++;
    return *command;
}

/* What to say to someone who types one of perf's other subcommands, or NULL. */
static const char *advice_for_perf_command(const char *name)
{
    static const char *const lacking[] = {"stat", "trace", "mem", "c2c", "sched", "lock"};
    if (!strcmp(name, "script"))
        return "to print each sample, run: hotline report --format script";
    if (!strcmp(name, "evlist"))
        return "to see a recording's events, run: hotline report --header-only";
    if (!strcmp(name, "list"))
        return "-e takes perf's generic events, such as cycles, cache-misses and page-faults";
    for (size_t i = 0; i < COUNT_OF(lacking); i++)
        if (!strcmp(name, lacking[i]))
            return "hotline has nothing like it, so use perf's";
    return NULL;
}

static struct error *unknown_command(const char *name)
{
    struct nearest nearest = {.wanted = name};
    for (const struct command *const *command = commands; *command; command++)
        nearest_offer(&nearest, (*command)->name);
    struct error *error = error_usage("there is no subcommand '%s'", name);
    const char *advice = advice_for_perf_command(name);
    if (advice)
        return error_advise(error, "%s", advice);
    if (nearest.count)
        return nearest_advise(&nearest, error, NULL);
    if (strstr(name, ".data"))
        return error_advise(error, "to open a recording, run: hotline report %s", name);
    return error_advise(error, "to profile a program, run: hotline -- %s", name);
}

/* With no command, the overview. */
static struct error *print_help(const struct command *command)
{
    struct output output;
    struct error *error = output_open(&output, NULL);
    if (error)
        return error;
    if (command)
        help_add_command(&output.text, command);
    else
        help_add_overview(&output.text);
    return output_close(&output);
}

static struct error *print_version(void)
{
    struct output output;
    struct error *error = output_open(&output, NULL);
    if (error)
        return error;
    buf_puts(&output.text, "hotline " HOTLINE_VERSION "\n");
    return output_close(&output);
}

static struct error *run_command(const struct command *command, char **arguments, int *status)
{
    /* With fewer, so many things fail that the first message would seldom name the cause. */
    if (sysconf(_SC_OPEN_MAX) < DESCRIPTORS_MIN)
        return error_new("too few files may be open; raise the limit, as with ulimit -n 1024");
    AUTO_FREE void *settings = xcalloc(1, command->settings_size);
    config_load(cli_config());
    defaults_apply(cli_config(), command, settings);
    struct operands operands;
    struct error *error =
        options_parse(command->groups, settings, arguments, command->runs_command, &operands);
    cli_warn_of_mistakes();
    if (!error)
        error =
            operands.wants_help ? print_help(command) : command->run(settings, &operands, status);
    cli_warn_of_mistakes();
    vec_free(&operands.words);
    options_free(command->groups, settings);
    config_free(cli_config());
    return error;
}

static struct error *dispatch(char **arguments, int *status)
{
    const char *first = arguments[0] ? arguments[0] : "--";
    if (!strcmp(first, "--help") || !strcmp(first, "-h"))
        return print_help(NULL);
    if (!strcmp(first, "help"))
        return print_help(arguments[1] ? find_command(arguments[1]) : NULL);
    if (!strcmp(first, "--version") || !strcmp(first, "version"))
        return print_version();
    const struct command *command = find_command(first);
    if (command)
        return run_command(command, arguments + 1, status);
    bool is_program = strchr(first, '/') && !text_ends_with(first, ".data");
    if (first[0] == '-' || is_program)
        return run_command(&top_command, arguments, status);
    return unknown_command(first);
}

static void do_nothing(int number)
{
    (void)number;
}

static void give_up(const char *reason)
{
    struct iovec parts[] = {{"hotline: ", 9}, {(char *)reason, strlen(reason)}, {"\n", 1}};
    (void)!writev(STDERR_FILENO, parts, COUNT_OF(parts));
    _exit(STATUS_FAILED);
}

static void prepare_process(void)
{
    /* Otherwise the next file to be opened would take the place of a closed stdout. */
    for (int fd = 0; fd <= 2; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
    /* A closed pipe and a file size limit become errors of write(). These are caught, not
     * ignored, because a command that we start would inherit the ignoring. */
    struct sigaction action = {.sa_handler = do_nothing, .sa_flags = SA_RESTART};
    sigaction(SIGPIPE, &action, NULL);
    sigaction(SIGXFSZ, &action, NULL);
    crash_handlers_install();
    crash_set_ending(give_up);
}

int main(int argc, char **argv)
{
    prepare_process();
    int status = STATUS_DONE;
    struct error *error = dispatch(argv + (argc > 0), &status);
    if (error && error->code != EPIPE) {
        AUTO_FREE char *text = error_text(error);
        cli_warn("%s", text);
        status = error->is_usage ? STATUS_USAGE : STATUS_FAILED;
    }
    if (browser_ending_signal())
        status = 128 + browser_ending_signal();
    error_free(error);
    return status;
}
