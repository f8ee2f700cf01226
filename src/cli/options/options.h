/* Command-line options as tables: one entry gives the parsing, the help and the completions. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

enum option_type {
    OPTION_FLAG,          /* bool; --no-NAME clears it */
    OPTION_NEGATED,       /* bool, which --NAME clears and --no-NAME sets */
    OPTION_STRING,        /* const char * */
    OPTION_STRINGS,       /* string_vec: one item each time that it is given */
    OPTION_LIST,          /* string_vec: split at commas */
    OPTION_NUMBER_LABELS, /* u32_vec of label values: numbers and ranges, with commas */
    OPTION_TEXT_LABELS,   /* the same for names */
    OPTION_COUNT,         /* uint64_t, above 0 */
    OPTION_NUMBER,        /* double, 0 or more */
    OPTION_CUSTOM,        /* whatever `parse` makes of it */
    OPTION_IGNORED,       /* no field: perf's name for what hotline does anyway */
    OPTION_ABSENT,        /* no field: one of perf's, refused with its `help` as the advice */
};

struct option {
    const char *name; /* the long form, without dashes */
    char letter;      /* or 0 */
    enum option_type type;
    size_t offset;        /* of its field in the group's struct */
    const char *argument; /* for help, such as "FILE"; NULL if it takes none */
    const char *help;     /* NULL hides it, as for an alias */
    /* OPTION_CUSTOM. `text` is NULL if no argument was taken, and lasts as long as the process. */
    struct error *(*parse)(void *field, const char *text);
    /* If set, the argument is optional, and the next word is taken only if this accepts it. */
    bool (*accepts)(const char *word);
};

struct option_table {
    const char *title;
    const struct option *options; /* ends with a NULL name */
};

/* A table, and the place of its struct within a command's settings. */
struct option_group {
    const struct option_table *table;
    size_t offset;
};

/* What is left when the options are taken out. */
struct operands {
    string_vec words;
    char **command; /* what follows "--", NULL-terminated; NULL if nothing does */
    bool wants_help;
};

/* `groups` ends with a NULL table; where two have the same letter or name, the first wins. With
 * `runs_command`, the first word that is no option starts the command, as "--" does. */
MUST_CHECK struct error *options_parse(const struct option_group *groups, void *settings,
                                       char **arguments, bool runs_command, struct operands *out);
/* Frees the lists that parsing made in `settings`. */
void options_free(const struct option_group *groups, void *settings);

/* For config files: sets one option by its long name. A flag's value is "true" or "false". */
MUST_CHECK struct error *options_set(const struct option_group *groups, void *settings,
                                     const char *name, const char *value);
bool options_have(const struct option_group *groups, void *settings, const char *name);
/* Whether help leaves the option out. `letter` gets its letter, or 0 if another has taken it. */
bool options_is_hidden(const struct option_group *groups, const struct option *option,
                       char *letter);
/* Appends the interned parts of a comma-separated list. */
void options_split(const char *text, string_vec *out);
