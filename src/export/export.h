/* Writing a profile in one of the output formats. Main thread. */
#pragma once

#include "export/fields.h"
#include "export/output.h"
#include "profile/calltree.h"
#include "session/session.h"

struct theme;

enum format { FORMAT_TEXT, FORMAT_JSON, FORMAT_FOLDED, FORMAT_SCRIPT, FORMAT_PPROF, FORMAT_SVG };

enum graph_mode { GRAPH_ABSOLUTE, GRAPH_FRACTAL, GRAPH_FLAT, GRAPH_FOLDED, GRAPH_NONE };
enum graph_figure { FIGURE_PERCENT, FIGURE_PERIOD, FIGURE_COUNT };
enum children_mode {
    CHILDREN_DEFAULT, /* Self and Total, ordered by self */
    CHILDREN_FIRST,   /* ordered by total */
    CHILDREN_OFF,     /* Self alone, with the callers of that */
};

/* Zero gives the defaults. */
struct report_options {
    /* As given to --sort and --fields. The functions below say what follows from them. */
    struct fields sort, fields;
    bool extends_fields;   /* `fields` come after the usual figures */
    const char *separator; /* between columns, which are then not padded; or NULL */
    enum children_mode children;
    bool show_samples, show_period;
    bool is_absolute; /* comparisons are of time, not of shares */
    bool quiet;       /* no # lines in text */
    double percent_limit;
    struct graph_options {
        enum graph_mode mode;
        enum graph_figure figure;
        bool is_given, caller_first;
        bool has_threshold;
        double threshold; /* percent; 0.5 unless given */
    } graph;
    const struct theme *colours; /* NULL for plain text */
    const char *subject;         /* of the profile, or NULL; export_profile() sets it itself */
};

/* Writes what `filter` chooses, whatever its split. FORMAT_SCRIPT reads the session's recordings
 * or spool again, since the profile keeps no single samples. */
MUST_CHECK struct error *export_profile(struct output *output, enum format format,
                                        struct session *session, const struct filter *filter,
                                        const struct report_options *options);
/* The keys of the labels that it takes from the profile. */
unsigned export_labels(enum format format, const struct report_options *options);

const char *format_name(enum format format);
MUST_CHECK struct error *format_from_name(const char *name, enum format *out);
/* Fails unless it is text or JSON, the only forms that `what`, such as "a diff", has. */
MUST_CHECK struct error *format_check_plain(enum format format, const char *what);

/* The columns of text. The keys among them group the rows; by default, symbol and dso, or
 * where there is a subject, its value. */
struct fields report_fields(const struct report_options *options);
/* Those keys in order, up to a 0, and as a set. */
void report_columns(const struct report_options *options, enum key out[SORT_KEYS_MAX + 1]);
unsigned report_keys(const struct report_options *options);
/* Only those that the user has chosen. */
unsigned report_named_keys(const struct report_options *options);
