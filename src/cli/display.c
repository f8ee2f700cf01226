#include "cli/display.h"

#include <errno.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "capture/perfdata/event_names.h"
#include "capture/waits/states.h"
#include "cli/command.h"
#include "cli/options/time.h"
#include "export/annotation/annotation.h"
#include "export/progress_line.h"
#include "profile/health.h"

static bool is_colour_refused(const struct display_settings *display)
{
    const char *no_colour = getenv("NO_COLOR");
    return display->colour == COLOUR_NEVER ||
           (display->colour == COLOUR_AUTO && no_colour && *no_colour);
}

static struct error *check_path(const char *option, const char *path)
{
    if (!path || !access(path, F_OK))
        return NULL;
    return error_advise(error_errno(errno, "cannot use %s %s", option, path), "check the path");
}

static struct error *check_states(const u32_vec *states)
{
#define AFTER_SPACE(id, name, letter) " " name
    vec_each (state, states)
        if (state_of_label(*state) == STATE_UNKNOWN)
            return error_usage("there is no state '%s'; the states are" THREAD_STATES(AFTER_SPACE),
                               interned_text(*state));
    return NULL;
}

struct error *display_prepare(struct display_settings *display)
{
    struct config *config = cli_config();
    const struct symbol_options *symbols = &display->symbols;
    struct error *error = check_path("--symfs", symbols->symfs);
    if (!error)
        error = check_path("-k", symbols->vmlinux);
    if (!error)
        error = check_path("--kallsyms", symbols->kallsyms);
    error = error ?: check_states(&display->filter.labels[LABEL_STATE]);
    if (!error && display->theme)
        error = config_apply_theme(config, display->theme);
    if (error)
        return error;
    browser_check_bindings(config);
    cli_warn_of_mistakes();
    vec_each (directory, &config->source_directories)
        vec_push(&display->annotate.source.directories, *directory);

    bool to_terminal =
        (!display->output_path || !strcmp(display->output_path, "-")) && isatty(STDOUT_FILENO);
    const char *term = getenv("TERM");
    bool shows_colour = to_terminal && term && strcmp(term, "dumb");
    display->browses = to_terminal && !display->choice.is_given && !display->output_path;
    vec_each (path, &display->own)
        *path = config_expand_home(*path);
    display->filter.max_stack = (uint32_t)MIN(display->max_stack, UINT32_MAX);
    display->symbols.download_in_background = display->browses;
    display->report.quiet = display->quiet;
    if (display->report.sort.items[0] == FIELD_TOTAL &&
        display->report.children == CHILDREN_DEFAULT)
        display->report.children = CHILDREN_FIRST;
    if (!display->browses && !is_colour_refused(display) &&
        (shows_colour || display->colour == COLOUR_ALWAYS))
        display->report.colours = &config->theme;
    if (to_terminal && display->choice.format == FORMAT_PPROF)
        return error_usage("pprof is a binary format; write it to a file with -o FILE");
    return display->browses ? browser_check_terminal() : NULL;
}

struct session_options display_session_options(const struct display_settings *display)
{
    unsigned used = export_labels(display->choice.format, &display->report) |
                    filter_keys(&display->filter) | KEY_STATE |
                    (report_named_keys(&display->report) ? 0 : KEY_VALUE);
    return (struct session_options){.symbols = display->symbols,
                                    .interactive = display->browses,
                                    .unused_keys = display->browses ? 0 : ~used,
                                    .spool = display->choice.format == FORMAT_SCRIPT,
                                    .wants_touches = report_keys(&display->report) & KEYS_OF_DATA,
                                    .own = display->own,
                                    .elapsed_events = elapsed_events_named(display->event),
                                    .only_symbol =
                                        display->filter.own_code ? NULL : display->only_symbol};
}

static struct error *choose_event(const struct session *session, const char *typed, uint32_t *out)
{
    const struct profile *profile = session->profile;
    uint64_t number = 0;
    text_to_u64(typed, &number);
    AUTO_FREE struct buf names = {0};
    /* Events are named without their modifiers, but people may type them. */
    const char *plain = event_name_without_modifiers(typed, false);
    *out = UINT32_MAX;
    for (uint32_t event = 0; event < profile->events.count; event++) {
        const char *name = profile->events.items[event].name;
        if (!strcmp(name, typed) || number == event + 1 || (name == plain && *out == UINT32_MAX))
            *out = event;
        buf_printf(&names, "%s%s", event ? ", " : "", name);
    }
    if (*out != UINT32_MAX)
        return NULL;
    struct error *error =
        error_new("%s has no event '%s'; it has %s", session->title, typed, buf_text(&names));
    return elapsed_events_named(typed)
               ? error_advise(error,
                              "record with hotline record -e %s, or with perf record -g "
                              "--switch-events -e cpu-clock -e context-switches/period=1/",
                              typed)
               : error;
}

