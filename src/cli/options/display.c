#include "cli/options/display.h"

#include <ctype.h>

#include "base/nearest.h"
#include "base/text.h"

#define AT(field) offsetof(struct display_settings, field)

static struct error *parse_format(void *field, const char *text)
{
    struct format_choice *choice = field;
    struct error *error = format_from_name(text ? text : "text", &choice->format);
    choice->is_given |= !error;
    return error;
}

static struct error *parse_tui(void *field, const char *text)
{
    (void)text;
    *(struct format_choice *)field = (struct format_choice){0};
    return NULL;
}

static const char *const colour_modes[] = {"auto", "always", "never"};

static struct error *parse_colour(void *field, const char *text)
{
    for (size_t mode = 0; mode < COUNT_OF(colour_modes); mode++) {
        if (!strcasecmp(text, colour_modes[mode])) {
            *(enum colour_mode *)field = (enum colour_mode)mode;
            return NULL;
        }
    }
    return error_usage("--color is auto, always or never, not '%s'", text);
}

static struct error *find_field(const char *name, unsigned *out)
{
    *out = !strcasecmp(name, "symbol") ? KEY_SYMBOL : FIELD_SAMPLES;
    if (*out == KEY_SYMBOL || !strcasecmp(name, "samples"))
        return NULL;
    struct nearest nearest = {.wanted = name};
    nearest_offer(&nearest, "symbol");
    for (*out = 1; *out <= FIELD_PERIOD; *out <<= 1) {
        if (!strcasecmp(name, field_name(*out)))
            return NULL;
        nearest_offer(&nearest, field_name(*out));
    }
    struct error *error = error_usage("there is no key '%s'", name);
    if (text_starts_with(name, "overhead_") && !strchr(name, 'c'))
        return error_advise(error, "-s dso shows the kernel's share");
    return nearest_advise(&nearest, error,
                          "the keys are " SORT_KEY_NAMES ", and the "
                          "figures overhead, overhead_children, sample and period");
}

/* Sets `out` to `fields` and then those that `text` names. */
static struct error *read_fields(const char *text, struct fields fields, struct fields *out)
{
    AUTO_FREE string_vec names = {0};
    options_split(text, &names);
    struct error *error =
        names.count ? NULL : error_usage("no key is given; name some, as in sym,dso");
    for (size_t i = 0; !error && i < names.count; i++) {
        unsigned field;
        error = find_field(names.items[i], &field);
        fields_add(&fields, field);
    }
    if (!error)
        *out = fields;
    return error;
}

static struct error *parse_sort(void *field, const char *text)
{
    if (*text == '+')
        return read_fields(text + 1, (struct fields){{KEY_SYMBOL, KEY_DSO}}, field);
    return read_fields(text, (struct fields){0}, field);
}

static struct error *parse_fields(void *field, const char *text)
{
    struct report_options *report = field;
    report->extends_fields = *text == '+';
    return read_fields(text + report->extends_fields, (struct fields){0}, &report->fields);
}

static struct error *parse_separator(void *field, const char *text)
{
    if (!*text || strpbrk(text, ".%0123456789\n"))
        return error_usage("'%s' cannot be told from a figure or a line's end; separate fields "
                           "with something else, such as a comma",
                           text);
    *(const char **)field = text;
    return NULL;
}

static struct error *set_children(void *field, const char *text)
{
    (void)text;
    *(enum children_mode *)field = CHILDREN_FIRST;
    return NULL;
}

static struct error *clear_children(void *field, const char *text)
{
    (void)text;
    *(enum children_mode *)field = CHILDREN_OFF;
    return NULL;
}

