/* A subcommand. main() zeroes its settings, fills them from the options, and runs it. */
#pragma once

#include "base/note.h"
#include "cli/options/options.h"
#include "config/config.h"

enum exit_status { STATUS_DONE, STATUS_FAILED, STATUS_USAGE, STATUS_REGRESSION };

struct command {
    const char *name;
    const char *summary;  /* one line */
    const char *usage;    /* what follows "hotline NAME"; one line for each form */
    const char *examples; /* whole lines */
    const struct option_group *groups;
    size_t settings_size;
    bool runs_command; /* see options_parse() */
    /* main() prints an error and picks its exit status; otherwise it exits with `*status`. */
    struct error *(*run)(void *settings, const struct operands *operands, int *status);
};

extern const struct command top_command, record_command, report_command, annotate_command,
    diff_command, probe_command, config_command;

/* "hotline: MESSAGE" on stderr, made safe for a terminal; newlines are kept. */
void cli_warn(const char *format, ...) PRINTF_LIKE(1, 2);
void cli_warn_of_note(const struct note *note);

/* All of them, `top` first; ends with NULL. */
extern const struct command *const commands[];

/* The user's settings, which main() has loaded. It prints their mistakes too. */
struct config *cli_config(void);
/* Prints the mistakes that have not been printed yet. */
void cli_warn_of_mistakes(void);
