/* What an outline's columns say, and how wide they are for one paint. */
#pragma once

#include "browser/widgets/outline/state.h"

#define INLINED_MARK " (inlined)"

enum { GAP = 2, MARKER_WIDTH = 2, GUIDE_WIDTH = 3, NAME_MIN = 24 };

struct layout {
    struct outline *outline;
    const struct browser *browser;
    bool is_tree, has_second_figure, has_times;
    int bar, trend, mostly, source; /* widths; 0 leaves one out */
    int figures; /* the width of all that stands between a marker and the columns */
    int widths[SORT_KEYS_MAX];
    uint32_t hidden_levels, levels_max; /* of indentation, so that deep trees stay in sight */
    int level_width;
    struct buf scratch; /* for the caller to free */
};

/* For the visible lines, so the outline's list has been placed. */
struct layout outline_lay_out(struct outline *outline, int width);

const char *outline_heading(enum key column);
/* What tells a row from its namesakes: its parameters, or else where it is declared. Valid until
 * `scratch` changes. */
const char *outline_distinction(const struct branch *row, struct buf *scratch);