static bool take_graph_word(struct graph_options *graph, const char *word)
{
    static const char *const modes[] = {[GRAPH_ABSOLUTE] = "graph",
                                        [GRAPH_FRACTAL] = "fractal",
                                        [GRAPH_FLAT] = "flat",
                                        [GRAPH_FOLDED] = "folded",
                                        [GRAPH_NONE] = "none"};
    for (size_t mode = 0; mode < COUNT_OF(modes); mode++) {
        if (!strcmp(word, modes[mode])) {
            graph->mode = (enum graph_mode)mode;
            return true;
        }
    }
    static const char *const figures[] = {
        [FIGURE_PERCENT] = "percent", [FIGURE_PERIOD] = "period", [FIGURE_COUNT] = "count"};
    for (size_t figure = 0; figure < COUNT_OF(figures); figure++) {
        if (!strcmp(word, figures[figure])) {
            graph->figure = (enum graph_figure)figure;
            return true;
        }
    }
    if (!strcmp(word, "caller") || !strcmp(word, "callee")) {
        graph->caller_first = !strcmp(word, "caller");
        return true;
    }
    /* perf's name for what hotline always does. */
    if (!strcmp(word, "function"))
        return true;
    double threshold;
    if (!text_to_double(word, &threshold) || threshold > 100)
        return false;
    graph->threshold = threshold;
    return graph->has_threshold = true;
}

static struct error *parse_graph(void *field, const char *text)
{
    struct graph_options graph = *(struct graph_options *)field;
    AUTO_FREE string_vec words = {0};
    options_split(text ? text : "graph", &words);
    struct error *error = NULL;
    for (size_t i = 0, numbers = 0; !error && i < words.count; i++)
        if (isdigit((unsigned char)*words.items[i]) && numbers++)
            error = error_usage("-g takes one number, the threshold, and not perf's print limit; "
                                "raise the threshold to print less");
        else if (!take_graph_word(&graph, words.items[i]))
            error = error_usage("-g does not know '%s'; its form is "
                                "graph|flat|fractal|folded|none[,THRESHOLD][,caller|callee]"
                                "[,percent|period|count]",
                                words.items[i]);
    graph.is_given = true;
    if (!error)
        *(struct graph_options *)field = graph;
    return error;
}

/* Only the first part decides, so that a mistake further on is not taken for a file's name. */
static bool is_graph_mode(const char *word)
{
    AUTO_FREE char *first = xstrndup(word, strcspn(word, ","));
    return take_graph_word(&(struct graph_options){0}, first);
}

const struct option_table input_option_table = {
    "Input",
    (const struct option[]){
        {"input", 'i', OPTION_STRINGS, AT(inputs), "FILE",
         .help =
             "a recording or folded stacks (default perf.data; - is stdin); several are merged"},
        {0},
    }};

const struct option_table recording_option_table = {
    "Input",
    (const struct option[]){
        {"event", 'e', OPTION_STRING, AT(event), "EVENT",
         .help = "the event to show, by name or number (default: the first with samples)"},
        {"time", 0, OPTION_STRING, AT(time), "RANGE",
         .help = "only this time: START,STOP in seconds, 10%-30%, or 10%/2 for the second tenth"},
        {"force", 'f', OPTION_FLAG, AT(symbols.force),
         .help = "read files that belong to another user"},
        {0},
    }};

#define LABEL_OPTION(id, kind, name, option, letter, argument, text, ...)                          \
    {option,   letter,        OPTION_##kind##_LABELS, AT(filter.labels[LABEL_##id]),               \
     argument, .help = (text)},

const struct option_table filter_option_table = {
    "Filters",
    (const struct option[]){
        LABELS(LABEL_OPTION) /* and then the filters on stacks */
        {"dsos", 'd', OPTION_LIST, AT(filter.dsos), "NAME,...",
         .help = "only samples in these objects"},
        {"symbols", 'S', OPTION_LIST, AT(filter.symbols), "NAME,...",
         .help = "only samples in these functions"},
        {"no-idle", 0, OPTION_FLAG, AT(filter.no_idle),
         .help = "leave out threads that neither ran nor waited for a lock"},
        {"own-code", 0, OPTION_FLAG, AT(filter.own_code),
         .help = "credit library and kernel code to the line of yours that called it"},
        {"own", 0, OPTION_LIST, AT(own), "PATH,...",
         .help = "your own code is in these source folders or objects (default: guessed)"},
        {"no-inline", 0, OPTION_FLAG, AT(filter.no_inline),
         .help = "credit inlined code to the function that holds it"},
        {"max-stack", 0, OPTION_COUNT, AT(max_stack), "N",
         .help = "keep only the innermost N frames of each stack"},
        {0},
    }};

