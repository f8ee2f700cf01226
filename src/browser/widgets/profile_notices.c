#include "browser/widgets/profile_notices.h"

#include "browser/query/query.h"

bool selection_is_blank(const struct browser *browser)
{
    /* Slow calls without samples have no shares to compare. */
    return browser->selection->total.samples < FADED_SAMPLES &&
           (!browser->baseline || browser->filter.calls.event ||
            browser->baseline->total.samples < FADED_SAMPLES);
}

static void explain_emptiness(const struct browser *browser, struct buf *out)
{
    const struct session *session = browser->session;
    const struct keymap *keymap = &browser->keymap;
    if (browser->selection->pending.samples >= FADED_SAMPLES) {
        buf_puts(out, "Reading symbols…");
    } else if (!session->target && !session->has_ended) {
        buf_puts(out, "Loading…");
    } else if (browser->filter.calls.event && !browser->query->samples) {
        buf_printf(out,
                   "No sample has fallen in such a call. %s shows the calls, and %s removes the "
                   "last filter.",
                   keymap_key_name(keymap, ACT_PROBES), keymap_key_name(keymap, ACT_ESCAPE));
    } else if (browser->query->zooms.count && !browser->query->samples) {
        buf_printf(out, "No samples pass the filters. %s removes the last one.",
                   keymap_key_name(keymap, ACT_ESCAPE));
    } else if (query_is_live(browser) && query_shows_elapsed(browser)) {
        buf_puts(out, "Looking at the threads…");
    } else if (browser->query->samples) {
        buf_printf(out, "Nothing has run lately. %s shows the whole run, and %s where it waits.",
                   keymap_key_name(keymap, ACT_WINDOW), keymap_key_name(keymap, ACT_ELAPSED));
    } else if (query_is_live(browser)) {
        buf_printf(out,
                   "No samples yet: they come only while the target runs on a CPU. %s shows where "
                   "it waits.",
                   keymap_key_name(keymap, ACT_ELAPSED));
    } else if (session->target) {
        buf_printf(out, "The target ended before a sample was taken. %s shows its output.",
                   keymap_key_name(keymap, ACT_OUTPUT));
    } else if (session->profile->listed_events > 1) {
        buf_printf(out, "This event has no samples. %s chooses another.",
                   keymap_key_name(keymap, ACT_EVENT));
    } else {
        buf_puts(out, "The recording has no samples.");
    }
}

void draw_emptiness(const struct browser *browser, struct canvas canvas)
{
    AUTO_FREE struct buf text = {0};
    explain_emptiness(browser, &text);
    canvas_notice(canvas, SET_DIM, text.data);
}

static bool should_offer_waits(const struct browser *browser)
{
    return browser->query->target_waits && query_is_live(browser) && !query_shows_elapsed(browser);
}

void add_profile_offers(const struct browser *browser, struct hints *out)
{
    const struct zoom *range = zoom_find(browser, ZOOM_TIME);
    if (should_offer_waits(browser))
        hints_add(out, ACT_ELAPSED, "waits");
    if (range && range == &vec_last(&browser->query->zooms))
        hints_add(out, ACT_ESCAPE, query_is_live(browser) ? "latest" : "whole run");
    if (browser->filter.calls.least && !browser->baseline)
        hints_add(out, ACT_BASELINE, "compare with fast calls");
    if (browser->baseline && periods_are_comparable(browser->baseline, browser->selection))
        hints_add(out, ACT_ABSOLUTE, browser->measure.is_absolute ? "by share" : "by time");
    if (browser->query->is_mostly_library)
        hints_add(out, ACT_OWN_CODE, "own code");
}

void add_profile_hints(const struct browser *browser, struct hints *out)
{
    if (browser->filter.own_code)
        hints_add(out, ACT_OWN_CODE, "all code");
    if (query_shows_elapsed(browser))
        hints_add(out, ACT_ELAPSED, "CPU time");
    else if (!should_offer_waits(browser) &&
             (query_is_live(browser) ||
              profile_elapsed_event(browser->session->profile) != NO_EVENT))
        hints_add(out, ACT_ELAPSED, "waits");
    if (browser->selection->idle_threads)
        hints_add(out, ACT_IDLE, "idle threads");
    if (query_is_live(browser) || browser->is_frozen) {
        hints_add(out, ACT_FREEZE, browser->is_frozen ? "thaw" : "freeze");
        hints_add(out, ACT_WINDOW, browser->filter.decay_from ? "whole run" : "recent");
        hints_add(out, ACT_BASELINE, browser->baseline ? "drop baseline" : "baseline");
    }
    if (browser->session->profile->listed_events > 1)
        hints_add(out, ACT_EVENT, "event");
    hints_add(out, ACT_DETAILS, "details");
    hints_add(out, ACT_LATER, "time range");
    hints_add(out, ACT_WRITE, "write");
}
