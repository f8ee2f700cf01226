/* The browser's probes, which the picker adds to, and the annotation and the Probes view show. Main
 * thread; nothing here blocks. */
#pragma once

#include "browser/probing/shown_probe.h"

/* Zero is empty. A probe is best remembered by its watch, which outlives it. */
struct probe_list {
    VEC(struct shown_probe *) probes;
    const struct watch *newest; /* until the Probes view has moved to it */
    uint64_t updated;           /* when what shows last changed */
    bool is_closed;             /* the browser is ending, and takes no more */
};

void probe_list_free(struct probe_list *list);
/* Takes the session's hits. */
void probe_list_pump(struct browser *browser);
/* SIZE_MAX if it is gone. */
size_t probe_list_find(const struct probe_list *list, const struct watch *watch);

/* Why probes in `object` cannot be armed here, and what would help; NULL if they can. Interned. */
const char *probe_refusal(struct browser *browser, const struct object *object);
/* Resolves and arms a probe in the background, and tells the user how it went. It takes the place
 * of `old`, or if that is NULL, of one with the same sites. `condition` may be "". */
void probe_list_add(struct browser *browser, struct object *object, const char *definition,
                    const char *condition, const struct watch *old);
/* The same for a new probe, which it takes. */
void probe_list_request(struct browser *browser, struct shown_probe *shown,
                        const struct watch *old);
void probe_list_remove(struct browser *browser, struct shown_probe *shown);
/* Starts it afresh, taking every hit if it had a budget, and the other way round. */
void probe_list_switch_budget(struct browser *browser, struct shown_probe *shown);
void probe_list_toggle(struct browser *browser, struct shown_probe *shown);

/* A source line, with `file` as a frame gives it. */
struct probed_line {
    const struct object *object;
    const char *file;
    uint32_t line;
};

/* How many rows of live values go under the line. It is probed, and gets the mark, unless that is
 * 0. The number may change between any two paints. */
size_t probed_line_rows(const struct browser *browser, struct probed_line line);
/* Draws one of those rows from the pen's place on, starting with its "│". */
void probed_line_draw(const struct browser *browser, struct probed_line line, size_t row,
                      struct pen *pen);
/* Calls `change`, which may remove it, for each probe on the line. Returns whether there were any.
 */
bool probed_line_change(struct browser *browser, struct probed_line line,
                        void (*change)(struct browser *browser, struct shown_probe *shown));
