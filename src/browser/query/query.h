/* Which samples the browser shows, and when its selection is made anew. */
#pragma once

#include "base/arena.h"
#include "browser/view.h"
#include "profile/health.h"
#include "profile/overall.h"

/* Once decay has left less than this, every row has gone and nothing more can change. */
#define FADED_SAMPLES 0.5

#define LABEL_ZOOM(id, ...) ZOOM_##id,

/* A label's zoom, such as ZOOM_TID, has the label's own number. */
enum zoom_kind {
    LABELS(LABEL_ZOOM) ZOOM_OBJECT,
    ZOOM_SYMBOL,
    ZOOM_KERNEL,
    ZOOM_TYPE,
    ZOOM_MEMBER,
    ZOOM_CALLS,
    ZOOM_TIME
};

enum { ZOOM_NAME_WIDTH = 40 }; /* of a command line in a title */

/* One part of the filter, which Esc can take away. */
struct zoom {
    enum zoom_kind kind;
    const char *title; /* interned */
    string_vec names;  /* these two are in the query's arena */
    u32_vec values;
    struct time_range range;
    struct touched touched;
    struct call_range calls;
};

struct query {
    VEC(struct zoom) zooms; /* oldest first, one of each kind */
    struct arena lists;
    uint32_t event, event_before_growth;
    bool has_chosen_event, no_inline, own_code, is_whole_run;
    bool shows_idle;
    uint32_t busy_event; /* that was shown before elapsed time */
    uint64_t frozen_at;
    bool has_chosen_subject; /* in the browser */

    bool has_own_baseline; /* taken from this session, rather than another */
    bool is_absolute;      /* as the user wishes; browser->measure says what is possible */
    bool compares_calls;   /* the baseline is the calls that ZOOM_CALLS leaves out as too fast */
    struct time_range baseline_range;
    struct filter baseline_filter; /* that made browser->baseline */
    uint64_t baseline_taken;       /* later samples are compared with it; 0 if it is a time range */

    uint64_t selection_number; /* rises with each new selection */
    uint64_t change_number;    /* rises when one differs by more than the passing of time */
    bool is_changed;           /* by the user, since the last selection */
    bool needs_other_samples;  /* because of that change */
    uint64_t data_version;     /* that the selection was made from */
    bool was_complete;
    uint64_t made_at, cost; /* the shell sets the cost, which includes refreshing the views */

    uint64_t samples; /* that the filter chooses, undecayed */
    struct health health;
    bool is_mostly_library; /* most self time lies in library code that own code called */
    bool target_waits;      /* mostly; the shell sets it */
    uint64_t assessed_at;
};

void query_start(struct browser *browser);
void query_end(struct browser *browser);

/* When the selection should next be made; UINT64_MAX if nothing has changed. */
uint64_t query_due(const struct browser *browser);
void query_run(struct browser *browser);
/* Makes it due at once, after a field of the query has been changed. */
void query_changed(struct browser *browser);
/* The same for `no_inline` and `own_code`, which show the same samples in another way. */
void query_restyled(struct browser *browser);
void query_choose_event(struct browser *browser, uint32_t event);
/* Forgets the baseline that was taken from this session, if there is one. */
void query_drop_baseline(struct browser *browser);

/* The next one may take long enough for a paint to be worth it first. */
bool query_is_slow(const struct browser *browser);
/* A new selection of what browser->baseline has, split by labels. There must be one. */
struct selection *query_split_baseline(const struct browser *browser, unsigned split);
/* How the whole has changed since the baseline. It is not known while a file loads. */
struct overall query_overall(const struct browser *browser);
/* It is sampling now. */
bool query_is_live(const struct browser *browser);
/* The chosen event is wall-clock or off-cpu. */
bool query_shows_elapsed(const struct browser *browser);
/* The times that the views draw their trends over, in `columns` parts. */
struct time_range query_trend_range(const struct browser *browser, int columns);

/* Takes ACT_ELAPSED and ACT_IDLE. */
void elapsed_act(struct browser *browser, enum action action);

/* NULL if there is none of that kind. */
const struct zoom *zoom_find(const struct browser *browser, enum zoom_kind kind);
/* The last zoom if the selection does not follow it yet, else NULL. */
const struct zoom *zoom_just_added(const struct browser *browser);
/* Each replaces the zoom of its kind. */
void zoom_to_label(struct browser *browser, enum label label, label_value value);
/* `title` is interned. */
void zoom_to_labels(struct browser *browser, enum label label, u32_vec values, const char *title);
void zoom_to_object(struct browser *browser, const struct object *object);
void zoom_to_time(struct browser *browser, struct time_range range);
void zoom_to_data(struct browser *browser, enum zoom_kind kind, struct touched touched);
/* To the calls that the watch has timed at `least` or more, over the whole run. */
void zoom_to_calls(struct browser *browser, const struct watch *watch, uint64_t least);
void zoom_toggle_kernel(struct browser *browser);
void zoom_remove(struct browser *browser, enum zoom_kind kind);
/* Returns whether there was one. */
bool zoom_remove_last(struct browser *browser);
/* Makes zooms of a filter's parts, and a filter of the zooms. */
void zooms_from_filter(struct browser *browser, const struct filter *filter);
void zooms_to_filter(const struct browser *browser, struct filter *filter);

/* Takes ACT_EARLIER, ACT_LATER, ACT_NARROWER and ACT_WIDER. */
void time_range_act(struct browser *browser, enum action action);
/* `range` with its ends moved to where buckets start, so that neighbours share no sample. */
struct time_range time_range_snap(const struct profile *profile, struct time_range range);
/* The times of the buckets that a filter with `range` counts. */
struct time_range time_range_of_buckets(const struct profile *profile, struct time_range range);
/* The times that a strip of `columns` covers: all of the run. */
struct time_range time_range_of_strip(const struct browser *browser, int columns);
/* Appends "1.25-2.50 s", counted from the first sample. */
void time_range_describe(struct buf *out, const struct profile *profile, struct time_range range);
