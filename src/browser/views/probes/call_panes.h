/* What the Probes view shows of a probe that times calls: its figures, its slowest calls, a
 * histogram, and the time by its first value. */
#pragma once

#include "browser/probing/shown_probe.h"
#include "browser/widgets/list.h"

enum call_pane { CALLS_SLOWEST, CALLS_BARS, CALLS_GROUPS, CALL_PANES };

/* A row of the histogram: the calls of a bar, and of those up to the next row's. */
struct call_row {
    size_t bar;
    uint64_t calls;
};

/* Zero is ready for use. */
struct call_panes {
    const struct shown_probe *shown;
    const struct browser *browser;
    enum call_pane focus; /* CALL_PANES while that is elsewhere in the view */
    struct list lists[CALL_PANES];
    struct canvas areas[CALL_PANES]; /* as last drawn */
    struct call_row rows[CALL_BARS];
    uint64_t chosen_call; /* the time of the one under the cursor, or 0 for the top */
};

/* Comes before the others, and again whenever the probe has been updated. */
void call_panes_refresh(struct call_panes *panes, const struct browser *browser,
                        const struct shown_probe *shown);
/* Joins bars until the histogram has at most this many rows. */
void call_panes_fit_bars(struct call_panes *panes, int height);
void call_panes_draw(struct call_panes *panes, struct canvas canvas);
/* ACT_NEXT_PANE goes through CALL_PANES too, if the view `has_more` to go to. */
bool call_panes_act(struct call_panes *panes, struct view *view, enum action action, bool has_more);
/* Returns whether it was on a row, which then has the cursor. */
bool call_panes_click(struct call_panes *panes, const struct view *view, struct mouse mouse);
void call_panes_hints(const struct call_panes *panes, struct hints *out);
