#include "cli/commands/probe/probe.h"

#include <stddef.h>

#include "base/intern.h"
#include "base/text.h"
#include "browser/views/picker/search.h"
#include "cli/display.h"
#include "cli/options/source.h"
#include "export/output.h"
#include "export/probes/listing.h"

#define AT(field) offsetof(struct probe_settings, field)

static bool is_no_option(const char *word)
{
    return word[0] != '-';
}

static struct error *parse_glob(void *field, const char *text)
{
    *(const char **)field = text ? text : "*";
    return NULL;
}

static struct error *parse_format(void *field, const char *text)
{
    if (strcmp(text, "text") != 0 && strcmp(text, "json") != 0)
        return error_usage("probe cannot write '%s'; use --format text or json", text);
    *(bool *)field = !strcmp(text, "json");
    return NULL;
}

static const struct option_table object_option_table = {
    "Where to look (default: the running kernel; with --watch, the target)",
    (const struct option[]){
        {"exec", 'x', OPTION_STRING, AT(executable), "ELF", .help = "a program or a library"},
        {"vmlinux", 'k', OPTION_STRING, AT(vmlinux), "VMLINUX", .help = "a kernel with debug data"},
        {"module", 'm', OPTION_STRING, AT(module), "MODULE",
         .help = "a kernel module, by name or path"},
        {"kernel", 0, OPTION_FLAG, AT(kernel), .help = "the running kernel"},
        {"symfs", 0, OPTION_STRING, AT(symbols.symfs), "DIR",
         .help = "look for debug files under DIR"},
        {0},
    }};

static const struct option_table mode_option_table = {
    "What to do",
    (const struct option[]){
        {"line", 'L', OPTION_STRING, AT(line_range), "RANGE",
         .help = "show source, numbering the lines that can be probed"},
        {"vars", 'V', OPTION_STRING, AT(variables_at), "POINT",
         .help = "list the variables at a point, or with 'POINT VAR' its members"},
        {"funcs", 'F', OPTION_CUSTOM, AT(function_glob), "GLOB",
         "list the functions that can be probed", parse_glob, is_no_option},
        {"definition", 'D', OPTION_STRINGS, AT(definitions), "DEF",
         .help = "print the tracefs definition of each site"},
        {"watch", 0, OPTION_STRINGS, AT(watches), "DEF",
         .help = "print the values at each hit in a target"},
        {"calls", 0, OPTION_STRING, AT(calls), "'FUNC [ARG]...'",
         .help = "time a function's calls in a target, grouped by the first ARG"},
        {"add", 'a', OPTION_STRINGS, AT(adds), "DEF", .help = "add a lasting event"},
        {"del", 'd', OPTION_STRINGS, AT(deletes), "GLOB", .help = "delete lasting events"},
        {"list", 'l', OPTION_CUSTOM, AT(list_glob), "GLOB", "list the lasting events", parse_glob,
         is_no_option},
        {0},
    }};

static const struct option_table detail_option_table = {
    "Details",
    (const struct option[]){
        {"externs", 0, OPTION_FLAG, AT(externs), .help = "with -V, list global variables too"},
        {"number-sites", 0, OPTION_FLAG, AT(number_sites),
         .help = "name the sites of a point NAME, NAME_1, NAME_2"},
        {"force", 'f', OPTION_FLAG, AT(force), .help = "with --add, number a name that is taken"},
        {"all-hits", 0, OPTION_FLAG, AT(all_hits),
         .help = "take every hit or call, however much that slows the target"},
        {"count", 0, OPTION_COUNT, AT(count), "N", .help = "with --watch, stop after N hits"},
        {"if", 0, OPTION_STRING, AT(condition), "CONDITION",
         .help = "with --watch, print only the hits where, say, 'n > 100'"},
        {"format", 0, OPTION_CUSTOM, AT(json), "text|json", "how to print", parse_format, NULL},
        {"stdio", 0, OPTION_NEGATED, AT(json), .help = "the same as --format text"},
        {"output", 'o', OPTION_STRING, AT(output), "FILE", .help = "print to FILE"},
        {0},
    }};

static void warn_of(const string_vec *warnings)
{
    vec_each (warning, warnings)
        cli_warn("%s", *warning);
}

static struct probe_options options_of(const struct probe_settings *settings)
{
    return (struct probe_options){.number_sites = settings->number_sites,
                                  .source = &settings->source};
}

