#include "base/file.h"
#include "capture/perfdata/reader.h"
#include "cli/command.h"
#include "cli/commands/diff.h"
#include "cli/display.h"
#include "cli/options/perf.h"
#include "cli/options/source.h"
#include "session/text/input.h"

struct report_settings {
    struct display_settings display;
    bool header, header_only;
};

static const struct option_table header_option_table = {
    "Output", (const struct option[]){
                  {"header", 0, OPTION_FLAG, offsetof(struct report_settings, header),
                   .help = "start text with what the recording says about itself"},
                  {"header-only", 0, OPTION_FLAG, offsetof(struct report_settings, header_only),
                   .help = "print only that"},
                  {0},
              }};

static struct error *describe(const struct display_settings *display, const char *path,
                              struct buf *out)
{
    struct source *source;
    struct error *error = perfdata_open(path, display->symbols.force, &source);
    if (error)
        return error;
    perfdata_describe(source, out);
    source->ops->close(source);
    return NULL;
}

static struct error *print_headers(const struct display_settings *display, struct output *output)
{
    struct error *error =
        display->inputs.count ? NULL : describe(display, "perf.data", &output->text);
    for (size_t i = 0; !error && i < display->inputs.count; i++)
        error = describe(display, display->inputs.items[i], &output->text);
    return display_end_output(output, error);
}

/* A pipe cannot be read again, so it is described only when it is the one input. */
static struct error *describe_inputs(const struct display_settings *display,
                                     const struct session *session, struct buf *out)
{
    struct error *error = NULL;
    for (size_t i = 0; !error && i < session->paths.count; i++) {
        const char *path = session->paths.items[i];
        if (session->paths.count == 1 && session->source)
            perfdata_describe(session->source, out);
        else if (!file_is_stream(path) && !text_input_detect(path))
            error = describe(display, path, out);
    }
    return error;
}

static struct error *print_session(struct display_settings *display, struct session *session,
                                   struct output *output)
{
    enum format format = display->choice.format;
    if (session->baseline && (format == FORMAT_TEXT || format == FORMAT_JSON))
        return diff_print_pair(display, session, output);
    if (session->baseline && !display->quiet)
        cli_warn("%s cannot show a diff, so this is %s; text and json have both",
                 format_name(format), session->title);
    return display_print(display, session, output, NULL);
}

static struct error *print(struct report_settings *settings)
{
    struct display_settings *display = &settings->display;
    struct output output;
    struct error *error = output_open(&output, display->output_path);
    if (error)
        return error;
    if (settings->header_only)
        return print_headers(display, &output);
    struct session *session;
    error = display_open_recordings(display, display->inputs, &session);
    if (error)
        return display_end_output(&output, error);
    if (settings->header && display->choice.format == FORMAT_TEXT)
        error = describe_inputs(display, session, &output.text);
    error = error ? display_end_output(&output, error) : print_session(display, session, &output);
    session_close(session);
    return error;
}

static struct error *browse(struct display_settings *display)
{
    struct session *session;
    struct error *error = display_open_recordings(display, display->inputs, &session);
    if (error)
        return error;
    struct browser_options options = display_browser_options(display);
    error = session->baseline ? diff_browse_pair(display, session) : browser_run(session, &options);
    session_close(session);
    return error;
}

static struct error *run_report(void *untyped, const struct operands *operands, int *status)
{
    struct report_settings *settings = untyped;
    struct display_settings *display = &settings->display;
    (void)status;
    vec_each (word, &operands->words)
        vec_push(&display->inputs, *word);
    for (char **word = operands->command; word && *word; word++)
        vec_push(&display->inputs, *word);
    display->choice.is_given |= settings->header || settings->header_only;
    struct error *error = display_prepare(display);
    return error ? error : display->browses ? browse(display) : print(settings);
}

const struct command report_command = {
    .name = "report",
    .summary = "browse or print a recording, from hotline or from perf",
    .usage = "[OPTIONS] [[-i] FILE]...",
    .examples = "hotline report\n"
                "hotline report --stdio -s srcline -g none\n"
                "hotline report --format svg -o flame.svg a.data b.data\n"
                "ssh -n host perf record -q -g -o - ./prog | hotline report -i -\n",
    .groups =
        (const struct option_group[]){
            {&input_option_table, offsetof(struct report_settings, display)},
            {&recording_option_table, offsetof(struct report_settings, display)},
            {&filter_option_table, offsetof(struct report_settings, display)},
            {&rows_option_table, offsetof(struct report_settings, display)},
            {&report_option_table, offsetof(struct report_settings, display)},
            {&output_option_table, offsetof(struct report_settings, display)},
            {&header_option_table, 0},
            {&symbol_option_table, offsetof(struct report_settings, display)},
            ANNOTATE_OPTION_GROUPS(offsetof(struct report_settings, display.annotate)),
            {&perf_report_table, 0},
            {&perf_common_table, 0},
            {0},
        },
    .settings_size = sizeof(struct report_settings),
    .run = run_report,
};
