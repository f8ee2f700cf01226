/* Numbers as the views show them. */
#pragma once

#include "browser/view.h"
#include "profile/diff.h"

struct figure {
    char text[24]; /* at most WEIGHT_WIDTH columns */
};

/* A weight of `selection` in the user's units; `share` runs from 0 to 1. */
struct figure figure_of_weight(const struct browser *browser, const struct selection *selection,
                               struct weight weight, double share);
struct figure figure_of_share(double share);
/* "12.3s", "450ms"; or if it is not a time, "1234", "12.3M". */
struct figure figure_of_period(double period, bool is_time);
/* The weight itself rather than its share: its period, or its samples if those are the units. */
struct figure figure_of_amount(const struct browser *browser, const struct selection *selection,
                               struct weight weight);
/* In percentage points: "+12.3". */
struct figure figure_of_change(const struct change *change);
/* SET_BETTER, SET_WORSE, or SET_DIM within noise. */
enum colour_set change_colour(const struct change *change);

bool selection_is_time(const struct selection *selection);
