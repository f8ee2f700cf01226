#include "annotate/lookup.h"
#include "base/clock.h"
#include "base/intern.h"
#include "browser/places.h"
#include "cli/command.h"
#include "cli/display.h"
#include "cli/options/perf.h"
#include "cli/options/source.h"
#include "export/annotation/annotation.h"

struct annotate_settings {
    struct display_settings display;
    const char *symbol, *elf;
    bool no_children;
};

#define AT(field) offsetof(struct annotate_settings, field)

static const struct option_table function_option_table = {
    "Function",
    (const struct option[]){
        {"symbol", 's', OPTION_STRING, AT(symbol), "SYMBOL",
         .help = "a name, NAME@FILE[:LINE] or NAME@0xADDRESS (default: the hottest functions)"},
        {"dsos", 'd', OPTION_LIST, AT(display.filter.dsos), "NAME,...",
         .help = "look for it only in these objects"},
        {"exec", 'x', OPTION_STRING, AT(elf), "ELF",
         .help = "show a function of this file, without a recording"},
        {0},
    }};

static const struct option_table text_option_table = {
    "Annotation",
    (const struct option[]){
        {"percent-limit", 0, OPTION_NUMBER, AT(display.report.percent_limit), "PERCENT",
         .help = "print only the rows with this share of the function, and some around them"},
        {"show-nr-samples", 'n', OPTION_FLAG, AT(display.report.show_samples),
         .help = "print the number of samples"},
        {"no-children", 0, OPTION_FLAG, AT(no_children),
         .help = "leave the cost of calls out, so that Self adds up to 100%"},
        {"print-line", 'l', OPTION_FLAG, AT(display.annotate.print_lines),
         .help = "print FILE:LINE beside each instruction that has samples"},
        {"full-paths", 'P', OPTION_FLAG, AT(display.annotate.full_paths),
         .help = "do not shorten the paths of source files"},
        {0},
    }};

static struct error *open_view(struct browser *browser, void *function)
{
    browser_open(browser, VIEW_ANNOTATION, &(struct view_place){.function = function});
    return NULL;
}

static struct error *browse(struct display_settings *display, struct session *session,
                            const struct function *function, bool is_standalone)
{
    struct browser_options options = display_browser_options(display);
    options.filter.dsos = (string_vec){0};
    options.has_chosen_event = true;
    options.start = open_view;
    options.start_argument = (void *)function;
    options.is_standalone = is_standalone;
    return browser_run(session, &options);
}

static struct error *print_bare(const struct display_settings *display,
                                const struct function *function)
{
    struct listing *listing;
    struct output output;
    struct error *error = listing_build(function, &display->annotate, &listing);
    if (error)
        return error;
    error = output_open(&output, display->output_path);
    if (!error) {
        struct annotation annotation = {.listing = listing};
        listing_accesses_ask(&annotation.accesses, listing, NULL);
        listing_accesses_find(&annotation.accesses);
        annotation_write(&output, display->choice.format, &annotation, &display->annotate,
                         &display->report);
        listing_accesses_free(&annotation.accesses);
        error = output_close(&output);
    }
    listing_free(listing);
    return error;
}

static struct error *annotate_elf(struct annotate_settings *settings)
{
    struct display_settings *display = &settings->display;
    struct session_options options = display_session_options(display);
    struct session *session;
    struct error *error = session_open_files((string_vec){0}, &options, &session);
    if (error)
        return error;
    struct object *object;
    const struct function *function;
    error = object_store_open(session->objects, settings->elf, &object);
    if (!error)
        error = lookup_in_object(object, settings->symbol, &function);
    if (!error)
        error = display->browses ? browse(display, session, function, true)
                                 : print_bare(display, function);
    session_close(session);
    return error;
}

static struct error *find_hottest(const struct selection *selection, const struct function **out)
{
    struct rows *rows = rows_build(selection, KEY_SYMBOL);
    *out = rows->list.count ? rows->list.items[0].key.function : NULL;
    rows_free(rows);
    return *out ? NULL : error_new("there are no samples to annotate; check the filters");
}

/* The name is looked up before the screen opens, so that a list of candidates stays readable. */
static struct error *browse_recording(struct annotate_settings *settings)
{
    struct display_settings *display = &settings->display;
    struct session *session;
    struct error *error = display_open_recordings(display, display->inputs, &session);
    if (error)
        return error;
    session_finish(session);
    if (!display->event)
        display->filter.event = profile_default_event(session->profile);
    struct filter filter = display->filter;
    if (settings->symbol)
        filter.dsos = (string_vec){0};
    struct selection *selection = profile_select(session->profile, &filter);
    const struct function *function = NULL;
    error = session_take_error(session);
    if (!error && settings->symbol)
        error = lookup_in_profile(selection, display->filter.dsos, settings->symbol, &function);
    else if (!error)
        error = find_hottest(selection, &function);
    selection_free(selection);
    if (!error)
        error = browse(display, session, function, false);
    session_close(session);
    return error;
}

static bool has_sampled(const struct locations *locations, const char *symbol)
{
    vec_each (each, &locations->frames) {
        const struct frames *frames = *each;
        const struct function *host = frames ? frames->items[frames->count - 1].function : NULL;
        if (host && !strcmp(host->linkage_name, symbol))
            return true;
    }
    return false;
}