const struct option_table rows_option_table = {
    "Rows",
    (const struct option[]){
        {"sort", 's', OPTION_CUSTOM, AT(report.sort), "KEY,...",
         .help = "group by any of " SORT_KEY_NAMES " (default sym,dso)", .parse = parse_sort},
        {"percent-limit", 0, OPTION_NUMBER, AT(report.percent_limit), "PERCENT",
         .help = "leave out what is smaller than this"},
        {"show-nr-samples", 'n', OPTION_FLAG, AT(report.show_samples),
         .help = "show the number of samples"},
        {0},
    }};

const struct option_table report_option_table = {
    "Rows",
    (const struct option[]){
        {"show-total-period", 0, OPTION_FLAG, AT(report.show_period),
         .help = "print the sum of the periods"},
        {"fields", 'F', OPTION_CUSTOM, AT(report), "KEY,...",
         .help = "print these columns, and order by them: sort keys, overhead (Self), "
                 "overhead_children (Total), sample or period",
         .parse = parse_fields},
        {"field-separator", 't', OPTION_CUSTOM, AT(report.separator), "TEXT",
         .help = "print this between the columns, and no padding", .parse = parse_separator},
        {"call-graph", 'g', OPTION_CUSTOM, AT(report.graph), "MODE", .parse = parse_graph,
         .accepts = is_graph_mode},
        {"graph", 0, OPTION_CUSTOM, AT(report.graph), "MODE",
         .help = "how text shows callers (-g in report): graph, flat, fractal, folded or none, "
                 "then a threshold in percent and caller or callee (default graph,0.5,callee)",
         .parse = parse_graph},
        {"inverted", 'G', OPTION_FLAG, AT(report.graph.caller_first),
         .help = "print callers from the outermost down"},
        {"children", 0, OPTION_CUSTOM, AT(report.children),
         .help = "order by total time, not self time", .parse = set_children},
        {"no-children", 0, OPTION_CUSTOM, AT(report.children), .help = "show self time alone",
         .parse = clear_children},
        {0},
    }};

const struct option_table plain_format_option_table = {
    "Output", (const struct option[]){
                  {"format", 0, OPTION_CUSTOM, AT(choice), "text|json",
                   .help = "print this instead of browsing", .parse = parse_format},
                  {0},
              }};

const struct option_table output_option_table = {
    "Output",
    (const struct option[]){
        {"format", 0, OPTION_CUSTOM, AT(choice), "FORMAT",
         .help = "print text, json, folded, script, pprof or svg instead of browsing",
         .parse = parse_format},
        {"stdio", 0, OPTION_CUSTOM, AT(choice),
         .help = "--format text, which is the default when stdout is not a terminal",
         .parse = parse_format},
        {"stdio2", 0, OPTION_CUSTOM, AT(choice), .parse = parse_format},
        {"tui", 0, OPTION_CUSTOM, AT(choice), .parse = parse_tui},
        {"output", 'o', OPTION_STRING, AT(output_path), "FILE", .help = "print to this file"},
        {"quiet", 'q', OPTION_FLAG, AT(quiet), .help = "leave out the # lines of text output"},
        {"color", 0, OPTION_CUSTOM, AT(colour), "WHEN", .help = "auto, always or never",
         .parse = parse_colour},
        {"stdio-color", 0, OPTION_CUSTOM, AT(colour), "WHEN", .parse = parse_colour},
        {"theme", 0, OPTION_STRING, AT(theme), "NAME|FILE",
         .help = "a built-in colour theme, or a file of colours"},
        {"no-mouse", 0, OPTION_FLAG, AT(no_mouse), .help = "leave the mouse to the terminal"},
        {0},
    }};

const struct option_table symbol_option_table = {
    "Symbols", (const struct option[]){
                   {"symfs", 0, OPTION_STRING, AT(symbols.symfs), "DIR",
                    .help = "look for binaries and debug files under this folder"},
                   {"vmlinux", 'k', OPTION_STRING, AT(symbols.vmlinux), "FILE",
                    .help = "the kernel's image, with its symbols"},
                   {"kallsyms", 0, OPTION_STRING, AT(symbols.kallsyms), "FILE",
                    .help = "a copy of the sampled machine's /proc/kallsyms"},
                   {"no-demangle", 0, OPTION_FLAG, AT(symbols.no_demangle),
                    .help = "show C++ and Rust names as the linker has them"},
                   {0},
               }};
