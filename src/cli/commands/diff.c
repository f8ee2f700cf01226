#include "cli/commands/diff.h"

#include <errno.h>

#include "base/text.h"
#include "cli/command.h"
#include "cli/options/perf.h"
#include "cli/options/source.h"
#include "export/diff/report.h"
#include "profile/overall.h"
#include "session/text/input.h"

struct threshold {
    bool is_given;
    double size;
};

struct diff_settings {
    struct display_settings display;
    struct threshold fail_over, fail_slower;
};

/* One recording, from its file to its rows. */
struct diff_input {
    struct session *session;
    struct filter filter;
    struct selection *selection;
    struct rows *rows;
};

static struct error *parse_fail_over(void *field, const char *text)
{
    double points;
    if (!text_to_double(text, &points))
        return error_usage("--fail-over takes percentage points, such as 2.5, not '%s'", text);
    *(struct threshold *)field = (struct threshold){true, points};
    return NULL;
}

static struct error *parse_fail_slower(void *field, const char *text)
{
    AUTO_FREE char *number = xstrndup(text, strlen(text) - text_ends_with(text, "%"));
    double percent;
    if (!text_to_double(number, &percent) || percent < 0)
        return error_usage("--fail-slower takes a percentage, such as 5, not '%s'", text);
    *(struct threshold *)field = (struct threshold){true, percent};
    return NULL;
}

static const struct option_table diff_option_table = {
    "Output",
    (const struct option[]){
        {"absolute", 0, OPTION_FLAG, offsetof(struct diff_settings, display.report.is_absolute),
         .help = "order, colour and judge changes by time, not by share"},
        {"fail-slower", 0, OPTION_CUSTOM, offsetof(struct diff_settings, fail_slower), "PERCENT",
         .help = "exit with 3 if the whole profile's time rose by more than this, beyond noise",
         .parse = parse_fail_slower},
        {"fail-over", 0, OPTION_CUSTOM, offsetof(struct diff_settings, fail_over), "POINTS",
         .help = "exit with 3 if a function's self share rose by more than this, beyond noise",
         .parse = parse_fail_over},
        {0},
    }};

/* perf diff gives these letters other meanings than perf report does. */
static const struct option_table letters_table = {
    "Filters", (const struct option[]){
                   {"comms", 'C', OPTION_TEXT_LABELS,
                    offsetof(struct diff_settings, display.filter.labels[LABEL_COMM]), "NAME,...",
                    .help = "only threads with these names"},
                   {"compute", 'c', OPTION_ABSENT,
                    .help = "changes are differences of shares, or with --absolute of time"},
                   {0},
               }};

static struct error *open_side(struct display_settings *display, const char *path,
                               struct diff_input *side)
{
    struct error *error =
        display_open_recordings(display, (string_vec){.items = &path, .count = 1}, &side->session);
    side->filter = display->filter;
    return error;
}

static void split_pair(const struct display_settings *display, struct session *session,
                       struct diff_input sides[2])
{
    sides[0] = (struct diff_input){.session = session->baseline, .filter = display->filter};
    sides[1] = (struct diff_input){.session = session, .filter = display->filter};
}

static void clear_rows(struct diff_input *side)
{
    rows_free(side->rows);
    selection_free(side->selection);
    side->rows = NULL;
    side->selection = NULL;
}

static struct diff *compare(struct diff_input sides[2], unsigned keys, bool is_absolute)
{
    for (struct diff_input *side = sides; side < sides + 2; side++) {
        clear_rows(side);
        side->filter.split = keys & KEYS_OF_LABELS;
        side->selection = profile_select(side->session->profile, &side->filter);
        side->rows = rows_build(side->selection, keys);
    }
    return diff_new(sides[0].rows, sides[1].rows, (struct measure){.is_absolute = is_absolute});
}

static void check_shares(const struct diff *diff, double points, int *status)
{
    vec_each (row, &diff->list) {
        double rise = 100 * row->self.rise;
        if (rise > points && row->self.is_beyond_noise) {
            cli_warn("%s rose by %.2f points, from %.2f%% to %.2f%%", row->key.function->name, rise,
                     100 * row->self.old_share, 100 * row->self.new_share);
            *status = STATUS_REGRESSION;
        }
    }
}

