#include "cli/commands/diff.h"

#include <errno.h>

#include "base/text.h"
#include "cli/command.h"
#include "cli/options/perf.h"
#include "cli/options/source.h"
#include "export/diff/report.h"
#include "session/text/input.h"

struct fail_over {
    bool is_given;
    double points;
};

struct diff_settings {
    struct display_settings display;
    struct fail_over fail_over;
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
    *(struct fail_over *)field = (struct fail_over){true, points};
    return NULL;
}

static const struct option_table diff_option_table = {
    "Output",
    (const struct option[]){
        {"fail-over", 0, OPTION_CUSTOM, offsetof(struct diff_settings, fail_over), "POINTS",
         .help = "exit with 3 if a function's self share rose by more than this, beyond noise",
         .parse = parse_fail_over},
        {0},
    }};

/* perf diff gives these letters other meanings than perf report does. */
static const struct option_table letters_table = {
    "Filters",
    (const struct option[]){
        {"comms", 'C', OPTION_TEXT_LABELS,
         offsetof(struct diff_settings, display.filter.labels[LABEL_COMM]), "NAME,...",
         .help = "only threads with these names"},
        {"compute", 'c', OPTION_ABSENT,
         .help = "changes are always differences of shares; --format json has the periods"},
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

static struct diff *compare(struct diff_input sides[2], unsigned keys)
{
    for (struct diff_input *side = sides; side < sides + 2; side++) {
        clear_rows(side);
        side->filter.split = keys & KEYS_OF_LABELS;
        side->selection = profile_select(side->session->profile, &side->filter);
        side->rows = rows_build(side->selection, keys);
    }
    return diff_new(sides[0].rows, sides[1].rows);
}

static struct error *check_rises(struct diff_input sides[2], double points, int *status)
{
    struct diff *diff = compare(sides, KEY_SYMBOL | KEY_DSO);
    struct error *error = NULL;
    for (size_t i = 0; i < 2 && !error; i++)
        if (sides[i].selection->total.samples == 0)
            error = error_new("%s has no samples to compare; record for longer, or loosen the "
                              "filters",
                              sides[i].session->title);
    vec_each (row, &diff->list) {
        double rise = 100 * (row->self.new_share - row->self.old_share);
        if (!error && rise > points && row->self.is_beyond_noise) {
            cli_warn("%s rose by %.2f points, from %.2f%% to %.2f%%", row->key.function->name, rise,
                     100 * row->self.old_share, 100 * row->self.new_share);
            *status = STATUS_REGRESSION;
        }
    }
    if (*status == STATUS_REGRESSION && !diff->knows_noise)
        cli_warn(DIFF_UNKNOWN_NOISE "; to judge that, compare the recordings themselves");
    diff_free(diff);
    return error;
}

static struct error *print(struct display_settings *display, struct diff_input sides[2],
                           struct output *output)
{
    if (!display->event)
        sides[0].filter.event = profile_counterpart(
            sides[0].session->profile, sides[1].session->profile, sides[1].filter.event);
    struct diff *diff = compare(sides, report_keys(&display->report));
    if (display->choice.format == FORMAT_JSON)
        diff_report_json(output, diff, &display->report);
    else
        diff_report_text(output, diff, sides[0].session->title, sides[1].session->title,
                         &display->report);
    diff_free(diff);
    struct error *error = output_close(output);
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
    if (settings->fail_over.is_given && (!error || error->code == EPIPE)) {
        error_free(error);
        error = check_rises(sides, settings->fail_over.points, status);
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
    display->choice.is_given |= settings->fail_over.is_given;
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
    .examples = "hotline diff before.data after.data\n"
                "hotline diff                  # perf.data.old against perf.data\n"
                "hotline diff --fail-over 5 main.data branch.data\n",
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
