/* The Probes view, which owns the browser's probes. Private to this folder; main thread. */
#pragma once

#include "browser/probing/shown_probe.h"
#include "browser/widgets/list.h"
#include "browser/widgets/outline/outline.h"

enum pane { PANE_PROBES, PANE_HITS, PANE_CALLERS, PANES };

struct probes_view {
    struct view view;
    VEC(struct watched *) probes;
    uint64_t updated; /* when what shows last changed */

    enum pane focus;
    struct list probe_list, hit_list;
    struct canvas areas[PANES]; /* as last drawn */
    uint64_t hits_dropped;      /* of the shown log, when hit_list last followed it */
    struct outline *outline;
    struct selection *selection;  /* of the callers of `shown` */
    const struct watched *shown;  /* whose hits and callers the panes hold; never dereferenced */
    const struct watched *edited; /* what an open prompt is about; likewise */
};

/* probes.c: the life of the probes. */

/* Resolves and arms a probe in the background. If that works, it takes the place of `old`, or if
 * that is NULL, of one with the same sites. */
void probes_request(struct probes_view *self, struct watched *watched, const struct watched *old);
void probes_remove(struct probes_view *self, size_t index);
void probes_toggle(struct probes_view *self, struct watched *watched);
void probes_add_fds(struct view *view, pollfd_vec *fds);
void probes_pump(struct view *view);
/* Blocks until all are disarmed. */
void probes_free_all(struct probes_view *self);
/* The index of a probe that may be gone; SIZE_MAX if it is. */
size_t probes_find(const struct probes_view *self, const struct watched *watched);

/* probes_view.c: drops what the panes borrow from a probe that is about to go. */
void probes_view_forget(struct probes_view *self, const struct watched *watched);

/* probes_draw.c */
void probes_view_draw(struct view *view, struct canvas canvas);
/* Appends a line of the log, without its time. */
void probes_format_hit(struct buf *out, const struct hit *hit);

/* The probe under the cursor, or NULL. */
static inline struct watched *probes_current(const struct probes_view *self)
{
    return self->probes.count ? self->probes.items[self->probe_list.cursor] : NULL;
}
