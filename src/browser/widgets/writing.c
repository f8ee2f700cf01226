#include "browser/widgets/writing.h"

#include <errno.h>
#include <math.h>

#include "base/ending.h"
#include "base/intern.h"
#include "base/text.h"
#include "browser/query/query.h"
#include "browser/widgets/dialogs.h"
#include "browser/widgets/file_question.h"
#include "export/progress_line.h"

struct writing {
    struct browser *browser;
    const char *path;
    bool is_recording, is_submitted;
    struct progress progress;
    uint64_t drawn_at;
    struct error **failure; /* where to leave one once there is no screen; else NULL */

    /* The worker's, once it is submitted. */
    enum format format;
    struct filter filter; /* its lists last as long as the browser */
    struct report_options options;
    struct session *snapshot;
    note_vec notes; /* that the export has added */
    struct shortfall shortfall;
    struct error *error;
};

static void save(void *argument)
{
    struct writing *writing = argument;
    const struct session *session = writing->browser->session;
    writing->error = session_save(session, writing->path, &writing->progress, &writing->shortfall);
    if (!writing->error)
        error_free(session_keep_binaries(session));
}

static struct error *export_snapshot(struct writing *writing)
{
    MAY_BLOCK; /* not every step can be cancelled */
    struct output output;
    struct error *error = output_open(&output, writing->path);
    if (error)
        return error;
    output.progress = &writing->progress;
    error = export_profile(&output, writing->format, writing->snapshot, &writing->filter,
                           &writing->options);
    if (!error)
        return output_close(&output);
    output_discard(&output);
    return error;
}

static void export(void *argument)
{
    struct writing *writing = argument;
    const note_vec *notes = &writing->snapshot->profile->notes;
    size_t known = notes->count;
    writing->error = export_snapshot(writing);
    while (known < notes->count)
        vec_push(&writing->notes, notes->items[known++]);
    session_snapshot_free(writing->snapshot);
}

/* What a file that has been written lacks, or NULL. */
static struct error *lack_of(const struct writing *writing)
{
    const struct loss_info *loss = &loss_infos[writing->shortfall.reason];
    if (writing->shortfall.share > 0)
        return error_new("Wrote %s without %.0f%% of the samples, because %s; %s", writing->path,
                         ceil(100 * writing->shortfall.share), loss->reason, loss->advice);
    return writing->notes.count
               ? error_new("Wrote %s, but %s; %s", writing->path, writing->notes.items->cause,
                           writing->notes.items->advice)
               : NULL;
}

static void conclude(void *argument)
{
    struct writing *writing = argument;
    struct browser *browser = writing->browser;
    struct error *error = writing->error ?: lack_of(writing);
    if (error && error->code == ECANCELED) {
        error_free(error);
        browser_say(browser, "Cancelled: %s was not written", writing->path);
    } else if (writing->failure) {
        *writing->failure = error;
    } else {
        file_question_report(browser, writing->path, error);
    }
    browser->writing = NULL;
    vec_free(&writing->notes);
    free(writing);
}

static void submit(struct writing *writing, void (*run)(void *))
{
    writing->is_submitted = true;
    jobs_submit(writing->browser->session->jobs, run, conclude, writing);
}

void writing_start_recording(struct browser *browser, const char *path)
{
    browser->writing = NEW(struct writing, .browser = browser, .path = path, .is_recording = true);
    submit(browser->writing, save);
}

void writing_start_export(struct browser *browser, const char *path, enum format format)
{
    struct writing *writing = browser->writing =
        NEW(struct writing, .browser = browser, .path = path, .format = format,
            .filter = browser->filter, .options = browser->options->report);
    writing->options.colours = NULL;
    writing->filter.decay_from = 0; /* files hold whole samples */
    writing_pump(browser);
}

/* An export waits for files to be read and named, but not for a pipe, which may never end. */
static bool is_loading(const struct session *session)
{
    return !session->target && !session_is_complete(session) &&
           (session->has_ended || session->next_path < session->paths.count ||
            session_loaded_part(session) >= 0);
}

void writing_pump(struct browser *browser)
{
    struct writing *writing = browser->writing;
    if (clock_now() - writing->drawn_at >= TICK_NS / 2) {
        writing->drawn_at = clock_now();
        browser_repaint(browser);
    }
    if (writing->is_submitted)
        return;
    if (writing->progress.is_cancelled) {
        writing->error = error_errno(ECANCELED, "cannot write %s", writing->path);
        conclude(writing);
    } else if (!is_loading(browser->session)) {
        /* A script goes by each sample's own time, and must agree with the formats that cannot. */
        writing->filter.range =
            time_range_of_buckets(browser->session->profile, writing->filter.range);
        writing->snapshot = session_snapshot(browser->session, &writing->filter);
        submit(writing, export);
    }
}

void writing_draw(const struct browser *browser, struct canvas row)
{
    enum { BAR_WIDTH = 20, BESIDE_PATH = BAR_WIDTH + 20 };
    const struct writing *writing = browser->writing;
    bool is_cancelled = writing->progress.is_cancelled;
    struct pen pen = canvas_pen(row, 0);
    pen_text(&pen, SET_NORMAL, is_cancelled ? " Cancelling " : " Writing ");
    pen_fitted(&pen, SET_NORMAL, MAX(pen_room(&pen) - BESIDE_PATH, BAR_WIDTH), writing->path, NULL);
    if (is_cancelled)
        return;
    pen.x++;
    if (writing->is_submitted)
        pen_progress(&pen, BAR_WIDTH, writing->progress.part);
    else
        pen_text(&pen, SET_NORMAL, "once loading ends");
    int from = pen.x += 2;
    pen_text(&pen, SET_HINT_KEY, keymap_key_name(&browser->keymap, ACT_WRITE));
    pen_text(&pen, SET_HINT, " cancels");
    pen_mark_action(&pen, from, ACT_WRITE);
}

static void cancel(struct view *owner)
{
    if (owner->browser->writing)
        owner->browser->writing->progress.is_cancelled = true;
    else
        browser_say(owner->browser, "There is nothing left to cancel: the writing has ended");
}

void writing_offer_to_cancel(struct view *owner)
{
    AUTO_FREE struct buf text = {0};
    text_add_safe(&text, owner->browser->writing->path);
    buf_puts(&text, " is still being written.");
    confirmation_open(owner, (struct confirmation){"Cancel it?", text.data, ACT_WRITE,
                                                   "again to cancel", "go on", cancel});
}

struct error *writing_finish(struct browser *browser, bool is_hurried)
{
    struct error *failure = NULL;
    struct progress shown = {0};
    browser->writing->failure = &failure;
    progress_line_begin("Writing", browser->writing->path, &shown);
    for (struct writing *writing; (writing = browser->writing);) {
        if ((is_hurried || ending_signal()) && !writing->is_recording)
            writing->progress.is_cancelled = true;
        shown.part = writing->progress.part;
        writing_pump(browser);
        if (browser->writing)
            session_wait(browser->session, NULL, NULL, 0, UINT64_MAX);
        session_pump(browser->session);
    }
    progress_line_end();
    return failure;
}
