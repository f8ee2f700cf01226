/* hotline(1), in roff. */
#include "cli/manual/manual.h"
#include "version.h"

static const char opening[] =
    ".TH HOTLINE 1 \"\" \"hotline " HOTLINE_VERSION "\" \"User Commands\"\n"
    ".nh\n.ad l\n"
    ".SH NAME\n"
    "hotline \\- a profiler for the Linux terminal\n"
    ".SH SYNOPSIS\n"
    ".B hotline \\-\\-\n.IR COMMAND \" [\" ARGS ]\n.br\n"
    ".B hotline \\-p\n.IR PID | NAME\n.br\n"
    ".B hotline\n.IR SUBCOMMAND \" [\" OPTIONS ]\n"
    ".SH DESCRIPTION\n"
    "hotline samples a running program, and shows its hot functions, lines and instructions as "
    "they\n"
    "change. Enter opens the source of the hottest function. Then p and Enter show the values "
    "that\n"
    "flow through its hottest line, while the program keeps running.\n"
    "O charges library code to your own lines, u shows where the program waits, and D times the "
    "calls of a function.\n"
    "It also reads and writes the recordings of\n.BR perf (1).\n"
    ".PP\nWithout a subcommand, it runs\n.BR top .\n"
    "When its output is not a terminal, it prints a report instead of browsing.\n";

static const char closing[] =
    ".SH EXIT STATUS\n"
    ".TP\n0\nDone.\n"
    ".TP\n1\nFailed.\n"
    ".TP\n2\nWrong usage.\n"
    ".TP\n3\n.BR \"diff \\-\\-fail\\-slower\" \" or \" \\-\\-fail\\-over\nfound a regression.\n"
    ".PP\n.B record\npasses on the status of its command, as 128+N for a signal.\n"
    ".SH ENVIRONMENT\n"
    ".TP\n.B DEBUGINFOD_URLS\nServers for missing debug data and source. Without it, hotline uses "
    "no network.\n"
    ".TP\n.B HOTLINE_THREADS\nThe number of worker threads; by default, one for each CPU.\n"
    ".TP\n.B NO_COLOR\nTurns colours off.\n"
    ".TP\n.B PERF_BUILDID_DIR\nThe folder to use instead of\n.IR ~/.debug .\n"
    ".TP\n.B TMPDIR\nWhere a live run or a pipe keeps its samples for later writing.\n"
    ".TP\n.BR VISUAL \", \" EDITOR\nThe first that is set opens a source line from the "
    "annotation.\n"
    ".SH FILES\n"
    ".TP\n.I $XDG_CONFIG_HOME/hotline/config\nColours, keys and defaults. The folder is\n"
    ".I ~/.config\nunless that variable is set.\n"
    ".TP\n.I ~/.perfconfig\nIts [colors] section is honoured.\n"
    ".TP\n.I ~/.debug\nCopies of recorded binaries, by build id, shared with perf.\n"
    ".SH SEE ALSO\n.BR perf (1),\n.BR perf_event_open (2).\n"
    "The full manual is installed in\n.IR share/doc/hotline .\n";

static void add_escaped(struct buf *out, const char *text, size_t length)
{
    buf_puts(out, "\\&");
    for (size_t i = 0; i < length; i++) {
        const char *escape = text[i] == '-'    ? "\\-"
                             : text[i] == '\\' ? "\\e"
                             : text[i] == '\'' ? "\\(aq"
                                               : NULL;
        buf_add(out, escape ? escape : text + i, escape ? strlen(escape) : 1);
    }
}

static void add_text(struct buf *out, const char *before, const char *text, const char *after)
{
    buf_puts(out, before);
    add_escaped(out, text, strlen(text));
    buf_puts(out, after);
}

/* With a `name`, lines are forms of that subcommand, and one that is indented goes on. */
static void add_verbatim(struct buf *out, const char *name, const char *lines)
{
    buf_puts(out, ".PP\n.RS 2\n.nf\n");
    for (; *lines; lines += *lines == '\n') {
        if (name && *lines != ' ')
            buf_printf(out, "\\fBhotline %s\\fR ", name);
        size_t length = strcspn(lines, "\n");
        add_escaped(out, lines, length);
        buf_putc(out, '\n');
        lines += length;
    }
    buf_puts(out, ".fi\n.RE\n");
}

static void add_command(struct buf *out, const struct command *command)
{
    buf_printf(out, ".SH \"hotline %s\"\n", command->name);
    add_text(out, "", command->summary, "\n");
    add_verbatim(out, command->name, *command->usage ? command->usage : "[OPTIONS]");
    listed_option_vec options = manual_list_options(command);
    const char *title = "";
    vec_each (listed, &options) {
        if (strcmp(title, listed->table->title))
            add_text(out, ".SS ", title = listed->table->title, "\n");
        buf_puts(out, ".TP\n");
        if (listed->letter)
            buf_printf(out, "\\fB\\-%c\\fR, ", listed->letter);
        const struct option *option = listed->option;
        add_text(out, "\\fB\\-\\-", option->name, "\\fR");
        if (option->argument)
            add_text(out, option->accepts ? " [\\fI" : " \\fI", option->argument,
                     option->accepts ? "\\fR]" : "\\fR");
        add_text(out, "\n", option->help, "\n");
    }
    vec_free(&options);
    buf_puts(out, ".SS Examples\n");
    add_verbatim(out, NULL, command->examples);
}

static void add_keys(struct buf *out)
{
    buf_puts(out, ".SH KEYS\nThese are the defaults. In the browser, ? shows the keys in force.\n");
    AUTO_FREE listed_key_vec keys = manual_list_keys();
    const char *place = NULL;
    vec_each (key, &keys) {
        if (place != key->place)
            add_text(out, ".PD\n.SS ", place = key->place, "\n.PD 0\n");
        if (*key->keys) {
            add_text(out, ".TP 12\n\\fB", key->keys, "\\fR\n");
            add_text(out, "", key->help, "\n");
        }
    }
    buf_puts(out, ".PD\n");
}

void manual_add_page(struct buf *out)
{
    buf_puts(out, opening);
    for (const struct command *const *command = commands; *command; command++)
        add_command(out, *command);
    add_keys(out);
    buf_puts(out, closing);
}
