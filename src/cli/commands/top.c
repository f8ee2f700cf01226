#include <unistd.h>

#include "base/ending.h"
#include "base/file.h"
#include "base/text.h"
#include "capture/refusal.h"
#include "cli/calls.h"
#include "cli/command.h"
#include "cli/display.h"
#include "cli/options/perf.h"
#include "cli/options/source.h"
#include "cli/options/target.h"
#include "session/watches.h"

struct top_settings {
    struct display_settings display;
    struct target_settings target;
    struct sampling_options sampling;
    struct within_settings within;
    const char *symbol;
};

static const struct option_table top_option_table = {
    "Output", (const struct option[]){
                  {"sym-annotate", 0, OPTION_STRING, offsetof(struct top_settings, symbol),
                   "SYMBOL", .help = "open or print this function's annotation"},
                  {"force", 0, OPTION_FLAG, offsetof(struct top_settings, display.symbols.force),
                   .help = "read JIT maps that belong to another user"},
                  {0},
              }};

static struct error *open_session(const struct top_settings *settings, struct session **out)
{
    struct target_spec spec = settings->target.spec;
    bool is_named = target_spec_is_given(&spec);
    spec.all_cpus |= !is_named;
    struct session_options options = display_session_options(&settings->display);
    options.duration = settings->target.duration;
    options.prober = settings->target.prober;
    struct error *error =
        within_apply(&settings->within, &options) ?: session_open_target(&spec, &options, out);
    if (!error && (error = within_begin(&settings->within, *out, &settings->sampling, NULL))) {
        session_close(*out);
        *out = NULL;
    }
    if (error && !is_named && perf_was_refused(error->code))
        error_lead(error, "name a target, as in 'hotline -- COMMAND' or 'hotline -p PID'");
    return error;
}

/* Shows the session, or without one the list of processes and the `failure` that led there. Frees
 * both. */
static struct error *show(struct top_settings *settings, struct session *session,
                          struct error *failure, struct attachment_request *request)
{
    struct browser_options options = display_browser_options(&settings->display);
    options.attachment = request;
    options.symbol = session ? settings->symbol : NULL;
    if (!session) {
        struct session_options nothing = display_session_options(&settings->display);
        struct error *error = session_open_files((string_vec){0}, &nothing, &session);
        if (error) {
            error_free(failure);
            return error;
        }
        session->title = "Choose a process, or quit and run: hotline -- COMMAND";
        options.is_standalone = true;
        options.start = browser_list_processes;
        options.start_argument = failure;
    }
    AUTO_FREE struct buf output = {0};
    struct error *error = browser_run(session, &options);
    command_output_add(&session->output, &output);
    session_close(session);
    file_write_all(STDOUT_FILENO, output.data, output.length);
    return error;
}

static void change_target(struct top_settings *settings, struct attachment_request request)
{
    struct target_spec *spec = &settings->target.spec;
    if (request.pid) {
        *spec = (struct target_spec){.pids = intern_printf("%d", request.pid), .tree = spec->tree};
        settings->symbol = NULL;
        settings->within = (struct within_settings){0};
    }
    spec->tree |= !request.pid;
    spec->command = NULL;
    if (request.pid)
        settings->sampling.subject = settings->sampling.subject_file = NULL;
    if (request.may_trace)
        settings->sampling.sampler = SAMPLER_PTRACE;
}

/* One browser after another, as the user changes targets. Each session is closed before the next
 * is opened, since that forks a tracer. */
static struct error *browse(struct top_settings *settings)
{
    settings->target.spec.output = OUTPUT_CAPTURED;
    struct session *session = NULL;
    bool is_named = target_spec_is_given(&settings->target.spec);
    struct error *error = is_named || geteuid() == 0 ? open_session(settings, &session) : NULL;
    if (error && (is_named || !perf_was_refused(error->code)))
        return error;
    error_free(error);
    for (struct error *failure = NULL;; failure = open_session(settings, &session)) {
        struct attachment_request request = {0};
        error = show(settings, session, failure, &request);
        if (error || !request.is_made || browser_ending_signal())
            return error;
        change_target(settings, request);
        session = NULL;
    }
}

static struct error *print(struct top_settings *settings)
{
    struct display_settings *display = &settings->display;
    ending_catch();
    struct output output;
    struct error *error = output_open(&output, display->output_path);
    if (error)
        return error;
    settings->target.spec.output = output.path ? OUTPUT_INHERITED : OUTPUT_TO_STDERR;
    struct session *session;
    error = open_session(settings, &session);
    if (error)
        return display_end_output(&output, error);
    session_finish(session);
    target_terminate(session->target);
    ending_release();
    calls_warn_of_limits(session);
    struct call_choice calls = session_call_choice(session);
    profile_choose_calls(session->profile, &calls);
    display->filter.event = profile_default_event(session->profile);
    error = session_take_error(session);
    error = error ? display_end_output(&output, error)
                  : display_print(display, session, &output, settings->symbol);
    session_close(session);
    return error;
}

static struct error *check_usage(const struct top_settings *settings)
{
    const string_vec *dsos = &settings->display.filter.dsos;
    double delay;
    if (dsos->count == 1 && text_to_double(dsos->items[0], &delay))
        return error_usage("-d names objects here, and is not perf's delay; " PERF_DELAY_ADVICE);
    return settings->symbol ? format_check_plain(settings->display.choice.format, "an annotation")
                            : NULL;
}

static struct error *run_top(void *untyped, const struct operands *operands, int *status)
{
    struct top_settings *settings = untyped;
    (void)status;
    settings->target.spec.command = operands->command;
    struct error *error = check_usage(settings);
    if (!error)
        error = display_prepare(&settings->display);
    return error ? error : settings->display.browses ? browse(settings) : print(settings);
}

const struct command top_command = {
    .name = "top",
    .summary = "watch the hot code of a running program (the default)",
    .usage = "[OPTIONS] -- COMMAND [ARGS]\n"
             "[OPTIONS] -p PID|NAME [--tree] | -t TID | -a | -C CPUS",
    .examples = "hotline -- ./prog\n"
                "hotline -p postgres --tree\n"
                "hotline                       # choose from a list; as root, watch all CPUs\n"
                "hotline top --format json --duration 5 -p 4121\n"
                "hotline top --stdio --sym-annotate lookup -- ./prog\n",
    .groups =
        (const struct option_group[]){
            {&target_option_table, offsetof(struct top_settings, target)},
            {&sampling_option_table, offsetof(struct top_settings, sampling)},
            {&within_option_table, offsetof(struct top_settings, within)},
            {&filter_option_table, offsetof(struct top_settings, display)},
            {&rows_option_table, offsetof(struct top_settings, display)},
            {&report_option_table, offsetof(struct top_settings, display)},
            {&output_option_table, offsetof(struct top_settings, display)},
            {&top_option_table, 0},
            {&symbol_option_table, offsetof(struct top_settings, display)},
            ANNOTATE_OPTION_GROUPS(offsetof(struct top_settings, display.annotate)),
            {&perf_top_table, 0},
            {&perf_common_table, 0},
            {0},
        },
    .settings_size = sizeof(struct top_settings),
    .runs_command = true,
    .run = run_top,
};