static struct error *list_source(const struct probe_settings *settings, struct object *object,
                                 struct buf *out)
{
    struct line_range range;
    struct error *error = line_range_parse(settings->line_range, &range);
    if (error)
        return error;
    source_listing_vec listings = {0};
    error = probe_list_source(object, &range, &settings->source, &listings);
    if (!error) {
        vec_each (listing, &listings)
            if (listing->source->problem)
                cli_warn("%s; %s", listing->source->problem, listing->source->cure);
        export_probe_source(&listings, settings->json, out);
    }
    source_listings_free(&listings);
    probe_definition_free(&range.start);
    return error;
}

static struct error *list_variables(const struct probe_settings *settings, struct object *object,
                                    struct buf *out)
{
    struct probe_definition definition;
    struct error *error = probe_definition_parse(settings->variables_at, &definition);
    if (error)
        return error;
    struct probe_options options = options_of(settings);
    struct variable_listing listing;
    options.return_instructions = definition.point.kind == POINT_RETURN;
    error =
        probe_list_variables(object, &definition, &options,
                             (struct variable_query){.with_globals = settings->externs}, &listing);
    if (!error) {
        warn_of(&listing.warnings);
        export_probe_variables(settings->variables_at, &listing, settings->json, out);
    }
    variable_listing_free(&listing);
    probe_definition_free(&definition);
    return error;
}

static struct error *list_functions(const struct probe_settings *settings, struct object *object,
                                    struct buf *out)
{
    AUTO_FREE string_vec names = {0};
    struct error *error = NULL;
    probe_list_functions(object, settings->function_glob, &names);
    if (names.count)
        export_probe_functions(&names, settings->json, out);
    else
        error = error_new(
            "no function of %s matches '%s'; a glob must match a whole name, as in '*alloc*'",
            object->name, settings->function_glob);
    return error;
}

/* `taken` gathers the names that later definitions must avoid. */
static struct error *resolve_one(const struct probe_settings *settings, struct object *object,
                                 const char *text, string_vec *taken, probe_vec *probes)
{
    struct probe_definition definition;
    struct error *error = probe_definition_parse(text, &definition);
    if (error)
        return error;
    struct probe_options options = options_of(settings);
    struct probe *probe;
    options.taken = taken;
    error = probe_resolve(object, &definition, &options, &probe);
    probe_definition_free(&definition);
    if (error)
        return error;
    vec_push(probes, probe);
    warn_of(&probe->warnings);
    probe_add_events(probe, taken);
    return NULL;
}

static struct error *list_definitions(const struct probe_settings *settings, struct object *object,
                                      struct buf *out)
{
    probe_vec probes = {0};
    AUTO_FREE string_vec taken = {0};
    struct error *error = NULL;
    for (size_t i = 0; !error && i < settings->definitions.count; i++)
        error = resolve_one(settings, object, settings->definitions.items[i], &taken, &probes);
    if (!error)
        error = export_probe_definitions(&probes, object->path, settings->json, out);
    probes_free(&probes);
    return error;
}

static struct error *run_listing(const struct probe_settings *settings)
{
    struct output output;
    struct error *error = output_open(&output, settings->output);
    if (error)
        return error;
    struct object_store *store = object_store_new(&settings->symbols);
    struct object *object;
    error = probe_open_object(settings, store, &object);
    if (!error)
        error = (settings->line_range      ? list_source
                 : settings->variables_at  ? list_variables
                 : settings->function_glob ? list_functions
                                           : list_definitions)(settings, object, &output.text);
    if (error && !settings->executable && !settings->vmlinux && !settings->module &&
        !settings->kernel)
        cli_warn("looking in the running kernel; name a program with -x");
    object_store_free(store);
    return display_end_output(&output, error);
}

static struct error *print_choice(const struct probe_settings *settings, const struct buf *command)
{
    struct output output;
    struct error *error = output_open(&output, settings->output);
    if (error)
        return error;
    text_add_safe(&output.text, command->data);
    buf_putc(&output.text, '\n');
    return output_close(&output);
}

static struct error *run_picker(const struct probe_settings *settings)
{
    struct display_settings display = {.symbols = settings->symbols,
                                       .annotate.source = settings->source};
    struct error *error = display_prepare(&display);
    if (!error && (!display.browses || settings->json))
        error = error_usage("the picker needs a terminal; to print, give -L, -V, -F or -D");
    struct session_options session_options = display_session_options(&display);
    struct session *session;
    if (error || (error = session_open_files((string_vec){0}, &session_options, &session)))
        return error;
    struct point_search search = {0};
    struct browser_options options = display_browser_options(&display);
    options.start = point_search_start;
    options.start_argument = &search;
    options.is_standalone = true;
    error = probe_open_object(settings, session->objects, &search.object);
    if (!error)
        error = browser_run(session, &options);
    session_close(session);
    if (!error && search.command.length)
        error = print_choice(settings, &search.command);
    buf_free(&search.command);
    return error;
}