static void check_time(const struct diff *diff, double percent, int *status)
{
    struct overall overall = overall_of(diff->old->selection, diff->new->selection, diff->measure);
    if (overall.percent <= percent + 1e-9)
        return;
    AUTO_FREE struct buf text = {0};
    overall_describe(&text, &overall, selection_event(diff->new->selection), false);
    if (overall.change.is_beyond_noise) {
        cli_warn("%s: that is more than the %g%% allowed", text.data, percent);
        *status = STATUS_REGRESSION;
    } else {
        cli_warn("%s: record for longer or with a higher -F, since these samples cannot show a "
                 "change under %.0f%%",
                 text.data, ceil(overall.noise_percent));
    }
}

/* For when time is to be compared. */
static struct error *check_events(const struct diff_input sides[2])
{
    const struct selection *old = sides[0].selection, *new = sides[1].selection;
    for (const struct diff_input *side = sides; side < sides + 2; side++)
        if (side->session->profile->lacks_some_calls)
            return error_new("record with --all-hits to compare times: %s has only the calls that "
                             "were timed in windows",
                             side->session->title);
    if (!old->total.samples || !new->total.samples || periods_are_comparable(old, new))
        return NULL;
    return error_new(
        "record both with the same -e to compare their time: %s counts %s, and %s counts %s",
        sides[0].session->title, selection_event(old)->name, sides[1].session->title,
        selection_event(new)->name);
}

static struct error *check_thresholds(const struct diff_settings *settings,
                                      struct diff_input sides[2], int *status)
{
    struct diff *diff = compare(sides, KEY_SYMBOL | KEY_DSO, false);
    struct error *error = settings->fail_slower.is_given ? check_events(sides) : NULL;
    for (size_t i = 0; i < 2 && !error; i++)
        if (sides[i].selection->total.samples == 0)
            error = error_new("%s has no samples to compare; record for longer, or loosen the "
                              "filters",
                              sides[i].session->title);
    if (!error && settings->fail_over.is_given)
        check_shares(diff, settings->fail_over.size, status);
    if (!error && settings->fail_slower.is_given)
        check_time(diff, settings->fail_slower.size, status);
    if (*status == STATUS_REGRESSION && !diff->knows_noise)
        cli_warn(DIFF_UNKNOWN_NOISE "; to judge that, compare the recordings themselves");
    diff_free(diff);
    return error;
}

static bool has_threshold(const struct diff_settings *settings)
{
    return settings->fail_over.is_given || settings->fail_slower.is_given;
}

static struct error *print(struct display_settings *display, struct diff_input sides[2],
                           struct output *output)
{
    if (!display->event)
        sides[0].filter.event = profile_counterpart(
            sides[0].session->profile, sides[1].session->profile, sides[1].filter.event);
    const char *old = sides[0].session->profile->subject, *new = sides[1].session->profile->subject;
    display->report.subject = old ? new : NULL;
    if (old && new &&old != new &&report_keys(&display->report) & KEY_VALUE && !display->quiet)
        cli_warn("the old values are of %s, but the new ones of %s", old, new);
    struct diff *diff = compare(sides, report_keys(&display->report), display->report.is_absolute);
    struct error *error = display->report.is_absolute ? check_events(sides) : NULL;
    if (error) {
        diff_free(diff);
        return display_end_output(output, error);
    }
    if (display->choice.format == FORMAT_JSON)
        diff_report_json(output, diff, &display->report);
    else
        diff_report_text(output, diff, sides[0].session->title, sides[1].session->title,
                         &display->report);
    diff_free(diff);
    error = output_close(output);
    for (const struct diff_input *side = sides; side < sides + 2; side++) {
        display_warn_of_notes(display, side->session);
        display_warn_of_lost_names(display, side->selection, side->session->title);
    }
    return error;
}

static struct error *print_and_judge(struct diff_settings *settings, struct diff_input sides[2],
                                     int *status)
{
    struct output output;
    struct error *error = output_open(&output, settings->display.output_path);
    if (error)
        return error;
    error = print(&settings->display, sides, &output);
    /* A reader that has gone away must not hide a regression. */
    if (has_threshold(settings) && (!error || error->code == EPIPE)) {
        error_free(error);
        error = check_thresholds(settings, sides, status);
    }
    return error;
}