/* Reads until a sample falls in an object that has the symbol. NULL if none does soon. */
static struct object *await_object_with(struct session *session, const char *symbol)
{
    const struct locations *locations = session->profile->locations;
    AUTO_FREE struct index_map asked = {0};
    uint64_t deadline = clock_now() + NS_PER_SECOND / 4;
    for (size_t seen = 0;; session_wait(session, NULL, NULL, 0, deadline)) {
        session_pump(session);
        for (; seen < locations->places.count; seen++) {
            struct object *object = locations->places.items[seen].object;
            AUTO_FREE symbol_vec found = {0};
            if (object->kind == OBJECT_FILE && set_add(&asked, object->id))
                object_find_symbols(object, symbol, &found);
            if (found.count)
                return object;
        }
        if (session_is_complete(session) || clock_now() > deadline)
            return NULL;
    }
}

/* Naming the operands takes longest, and needs no samples. */
static void begin_accesses(struct session *session, void *accesses)
{
    const char *symbol = session->profile->locations->only_symbol;
    struct object *object = symbol ? await_object_with(session, symbol) : NULL;
    if (object)
        listing_accesses_begin(accesses, object, intern(symbol));
}

static void abandon_accesses(void *accesses)
{
    listing_accesses_free(accesses);
}

/* Costs go by address, so other code needs names only if a filter may go by them. */
static struct error *open_for_symbol(struct display_settings *display, const char *symbol,
                                     struct listing_accesses *begun, struct session **out)
{
    bool needs_all_names = display->filter.dsos.count || filter_keys(&display->filter);
    display->only_symbol = needs_all_names ? NULL : symbol;
    struct head_start ahead = {begin_accesses, abandon_accesses, begun};
    struct error *error = display_open_ahead(display, display->inputs,
                                             display->annotate.hide_assembly ? NULL : &ahead, out);
    if (!error && display->only_symbol && !has_sampled((*out)->profile->locations, symbol)) {
        locations_name_all((*out)->profile->locations);
        session_finish(*out);
    }
    return error;
}

static struct error *print_recording(struct annotate_settings *settings)
{
    struct display_settings *display = &settings->display;
    struct output output;
    struct session *session;
    struct listing_accesses begun = {0};
    struct error *error = output_open(&output, display->output_path);
    if (error)
        return error;
    error = open_for_symbol(display, settings->symbol, &begun, &session);
    if (error)
        return display_end_output(&output, error);
    display_warn_of_notes(display, session);
    error = export_annotation(&output, display->choice.format, session, &display->filter,
                              settings->symbol, &begun, &display->annotate, &display->report);
    listing_accesses_free(&begun);
    session_close(session);
    return display_end_output(&output, error);
}

static struct error *check_usage(struct annotate_settings *settings,
                                 const struct operands *operands)
{
    const struct display_settings *display = &settings->display;
    size_t symbols = operands->words.count + (settings->symbol != NULL);
    if (operands->words.count)
        settings->symbol = operands->words.items[0];
    for (char **word = operands->command; word && *word; word++, symbols++)
        settings->symbol = *word;
    if (symbols > 1)
        return error_usage("annotate takes one symbol; a recording goes after -i, and "
                           "`hotline top --sym-annotate SYMBOL -- CMD` runs a command");
    if (settings->symbol && !*settings->symbol)
        return error_usage("the symbol is empty; name a function, or leave it out");
    if (settings->elf && display->inputs.count)
        return error_usage("-x shows a file without samples and -i a recording; give only one");
    if (settings->elf && !settings->symbol)
        return error_usage("-x needs a symbol; `hotline probe -x %s -F` lists them", settings->elf);
    if (display->annotate.hide_source && display->annotate.hide_assembly)
        return error_usage("--no-source and --no-asm leave nothing to show; give only one");
    if (display->report.percent_limit > 100)
        return error_usage("--percent-limit runs from 0 to 100");
    return format_check_plain(display->choice.format, "an annotation");
}

static struct error *run_annotate(void *untyped, const struct operands *operands, int *status)
{
    struct annotate_settings *settings = untyped;
    struct display_settings *display = &settings->display;
    (void)status;
    struct error *error = check_usage(settings, operands);
    if (!error)
        error = display_prepare(display);
    if (error)
        return error;
    display->report.children = settings->no_children ? CHILDREN_OFF : CHILDREN_DEFAULT;
    if (settings->elf)
        return annotate_elf(settings);
    return display->browses ? browse_recording(settings) : print_recording(settings);
}

const struct command annotate_command = {
    .name = "annotate",
    .summary = "show a function's source and assembly, with the cost of each line",
    .usage = "[OPTIONS] [-i FILE] [SYMBOL]\n"
             "[OPTIONS] -x ELF SYMBOL",
    .examples = "hotline annotate lookup\n"
                "hotline annotate --stdio --percent-limit 2 -i perf.data\n"
                "hotline annotate --stdio --no-asm --source-dir ~/src/shop lookup\n"
                "hotline annotate -x ./shop -M intel lookup\n",
    .groups =
        (const struct option_group[]){
            {&function_option_table, 0},
            {&input_option_table, AT(display)},
            {&recording_option_table, AT(display)},
            {&filter_option_table, AT(display)},
            {&plain_format_option_table, AT(display)},
            {&output_option_table, AT(display)},
            {&symbol_option_table, AT(display)},
            ANNOTATE_OPTION_GROUPS(AT(display.annotate)),
            {&text_option_table, 0},
            {&perf_annotate_table, 0},
            {&perf_common_table, 0},
            {0},
        },
    .settings_size = sizeof(struct annotate_settings),
    .run = run_annotate,
};
