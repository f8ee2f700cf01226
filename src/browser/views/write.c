/* Writing the profile to a file, in the format that the user chooses. */

#include "browser/views/views.h"
#include "browser/widgets/dialogs.h"
#include "browser/widgets/file_question.h"
#include "browser/widgets/writing.h"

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

static void write_profile(struct view *owner, const struct file_question *answer)
{
    if (answer->kind == RECORDING)
        writing_start_recording(owner->browser, answer->path);
    else if (kinds[answer->kind].format == FORMAT_SCRIPT && owner->browser->filter.calls.event)
        browser_complain(owner->browser,
                         error_new("a script cannot be kept to timed calls here; run "
                                   "hotline top --within FUNC --format script"));
    else
        writing_start_export(owner->browser, answer->path, kinds[answer->kind].format);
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
