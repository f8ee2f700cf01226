/* Numbers as the views show them, each in at most WEIGHT_WIDTH columns. */
#pragma once

#include "browser/view.h"
#include "profile/diff.h"

/* A weight of `selection` in the user's units; `share` runs from 0 to 1. */
struct figure figure_of_weight(const struct browser *browser, const struct selection *selection,
                               struct weight weight, double share);
struct figure figure_of_share(double share);
/* The weight itself rather than its share: its period, or its samples if those are the units. */
struct figure figure_in_units(const struct browser *browser, const struct selection *selection,
                              struct weight weight);
/* In percentage points, "+12.3", or if the browser's measure is absolute, "+1.19s". */
struct figure figure_of_change(const struct browser *browser, const struct change *change);
/* SET_BETTER, SET_WORSE, or SET_DIM within noise. */
enum colour_set change_colour(const struct change *change);

enum { WEIGHT_WIDTH = 7 };

/* A weight in the user's units, right-aligned in WEIGHT_WIDTH columns and coloured by `share`,
 * which runs from 0 to 1. Blank if the weight is zero. */
void pen_weight(struct pen *pen, const struct browser *browser, struct weight weight, double share);
