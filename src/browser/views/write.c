/* Writing the profile to a file, in the format that the user chooses. */

#include "base/ending.h"
#include "browser/query/query.h"
#include "browser/views/views.h"
#include "browser/widgets/dialogs.h"
#include "browser/widgets/file_question.h"

static const struct file_kind {
    struct menu_item item;
    const char *usual_name;
    enum format format;
} kinds[] = {
    {{"recording", "every sample, for hotline report or perf"}, "perf.data", 0},
    {{"text", "the rows and their callers"}, "hotline.txt", FORMAT_TEXT},
    {{"json", "the rows, for scripts"}, "hotline.json", FORMAT_JSON},
    {{"folded", "one line a stack"}, "hotline.folded", FORMAT_FOLDED},
    {{"svg", "a flame graph for a web browser"}, "hotline.svg", FORMAT_SVG},
    {{"pprof", "for go tool pprof, Parca and Pyroscope"}, "hotline.pb.gz", FORMAT_PPROF},
    {{"script", "for the Firefox Profiler and speedscope"}, "hotline.script", FORMAT_SCRIPT},
};

enum { RECORDING };

struct saving {
    struct browser *browser;
    const char *path;
    struct error *error;
    struct shortfall shortfall;
};

static void save(void *argument)
{
    struct saving *saving = argument;
    const struct session *session = saving->browser->session;
    if (!(saving->error = session_save(session, saving->path, &saving->shortfall)))
        error_free(session_keep_binaries(session));
}

static void saved(void *argument)
{
    struct saving *saving = argument;
    const struct loss_info *loss = &loss_infos[saving->shortfall.reason];
    if (!saving->error && saving->shortfall.share > 0)
        browser_complain(saving->browser,
                         error_new("Wrote %s without %.0f%% of the samples, because %s; %s",
                                   saving->path, ceil(100 * saving->shortfall.share), loss->reason,
                                   loss->advice));
    else
        file_question_report(saving->browser, saving->path, saving->error);
    free(saving);
}

static struct error *export_to(struct browser *browser, enum format format, const char *path)
{
    MAY_BLOCK; /* the loop waits for all of it */
    struct report_options options = browser->options->report;
    struct filter filter = browser->filter;
    struct output output;
    options.colours = NULL;
    filter.decay_from = 0; /* files hold whole samples */
    /* A script goes by each sample's own time, and must agree with the formats that cannot. */
    filter.range = time_range_of_buckets(browser->session->profile, filter.range);
    struct error *error = output_open(&output, path);
    if (error)
        return error;
    error = export_profile(&output, format, browser->session, &filter, &options);
    if (!error)
        return output_close(&output);
    output_discard(&output);
    return error;
}

static void write_profile(struct view *owner, const struct file_question *answer)
{
    struct browser *browser = owner->browser;
    const char *path = answer->path;
    browser_say(browser, "Writing %s…", path);
    if (answer->kind == RECORDING) {
        struct saving *saving = NEW(struct saving, .browser = browser, .path = path);
        jobs_submit(browser->session->jobs, save, saved, saving);
        return;
    }
    browser_paint_now(browser);
    file_question_report(browser, path, export_to(browser, kinds[answer->kind].format, path));
}

/* Only a live session has samples that are not in a recording already. */
static size_t first_kind(const struct browser *browser)
{
    return browser->session->target ? RECORDING : RECORDING + 1;
}

static void take_kind(struct view *owner, size_t index)
{
    size_t kind = first_kind(owner->browser) + index;
    file_question_open(
        owner, (struct file_question){"Write to:", kinds[kind].usual_name, write_profile, kind});
}

void write_open(struct view *owner)
{
    struct menu_item items[COUNT_OF(kinds)];
    size_t count = 0;
    for (size_t i = first_kind(owner->browser); i < COUNT_OF(kinds); i++)
        items[count++] = kinds[i].item;
    menu_open(owner, "Write", items, count, 0, take_kind);
}
