/* One probe of the browser, from its definition to what its hits have shown. Main thread. */
#pragma once

#include "browser/view.h"
#include "probe/hits/hit_log.h"
#include "probe/watch/watch.h"

enum watched_state { WATCHED_ARMING, WATCHED_ARMED, WATCHED_STOPPING, WATCHED_OFF };

struct value_display {
    struct value_summary summary;
    int width; /* of the widest last value so far, so that what follows it stays still */
};

struct watched {
    struct object *object;
    const char *definition, *condition_text; /* interned; the latter may be "" */
    struct probe *probe;
    struct condition *condition;
    enum point_kind kind;
    VEC(struct frame) places; /* for each site, the line that its values show under */

    enum watched_state state;
    bool is_disabled;
    bool only_breakpoints;
    struct watch_options options;
    struct watch *watch;
    struct error *error; /* from the job that ran last */

    /* What shows. It changes only in watched_update(). */
    struct probe_status status;
    struct hit_log log;
    struct value_display *values;
    struct profile *callers;

    /* What has come since. */
    struct probe_status new_status;
    struct hit_log new_hits;
};

struct watched *watched_new(struct object *object, const char *definition, const char *condition);
/* Blocks if it is still armed. */
void watched_free(struct watched *watched);

/* These two block, and so run as jobs. A failure is left in `error`. */
void watched_resolve(struct watched *watched, const struct source_options *source);
void watched_arm(struct watched *watched);

/* Gets ready for watched_arm() on the session's target. */
void watched_prepare(struct watched *watched, struct session *session);
/* Takes an armed probe's news. Returns whether that was the last. */
bool watched_pump(struct watched *watched, struct browser *browser);
/* Shows what has come. Returns whether anything changed. */
bool watched_update(struct watched *watched);
void watched_zero(struct watched *watched);

/* "≈ from 38 bursts", "1,204 hits, 96/s" and the like. */
void watched_draw_status(const struct watched *watched, struct pen *pen);
/* The rows that watched_draw_row() has: the status, the condition, warnings, the values. */
size_t watched_row_count(const struct watched *watched);
void watched_draw_row(const struct watched *watched, size_t row, struct pen *pen);
