/* What an outline's columns say, and how wide they are for one paint. */
#pragma once

#include "browser/widgets/outline/state.h"

#define INLINED_MARK " (inlined)"

enum { GAP = 2, MARKER_WIDTH = 2, GUIDE_WIDTH = 3, NAME_MIN = 24 };

struct layout {
    bool has_only_states; /* under Mostly */
    struct outline *outline;
    const struct browser *browser;
    bool is_tree, has_second_figure;
    bool has_shares, has_times;     /* of both sides of a comparison */
    int change;                     /* the width of its first figure */
    int bar, trend, mostly, source; /* widths; 0 leaves one out */
    int figures; /* the width of all that stands between a marker and the columns */
    int widths[SORT_KEYS_MAX];
    /* The levels of indentation that take room, in order: in a deep tree, only those of the visible
     * lines. */
    u32_vec levels;
    int level_width, hidden_levels;
    struct buf scratch;
};

/* For the visible lines, so the outline's list has been placed. */
struct layout outline_lay_out(struct outline *outline, int width);
void layout_free(struct layout *layout);
/* Where a level stands among `levels`, from 1, less the hidden ones; 0 if it takes no room. */
int layout_rank(const struct layout *layout, uint32_t indent);

const char *outline_heading(const struct outline *outline, enum key column);
/* What tells a row from its namesakes: its parameters, or else where it is declared. Valid until
 * `scratch` changes. */
const char *outline_distinction(const struct branch *row, struct buf *scratch);

/* The part of a row's "lock in malloc" that begins with "in", or its end. */
static inline const char *mostly_place(const char *mostly)
{
    return strstr(mostly, "in ") ?: strchr(mostly, '\0');
}
