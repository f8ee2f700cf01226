#include "base/file.h"
#include "capture/perfdata/reader.h"
#include "cli/command.h"
#include "cli/display.h"
#include "cli/options/perf.h"
#include "cli/options/source.h"
#include "session/text_input.h"

struct report_settings {
    struct view_settings view;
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

static struct error *describe(const struct view_settings *view, const char *path, struct buf *out)
{
    struct source *source;
    struct error *error = perfdata_open(path, view->symbols.force, &source);
    if (error)
        return error;
    perfdata_describe(source, out);
    source->ops->close(source);
    return NULL;
}

static struct error *print_headers(const struct view_settings *view, struct output *output)
{
    struct error *error = view->inputs.count ? NULL : describe(view, "perf.data", &output->text);
    for (size_t i = 0; !error && i < view->inputs.count; i++)
        error = describe(view, view->inputs.items[i], &output->text);
    return view_end_output(output, error);
}

/* A pipe cannot be read again, so it is described only when it is the one input. */
static struct error *describe_inputs(const struct view_settings *view,
                                     const struct session *session, struct buf *out)
{
    struct error *error = NULL;
    for (size_t i = 0; !error && i < session->paths.count; i++) {
        const char *path = session->paths.items[i];
        if (session->paths.count == 1 && session->source)
            perfdata_describe(session->source, out);
        else if (!file_is_stream(path) && !text_input_detect(path))
            error = describe(view, path, out);
    }
    return error;
}

static struct error *print(struct report_settings *settings)
{
    struct view_settings *view = &settings->view;
    struct output output;
    struct error *error = output_open(&output, view->output_path);
    if (error)
        return error;
    if (settings->header_only)
        return print_headers(view, &output);
    struct session *session;
    error = view_open_recordings(view, view->inputs, &session);
    if (error)
        return view_end_output(&output, error);
    if (settings->header && view->choice.format == FORMAT_TEXT)
        error = describe_inputs(view, session, &output.text);
    error = error ? view_end_output(&output, error) : view_print(view, session, &output, NULL);
    session_close(session);
    return error;
}

static struct error *browse(struct view_settings *view)
{
    struct session *session;
    struct error *error = view_open_recordings(view, view->inputs, &session);
    if (error)
        return error;
    struct browser_options options = view_browser_options(view);
    error = browser_run(session, &options);
    session_close(session);
    return error;
}

static struct error *run_report(void *untyped, const struct operands *operands, int *status)
{
    struct report_settings *settings = untyped;
    struct view_settings *view = &settings->view;
    (void)status;
    vec_each (word, &operands->words)
        vec_push(&view->inputs, *word);
    for (char **word = operands->command; word && *word; word++)
        vec_push(&view->inputs, *word);
    view->choice.is_given |= settings->header || settings->header_only;
    struct error *error = view_prepare(view);
    return error ? error : view->browses ? browse(view) : print(settings);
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
            {&input_option_table, offsetof(struct report_settings, view)},
            {&recording_option_table, offsetof(struct report_settings, view)},
            {&filter_option_table, offsetof(struct report_settings, view)},
            {&rows_option_table, offsetof(struct report_settings, view)},
            {&report_option_table, offsetof(struct report_settings, view)},
            {&output_option_table, offsetof(struct report_settings, view)},
            {&header_option_table, 0},
            {&symbol_option_table, offsetof(struct report_settings, view)},
            ANNOTATE_OPTION_GROUPS(offsetof(struct report_settings, view.annotate)),
            {&perf_report_table, 0},
            {&perf_common_table, 0},
            {0},
        },
    .settings_size = sizeof(struct report_settings),
    .run = run_report,
};
