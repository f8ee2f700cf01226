/* The Probes view's state, which its behaviour and its drawing share. */
#pragma once

#include "browser/probing/probe_list.h"
#include "browser/views/probes/call_panes.h"
#include "browser/views/probes/hit_table.h"
#include "browser/widgets/list.h"
#include "browser/widgets/outline/outline.h"

enum probes_pane { PANE_PROBES, PANE_HITS, PANE_CALLERS, PANES };

struct probes_view {
    struct view view;
    const struct probe_list *list;
    enum probes_pane focus;
    struct list probe_list, hit_list;
    struct hit_table table;
    struct call_panes
        calls; /* in place of the hits and the callers, for a probe that times calls */
    struct canvas areas[PANES]; /* as last drawn */
    uint64_t hits_dropped;      /* of the shown log, when hit_list last followed it */
    struct outline *outline;
    struct selection *selection;  /* of the callers */
    const struct watch *in_panes; /* whose hits and callers the panes hold */
    const struct watch *edited;   /* what an open prompt is about */
};

void probes_view_draw(struct view *view, struct canvas canvas);

/* The probe under the cursor, or NULL. */
static inline struct shown_probe *probes_current(const struct probes_view *self)
{
    size_t cursor = self->probe_list.cursor;
    return cursor < self->list->probes.count ? self->list->probes.items[cursor] : NULL;
}
