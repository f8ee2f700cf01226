/* One probe of the browser, from its definition to what its hits have shown. Main thread. */
#pragma once

#include "browser/view.h"
#include "probe/hits/hit_log.h"
#include "probe/watch/watch.h"

struct value_display {
    struct value_summary summary;
    int width; /* of the widest last value so far, so that what follows it stays still */
};

struct shown_probe {
    struct object *object;
    const char *definition, *condition_text; /* interned; the latter may be "" */
    bool all_hits;                           /* it is to have no budget */
    /* If it times calls. Resolving finds a missing definition from the function, and a missing
     * object among the session's files. */
    bool times_calls;
    const struct function *function;
    const struct session *session;
    const struct keymap *keymap;
    enum point_kind kind;
    VEC(struct frame) places; /* for each site, the line that its values show under */

    /* Ours until the session takes them, in the watch. */
    struct probe *probe;
    struct condition *condition;
    struct backend_list backends;
    struct watch *watch;
    bool is_announced, is_disabled;

    /* What shows. It changes only in shown_probe_update(). */
    struct watch_status status;
    struct hit_log log;
    struct value_display *values;
    struct call_summary calls;
    hit_vec slowest;        /* of those calls, in place of a log */
    string_vec call_limits; /* see calls_list_limits() */

    struct hit_log new_hits; /* that have come since */
};

struct shown_probe *shown_probe_new(struct object *object, const char *definition,
                                    const char *condition);
void shown_probe_free(struct shown_probe *shown);

/* Blocks, and so runs as a job. */
MUST_CHECK struct error *shown_probe_resolve(struct shown_probe *shown,
                                             const struct source_options *source);

/* For a probe that is resolved already. */
MUST_CHECK struct error *shown_probe_place(struct shown_probe *shown);

/* Shows what has come. Returns whether anything changed. */
bool shown_probe_update(struct shown_probe *shown);
void shown_probe_zero(struct shown_probe *shown, struct profile *profile);

/* "≈ from 38 bursts", "1,204 hits, 96/s" and the like. */
void shown_probe_draw_status(const struct shown_probe *shown, bool names_backend, struct pen *pen);
/* "p50 1.9 µs  p90 3.0 µs  p99 14 µs  max 412 ms" */
void shown_probe_draw_durations(const struct shown_probe *shown, struct pen *pen);
/* Whether there is something to say of which hits it takes, and that row. */
bool shown_probe_has_method(const struct shown_probe *shown);
void shown_probe_draw_method(const struct shown_probe *shown, struct pen *pen);
/* The rows that shown_probe_draw_row() has: the status, the method, the condition, warnings, the
 * values. */
size_t shown_probe_row_count(const struct shown_probe *shown);
void shown_probe_draw_row(const struct shown_probe *shown, size_t row, struct pen *pen);
