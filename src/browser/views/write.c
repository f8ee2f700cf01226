/* Writing the profile to a file: which format, which name, and whether to replace what is there. */
#include <sys/stat.h>

#include "base/intern.h"
#include "browser/shell/shell.h"
#include "browser/views/views.h"
#include "browser/widgets/dialogs.h"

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
};

void write_report(struct browser *browser, const char *path, struct error *error)
{
    if (error)
        browser_complain(browser, error);
    else
        browser_say(browser, "Wrote %s", path);
}

static void save(void *argument)
{
    struct saving *saving = argument;
    saving->error = feed_save(saving->browser->session->feed, saving->path);
}

static void saved(void *argument)
{
    struct saving *saving = argument;
    write_report(saving->browser, saving->path, saving->error);
    free(saving);
}

static struct error *export_to(struct browser *browser, enum format format, const char *path)
{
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

static void write_profile(struct view *owner, const char *path)
{
    struct browser *browser = owner->browser;
    struct shell *shell = shell_of(browser);
    browser_say(browser, "Writing %s…", path);
    if (shell->writing.kind == RECORDING) {
        struct saving *saving = xmalloc(sizeof *saving);
        *saving = (struct saving){.browser = browser, .path = path};
        jobs_submit(browser->session->jobs, save, saved, saving);
        return;
    }
    shell_paint(shell);
    write_report(browser, path, export_to(browser, kinds[shell->writing.kind].format, path));
}

static void settle_conflict(struct view *owner, size_t choice)
{
    const struct writing *writing = &shell_of(owner->browser)->writing;
    if (choice == 0)
        write_ask_for_file(owner, writing->label, writing->path, writing->write);
    else
        writing->write(owner, writing->path);
}

static void take_name(struct view *owner, const char *name)
{
    static const struct menu_item choices[] = {{"choose another name", NULL}, {"replace it", NULL}};
    struct writing *writing = &shell_of(owner->browser)->writing;
    const char *path = writing->path = config_expand_home(name);
    struct stat status;
    if (!*name || !strcmp(name, "-")) {
        browser_say(owner->browser, "Nothing was written: give the name of a file");
    } else if (stat(path, &status)) {
        writing->write(owner, path);
    } else if (!S_ISREG(status.st_mode)) {
        browser_complain(owner->browser,
                         error_new("%s is not a regular file; give another name", path));
    } else {
        char *title = xasprintf("%s exists", path);
        menu_open(owner, title, choices, COUNT_OF(choices), 0, settle_conflict);
        free(title);
    }
}

void write_ask_for_file(struct view *owner, const char *label, const char *suggestion,
                        void (*write)(struct view *owner, const char *path))
{
    struct writing *writing = &shell_of(owner->browser)->writing;
    writing->label = intern(label);
    writing->write = write;
    prompt_open(owner, label, suggestion, take_name);
}

/* Only a live session has samples that are not in a recording already. */
static size_t first_kind(const struct browser *browser)
{
    return browser->session->target ? RECORDING : RECORDING + 1;
}

static void take_kind(struct view *owner, size_t index)
{
    size_t kind = shell_of(owner->browser)->writing.kind = first_kind(owner->browser) + index;
    write_ask_for_file(owner, "Write to:", kinds[kind].usual_name, write_profile);
}

void write_open(struct view *owner)
{
    struct menu_item items[COUNT_OF(kinds)];
    size_t count = 0;
    for (size_t i = first_kind(owner->browser); i < COUNT_OF(kinds); i++)
        items[count++] = kinds[i].item;
    menu_open(owner, "Write", items, count, 0, take_kind);
}