static struct error *browse(struct display_settings *display, struct diff_input sides[2])
{
    for (const struct diff_input *side = sides; side < sides + 2; side++)
        vec_each (event, &side->session->profile->events)
            if (event->samples_are_assumed)
                notes_add(&sides[1].session->profile->notes, "unknown-noise", NULL,
                          "compare the recordings themselves", DIFF_UNKNOWN_NOISE);
    struct browser_options options = display_browser_options(display);
    options.baseline = sides[0].session;
    return browser_run(sides[1].session, &options);
}

struct error *diff_print_pair(struct display_settings *display, struct session *session,
                              struct output *output)
{
    struct diff_input sides[2];
    split_pair(display, session, sides);
    struct error *error = print(display, sides, output);
    clear_rows(&sides[0]);
    clear_rows(&sides[1]);
    return error;
}

struct error *diff_browse_pair(struct display_settings *display, struct session *session)
{
    struct diff_input sides[2];
    split_pair(display, session, sides);
    return browse(display, sides);
}

static struct error *wrong_operands(void)
{
    return error_usage("diff compares two recordings; run: hotline diff OLD NEW");
}

/* One path must name differential folded stacks, and two must not. */
static struct error *open_sides(struct display_settings *display, string_vec paths,
                                struct diff_input sides[2])
{
    if (paths.count == 1 && !text_input_detect(paths.items[0]))
        return wrong_operands();
    for (size_t i = 0; i < paths.count; i++) {
        struct error *error = open_side(display, paths.items[i], &sides[i]);
        if (error)
            return error;
        if (paths.count == 2 && sides[i].session->baseline)
            return error_new("%s has two counts on each line, and so is a diff; name it alone",
                             paths.items[i]);
    }
    if (paths.count == 1 && !sides[0].session->baseline)
        return wrong_operands();
    if (paths.count == 1)
        split_pair(display, sides[0].session, sides);
    return NULL;
}

static struct error *run_diff(void *untyped, const struct operands *operands, int *status)
{
    struct diff_settings *settings = untyped;
    struct display_settings *display = &settings->display;
    const char *default_paths[] = {"perf.data.old", "perf.data"};
    if (operands->command || operands->words.count > 2)
        return wrong_operands();
    string_vec paths = operands->words.count ? operands->words : (string_vec){default_paths, 2, 2};
    display->choice.is_given |= has_threshold(settings);
    display->fixes_time = true;

    struct diff_input sides[2] = {0};
    struct error *error = format_check_plain(display->choice.format, "a diff") ?: display_prepare(display) ?: open_sides(display, paths, sides);
    if (!error)
        error =
            display->browses ? browse(display, sides) : print_and_judge(settings, sides, status);
    clear_rows(&sides[0]);
    clear_rows(&sides[1]);
    if (!sides[1].session || sides[1].session->baseline != sides[0].session)
        session_close(sides[0].session);
    session_close(sides[1].session);
    return error;
}

const struct command diff_command = {
    .name = "diff",
    .summary = "compare two recordings, by the names of their functions",
    .usage = "[OPTIONS] [OLD NEW | DIFFERENTIAL.folded]",
    .examples = "hotline diff --absolute before.data after.data\n"
                "hotline diff                  # perf.data.old against perf.data\n"
                "hotline diff --fail-slower 5 main.data branch.data\n",
    .groups =
        (const struct option_group[]){
            {&recording_option_table, offsetof(struct diff_settings, display)},
            {&letters_table, 0},
            {&filter_option_table, offsetof(struct diff_settings, display)},
            {&rows_option_table, offsetof(struct diff_settings, display)},
            {&plain_format_option_table, offsetof(struct diff_settings, display)},
            {&output_option_table, offsetof(struct diff_settings, display)},
            {&diff_option_table, 0},
            {&symbol_option_table, offsetof(struct diff_settings, display)},
            ANNOTATE_OPTION_GROUPS(offsetof(struct diff_settings, display.annotate)),
            {&perf_diff_table, 0},
            {&perf_common_table, 0},
            {0},
        },
    .settings_size = sizeof(struct diff_settings),
    .run = run_diff,
};
