#include "cli/display.h"

#include <errno.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/command.h"
#include "cli/options/time.h"
#include "export/annotation/annotation.h"
#include "profile/health.h"

static bool is_colour_refused(const struct view_settings *view)
{
    const char *no_colour = getenv("NO_COLOR");
    return view->colour == COLOUR_NEVER || (view->colour == COLOUR_AUTO && no_colour && *no_colour);
}

static struct error *check_path(const char *option, const char *path)
{
    if (!path || !access(path, F_OK))
        return NULL;
    return error_advise(error_errno(errno, "cannot use %s %s", option, path), "check the path");
}

struct error *view_prepare(struct view_settings *view)
{
    struct config *config = cli_config();
    const struct symbol_options *symbols = &view->symbols;
    struct error *error = check_path("--symfs", symbols->symfs);
    if (!error)
        error = check_path("-k", symbols->vmlinux);
    if (!error)
        error = check_path("--kallsyms", symbols->kallsyms);
    if (!error && view->theme)
        error = config_apply_theme(config, view->theme);
    if (error)
        return error;
    browser_check_bindings(config);
    cli_warn_of_mistakes();
    vec_each (directory, &config->source_directories)
        vec_push(&view->annotate.source.directories, *directory);

    bool to_terminal =
        (!view->output_path || !strcmp(view->output_path, "-")) && isatty(STDOUT_FILENO);
    const char *term = getenv("TERM");
    bool shows_colour = to_terminal && term && strcmp(term, "dumb");
    view->browses = to_terminal && !view->choice.is_given && !view->output_path;
    view->filter.max_stack = (uint32_t)MIN(view->max_stack, UINT32_MAX);
    view->symbols.download_in_background = view->browses;
    view->report.quiet = view->quiet;
    if (view->report.sort.items[0] == FIELD_TOTAL && view->report.children == CHILDREN_DEFAULT)
        view->report.children = CHILDREN_FIRST;
    if (!view->browses && !is_colour_refused(view) &&
        (shows_colour || view->colour == COLOUR_ALWAYS))
        view->report.colours = &config->theme;
    if (to_terminal && view->choice.format == FORMAT_PPROF)
        return error_usage("pprof is a binary format; write it to a file with -o FILE");
    return view->browses ? browser_check_terminal() : NULL;
}

struct session_options view_session_options(const struct view_settings *view)
{
    unsigned used = export_labels(view->choice.format, &view->report) | filter_keys(&view->filter);
    return (struct session_options){.symbols = view->symbols,
                                    .interactive = view->browses,
                                    .unused_keys = view->browses ? 0 : ~used,
                                    .spool = view->choice.format == FORMAT_SCRIPT,
                                    .only_symbol = view->only_symbol};
}

/* Events are named without their modifiers, but people may type them. */
static bool is_event_called(const char *name, const char *typed)
{
    if (!text_starts_with(typed, name))
        return false;
    const char *rest = typed + strlen(name);
    return !*rest || (*rest == ':' && !rest[1 + strspn(rest + 1, "ukhpPGHIS")]);
}

static struct error *choose_event(const struct session *session, const char *typed, uint32_t *out)
{
    const struct profile *profile = session->profile;
    uint64_t number = 0;
    text_to_u64(typed, &number);
    AUTO_FREE struct buf names = {0};
    for (*out = 0; *out < profile->events.count; ++*out) {
        const char *name = profile->events.items[*out].name;
        if (is_event_called(name, typed) || number == *out + 1)
            return NULL;
        buf_printf(&names, "%s%s", *out ? ", " : "", name);
    }
    struct error *error =
        error_new("%s has no event '%s'; it has %s", session->title, typed, buf_text(&names));
    return error;
}

struct error *view_open_recordings(struct view_settings *view, string_vec paths,
                                   struct session **out)
{
    const char *default_path = "perf.data";
    if (!paths.count)
        paths = (string_vec){.items = &default_path, .count = 1};
    struct session_options options = view_session_options(view);
    struct error *error =
        view->time ? time_option_parse(view->time, paths, view->symbols.force, &options.times)
                   : NULL;
    /* The browser shows a single range as its own, which the user can then move. */
    if (view->browses && !view->fixes_time && options.times.count == 1)
        view->filter.range = options.times.items[--options.times.count];
    *out = NULL;
    if (!error)
        error = session_open_files(paths, &options, out);
    vec_free(&options.times);
    if (error)
        return error;

    struct session *session = *out;
    if (!view->browses)
        session_finish(session, -1);
    view->filter.event = profile_default_event(session->profile);
    error = session_take_error(session);
    if (!error && view->event)
        error = choose_event(session, view->event, &view->filter.event);
    if (error) {
        session_close(session);
        *out = NULL;
    }
    return error;
}

struct browser_options view_browser_options(struct view_settings *view)
{
    return (struct browser_options){.config = cli_config(),
                                    .filter = view->filter,
                                    .report = view->report,
                                    .annotate = &view->annotate,
                                    .has_chosen_event = view->event != NULL,
                                    .no_mouse = view->no_mouse,
                                    .no_colour = is_colour_refused(view)};
}

struct error *view_end_output(struct output *output, struct error *error)
{
    if (!error)
        return output_close(output);
    output_discard(output);
    return error;
}

void view_warn_of_lost_names(const struct view_settings *view, const struct selection *selection,
                             const char *title)
{
    static const char *const problems[] = {"missing-file", "file-changed", "damaged-file",
                                           "no-kernel-symbols", "no-jit-map"};
    if (view->quiet)
        return;
    struct health health;
    health_assess(selection, &health);
    vec_each (finding, &health.findings)
        for (size_t i = 0; i < COUNT_OF(problems); i++)
            if (finding->is_grave && !strcmp(finding->note.problem, problems[i]))
                cli_warn("%.0f%% of %s has no names to compare: %s; %s", 100 * finding->share,
                         title, finding->note.cause, finding->note.advice);
    health_free(&health);
}

void view_warn_of_notes(const struct view_settings *view, const struct session *session)
{
    const struct profile *profile = session->profile;
    if (view->quiet)
        return;
    vec_each (note, &profile->notes)
        cli_warn_of_note(note);
    /* Text and JSON say the rest themselves; other formats have no place for it. */
    if (view->choice.format == FORMAT_TEXT || view->choice.format == FORMAT_JSON)
        return;
    struct selection *selection = profile_select(session->profile, &view->filter);
    struct health health;
    health_assess(selection, &health);
    vec_each (finding, &health.findings)
        if (finding->is_grave)
            cli_warn_of_note(&finding->note);
    health_free(&health);
    selection_free(selection);
}

struct error *view_print(struct view_settings *view, struct session *session, struct output *output,
                         const char *symbol)
{
    enum format format = view->choice.format;
    struct error *error =
        symbol ? export_annotation(output, format, session, &view->filter, symbol, &view->annotate,
                                   &view->report)
               : export_profile(output, format, session, &view->filter, &view->report);
    bool footer_is_seen = format == FORMAT_TEXT && !symbol && isatty(output->fd);
    error = view_end_output(output, error);
    if (!error && !footer_is_seen)
        view_warn_of_notes(view, session);
    return error;
}
