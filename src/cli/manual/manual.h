/* The man page, the manual's tables and the shells' completions, made from the tables that the
 * parser and the browser use, so that they cannot go stale. None is linked into hotline itself. */
#pragma once

#include "base/buf.h"
#include "cli/command.h"

void manual_add_page(struct buf *out);
void manual_add_key_tables(struct buf *out);
void manual_add_option_tables(struct buf *out);
void manual_add_bash(struct buf *out);
void manual_add_zsh(struct buf *out);
void manual_add_fish(struct buf *out);

/* What a shell should offer for an option's argument. */
enum completion_kind {
    ARGUMENT_NONE,
    ARGUMENT_FREE,
    ARGUMENT_FILE,
    ARGUMENT_FOLDER,
    ARGUMENT_PROCESS,
    ARGUMENT_CHOICE,
    ARGUMENT_CHOICE_OR_FILE,
};

struct listed_option {
    const struct option *option;
    const struct option_table *table;
    char letter; /* or 0 */
    enum completion_kind kind;
    const char *choices; /* interned, with spaces between them */
};

typedef VEC(struct listed_option) listed_option_vec;

/* The options that the command's --help shows. The caller frees the vector. */
listed_option_vec manual_list_options(const struct command *command);

struct listed_key {
    const char *place; /* where it applies, as a heading */
    const char *keys;  /* with spaces between them */
    const char *action, *help;
};

typedef VEC(struct listed_key) listed_key_vec;

/* The default keys, place by place. The caller frees the vector. */
listed_key_vec manual_list_keys(void);
