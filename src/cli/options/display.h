/* The options of every subcommand that shows a profile. */
#pragma once

#include "annotate/options.h"
#include "cli/options/options.h"
#include "export/export.h"

enum colour_mode { COLOUR_AUTO, COLOUR_ALWAYS, COLOUR_NEVER };

struct format_choice {
    bool is_given;
    enum format format;
};

struct display_settings {
    string_vec inputs;
    const char *event, *time;
    struct symbol_options symbols;
    struct filter filter;
    string_vec own;
    uint64_t max_stack;
    struct report_options report;
    struct annotate_options annotate; /* see ANNOTATE_OPTION_GROUPS */
    struct format_choice choice;
    const char *output_path;
    const char *theme;
    enum colour_mode colour;
    const char *only_symbol; /* see struct locations */
    bool no_mouse, quiet;
    bool fixes_time; /* --time leaves the other samples out, even of the browser */
    bool browses;    /* set by display_prepare() */
};

/* All of struct display_settings. */
extern const struct option_table input_option_table;     /* -i */
extern const struct option_table recording_option_table; /* -f, -e, --time */
extern const struct option_table filter_option_table;
extern const struct option_table rows_option_table;   /* -s, --percent-limit, -n */
extern const struct option_table report_option_table; /* -F, -t, -g, -G, --children */
/* Goes before the next where --format takes only text and json. */
extern const struct option_table plain_format_option_table;
extern const struct option_table output_option_table;
extern const struct option_table symbol_option_table;