/* As in perf, the words that are no options make up one definition to add. */
static void take_words(struct probe_settings *settings, const string_vec *words)
{
    AUTO_FREE struct buf text = {0};
    vec_each (word, words)
        buf_printf(&text, "%s%s", word == words->items ? "" : " ", *word);
    if (words->count)
        vec_push(&settings->adds, intern(buf_text(&text)));
}

/* A malformed definition is wrong usage even where there is nothing to resolve it against. */
static struct error *check_syntax(const string_vec *texts)
{
    vec_each (text, texts) {
        struct probe_definition definition;
        struct error *error = probe_definition_parse(*text, &definition);
        if (error)
            return error;
        probe_definition_free(&definition);
    }
    return NULL;
}

static size_t count_modes(const struct probe_settings *settings)
{
    return !!settings->line_range + !!settings->variables_at + !!settings->function_glob +
           !!settings->list_glob + !!settings->definitions.count + !!settings->adds.count +
           !!settings->deletes.count + !!settings->watches.count + !!settings->calls;
}

static struct error *check_usage(const struct probe_settings *settings,
                                 const struct operands *operands)
{
    const struct target_spec *target = &settings->target.spec;
    bool names_kernel = settings->vmlinux || settings->module || settings->kernel;
    if (count_modes(settings) > 1 && operands->words.count)
        return error_usage(
            "'%s' belongs to no option; put a definition and its arguments in quotes, "
            "and a command after --",
            operands->words.items[0]);
    if (count_modes(settings) > 1)
        return error_usage(
            "give only one of -L, -V, -F, -D, --watch, --calls, --add, --del and --list");
    if (settings->executable && names_kernel)
        return error_usage(
            "-x names a program, but -k, -m and --kernel name the kernel; give only one");
    if (!settings->watches.count &&
        ((settings->all_hits && !settings->calls) || settings->count || settings->condition))
        return error_usage("--all-hits, --count and --if need --watch DEF");
    if (!settings->watches.count && !settings->calls &&
        (target->command || target->pids || target->tids || target->cpus || target->all_cpus ||
         settings->target.duration))
        return error_usage("a target needs --watch DEF or --calls FUNC");
    if (!count_modes(settings) && !settings->executable && !names_kernel)
        return error_usage(
            "nothing to do; `hotline probe -x ELF` opens the picker, and --help has examples");
    const char *calls = settings->calls;
    struct error *error = calls ? check_syntax(&(string_vec){&calls, 1, 1}) : NULL;
    return error ?: check_syntax(&settings->definitions) ?: check_syntax(&settings->adds) ?: check_syntax(&settings->watches);
}

static struct error *run_probe(void *untyped, const struct operands *operands, int *status)
{
    struct probe_settings *settings = untyped;
    (void)status;
    take_words(settings, &operands->words);
    settings->target.spec.command = operands->command;
    settings->symbols.vmlinux = settings->vmlinux;
    struct error *error = check_usage(settings, operands);
    if (error)
        return error;
    if (settings->watches.count || settings->calls)
        return probe_run_watch(settings);
    if (settings->adds.count)
        return probe_run_add(settings);
    if (settings->deletes.count)
        return probe_run_delete(settings);
    if (settings->list_glob)
        return probe_run_list(settings);
    return count_modes(settings) ? run_listing(settings) : run_picker(settings);
}

const struct command probe_command = {
    .name = "probe",
    .summary = "find probe points, and watch the variables at them",
    .usage = "-x ELF\n"
             "[-x ELF | -k VMLINUX | -m MODULE]\n"
             " -L RANGE | -V POINT | -F [GLOB] | -D DEF\n"
             "[-x ELF | -k VMLINUX | -m MODULE] [-a] DEF | -d GLOB | -l\n"
             "[-x ELF | -k VMLINUX | -m MODULE | --kernel]\n"
             " --watch DEF... TARGET\n"
             "[-x ELF] --calls 'FUNC [ARG]...' [--all-hits] TARGET",
    .examples = "hotline probe -x ./shop\n"
                "hotline probe -x ./shop -L bucket\n"
                "hotline probe -x ./shop -V shop.c:36\n"
                "hotline probe -x ./shop -D 'lookup key:string table->size'\n"
                "hotline probe --watch 'lookup%return $retval' --count 10 -- ./shop\n"
                "hotline probe --calls 'lookup key' --duration 5 -p 4121\n",
    .groups =
        (const struct option_group[]){
            {&mode_option_table, 0},
            {&object_option_table, 0},
            {&detail_option_table, 0},
            {&target_option_table, AT(target)},
            {&source_option_table, AT(source)},
            {0},
        },
    .settings_size = sizeof(struct probe_settings),
    .run = run_probe,
};