static struct error *read_files(const struct display_settings *display, string_vec paths,
                                struct session_options *options, const struct head_start *ahead,
                                struct session **out)
{
    struct progress progress = {0};
    options->progress = &progress;
    /* Whatever feeds a pipe may be writing on the terminal too. */
    if (!display->quiet && !vec_any(path, &paths, file_is_stream(*path)))
        progress_line_begin("Reading", paths.count > 1 ? "the files" : *paths.items, &progress);
    struct error *error = session_open_files(paths, options, out);
    if (!error) {
        if (ahead)
            ahead->begin(*out, ahead->context);
        session_finish(*out);
        (*out)->options.progress = NULL;
    }
    progress_line_end();
    return error;
}

struct error *display_open_ahead(struct display_settings *display, string_vec paths,
                                 const struct head_start *ahead, struct session **out)
{
    const char *default_path = "perf.data";
    if (!paths.count)
        paths = (string_vec){.items = &default_path, .count = 1};
    struct session_options options = display_session_options(display);
    struct error *error = display->time ? time_option_parse(display->time, paths,
                                                            display->symbols.force, &options.times)
                                        : NULL;
    /* The browser shows a single range as its own, which the user can then move. */
    if (display->browses && !display->fixes_time && options.times.count == 1)
        display->filter.range = options.times.items[--options.times.count];
    *out = NULL;
    if (!error)
        error = display->browses ? session_open_files(paths, &options, out)
                                 : read_files(display, paths, &options, ahead, out);
    vec_free(&options.times);
    if (error)
        return error;

    struct session *session = *out;
    display->filter.event = profile_default_event(session->profile);
    error = session_take_error(session);
    if (!error && display->event)
        error = choose_event(session, display->event, &display->filter.event);
    if (error) {
        if (ahead)
            ahead->abandon(ahead->context);
        session_close(session);
        *out = NULL;
    }
    return error;
}

struct error *display_open_recordings(struct display_settings *display, string_vec paths,
                                      struct session **out)
{
    return display_open_ahead(display, paths, NULL, out);
}

struct browser_options display_browser_options(struct display_settings *display)
{
    return (struct browser_options){.config = cli_config(),
                                    .filter = display->filter,
                                    .report = display->report,
                                    .annotate = &display->annotate,
                                    .has_chosen_event = display->event != NULL,
                                    .no_mouse = display->no_mouse,
                                    .no_colour = is_colour_refused(display)};
}

struct error *display_end_output(struct output *output, struct error *error)
{
    if (!error)
        return output_close(output);
    output_discard(output);
    return error;
}

void display_warn_of_lost_names(const struct display_settings *display,
                                const struct selection *selection, const char *title)
{
    if (display->quiet)
        return;
    struct health health = {0};
    health_add_lost_names(selection, title, &health);
    vec_each (finding, &health.findings)
        cli_warn("%s; %s", finding->note.cause, finding->note.advice);
    health_free(&health);
}

void display_warn_of_notes(const struct display_settings *display, const struct session *session)
{
    const struct profile *profile = session->profile;
    if (display->quiet)
        return;
    vec_each (note, &profile->notes)
        cli_warn_of_note(note);
    /* Text and JSON say the rest themselves; other formats have no place for it. */
    if (display->choice.format == FORMAT_TEXT || display->choice.format == FORMAT_JSON)
        return;
    struct selection *selection = profile_select(session->profile, &display->filter);
    struct health health;
    health_assess(selection, &health);
    vec_each (finding, &health.findings)
        if (finding->is_grave)
            cli_warn_of_note(&finding->note);
    health_free(&health);
    selection_free(selection);
}

struct error *display_print(struct display_settings *display, struct session *session,
                            struct output *output, const char *symbol)
{
    enum format format = display->choice.format;
    struct progress progress = {0};
    struct stat status;
    output->progress = &progress;
    /* A terminal shows the output itself, and a pipe may lead to a pager. */
    if (!display->quiet && !fstat(output->fd, &status) && S_ISREG(status.st_mode))
        progress_line_begin("Writing", output->path ? display->output_path : "the output",
                            &progress);
    struct error *error =
        symbol ? export_annotation(output, format, session, &display->filter, symbol, NULL,
                                   &display->annotate, &display->report)
               : export_profile(output, format, session, &display->filter, &display->report);
    bool footer_is_seen = format == FORMAT_TEXT && !symbol && isatty(output->fd);
    error = display_end_output(output, error);
    progress_line_end();
    if (!error && !footer_is_seen)
        display_warn_of_notes(display, session);
    return error;
}
