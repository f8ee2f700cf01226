/* The part of shown_probe.h that draws how a probe takes its hits. */
#include <inttypes.h>

#include "base/text.h"
#include "browser/probing/shown_probe.h"

static void draw_call_count(const struct call_summary *calls, struct pen *pen)
{
    AUTO_FREE struct buf text = {0};
    text_add_grouped(&text, calls->all.calls);
    buf_puts(&text, calls->all.calls == 1 ? " call, " : " calls, ");
    call_summary_add_rate(&text, calls);
    pen_printf(pen, SET_DIM, "%s/s", text.data);
}

void shown_probe_draw_durations(const struct shown_probe *shown, struct pen *pen)
{
    const struct call_figures *all = &shown->calls.all;
    const struct {
        const char *name;
        uint64_t time;
    } figures[] = {{"p50 ", all->p50}, {"p90 ", all->p90}, {"p99 ", all->p99}, {"max ", all->max}};
    for (size_t i = 0; all->calls && i < COUNT_OF(figures); i++) {
        AUTO_FREE struct buf time = {0};
        text_add_time(&time, figures[i].time);
        pen_text(pen, SET_DIM, figures[i].name);
        pen_printf(pen, SET_PROBE_VALUE, "%s   ", time.data);
    }
}

void shown_probe_draw_status(const struct shown_probe *shown, bool names_backend, struct pen *pen)
{
    struct watch_status status = shown->status;
    bool is_armed = shown->watch->state == WATCH_ARMED;
    if (shown->watch->state == WATCH_ARMING) {
        pen_text(pen, SET_DIM, "arming…");
        return;
    }
    if (!is_armed)
        pen_text(pen, SET_WARNING, shown->is_disabled ? "disabled; " : "ended; ");
    if (shown->times_calls) {
        draw_call_count(&shown->calls, pen);
    } else if (status.is_sampled) {
        pen_printf(pen, SET_WARNING, "≈ from %" PRIu64 " burst%s", status.bursts,
                   status.bursts == 1 ? "" : "s");
    } else if (!status.hits) {
        pen_text(pen, SET_DIM, is_armed ? "no hits yet" : "no hits");
    } else {
        AUTO_FREE struct buf count = {0};
        text_add_grouped(&count, status.hits);
        pen_text(pen, SET_WARNING,
                 status.bursts || status.lost || status.takes_turns ? "over " : "");
        pen_printf(pen, SET_DIM, "%s hit%s", count.data, status.hits == 1 ? "" : "s");
        if (is_armed && status.rate >= 0)
            pen_printf(pen, SET_DIM, ", %.*f/s", status.rate < 10, status.rate);
    }
    if (names_backend && status.backend)
        pen_printf(pen, SET_DIM, ", with %s", backend_describe(status.backend, shown->probe));
}

bool shown_probe_has_method(const struct shown_probe *shown)
{
    return shown->all_hits || shown->status.bursts || shown->status.takes_turns;
}

static void draw_cost(struct watch_status status, struct pen *pen)
{
    AUTO_FREE struct buf lost = {0};
    text_add_grouped(&lost, status.lost);
    pen_text(pen, SET_DIM, "every hit");
    if (status.rate >= 0)
        pen_printf(pen, status.cost > 0.05 ? SET_WARNING : SET_DIM,
                   " costs the target up to %.0f%% of its time", ceil(100 * status.cost));
    if (status.lost)
        pen_printf(pen, SET_WARNING, "; %s lost", lost.data);
}

void shown_probe_draw_method(const struct shown_probe *shown, struct pen *pen)
{
    struct watch_status status = shown->status;
    if (shown->probe->timing && !shown->all_hits) {
        pen_text(pen, SET_WARNING, "timed in windows, so a rare call can be missed");
    } else if (shown->all_hits) {
        draw_cost(status, pen);
    } else if (status.is_sampled) {
        pen_text(pen, SET_WARNING, "shares of time, not of hits");
        if (status.margin > MARGIN_SHOWN)
            pen_printf(pen, SET_WARNING, ", ±%.0f points", 100 * status.margin);
    } else if (!status.takes_turns && shown->values->summary.is_sampled) {
        pen_text(pen, SET_WARNING, "partly shares of time, from when it was hot");
    } else {
        pen_text(pen, SET_WARNING,
                 status.takes_turns ? "sampled: sites take turns on the debug registers"
                                    : "sampled earlier, while the line was hot");
    }
    if (!status.takes_turns && shown->watch->state == WATCH_ARMED)
        pen_printf(pen, SET_DIM, "; %s %s", keymap_key_name(shown->keymap, ACT_ALL_HITS),
                   shown->all_hits ? "samples" : "takes every hit");
    static const char weighing[] = ". A hit stands for the time before it";
    if (status.is_sampled && !shown->probe->timing && pen_room(pen) >= (int)sizeof weighing)
        pen_text(pen, SET_DIM, weighing);
}
