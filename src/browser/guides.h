/* What the help says of each view. */
#pragma once

#include "browser/actions.h"

struct guide_key {
    enum action action;
    const char *text; /* NULL for the action's own help; "" if it does nothing in this view */
};

struct guide {
    const char *title, *text;
    /* The most useful keys first, up to ACT_COUNT. The rest of the view's scopes follow them. */
    const struct guide_key *keys;
};

extern const struct guide functions_guide, lines_guide, tree_guide, callers_guide, flame_guide,
    probes_guide, health_guide, output_guide, threads_guide, annotation_guide, picker_guide,
    calls_guide, processes_guide;
