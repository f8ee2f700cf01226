/* How far a selection can be trusted, and what would make it better. Main thread. */
#pragma once

#include "profile/selection.h"

struct object_share {
    struct object *object;
    double share; /* of self time */
    struct object_origins origins;
};

struct health_finding {
    struct note note;
    double share;  /* of the profile that it touches; negative if that cannot be said */
    bool is_grave; /* worth a mark or a warning where Health is not shown */
    bool spoils_comparison;
};

struct health {
    VEC(struct object_share) objects;    /* heaviest first */
    VEC(struct health_finding) findings; /* gravest first */
    double unsampled;     /* the share of the CPU time, if that is a finding; else 0 */
    bool needs_attention; /* more than a few percent is affected */
};

void health_assess(const struct selection *selection, struct health *out);
/* Adds to `out` what keeps one side of a comparison, called `title`, from having names. */
void health_add_lost_names(const struct selection *side, const char *title, struct health *out);
void health_free(struct health *health);
