/* An unfoldable call tree over any selection, for a view to embed. Its cursor and folds are kept
 * by name, so they survive from one selection to the next. */
#pragma once

#include "browser/view.h"

struct outline_options {
    /* What the top lines are: the rows under these keys of frames, or if 0, the top of the whole
     * tree. */
    unsigned keys;
    const struct row_key *only_row; /* if set, just this one of them; it is copied */
    enum call_direction direction;
    bool opens_hottest; /* start with the hottest path unfolded */
    bool counts_hits;   /* the selection is not the browser's: no trends, zooms or baseline */
};

struct outline;

struct outline *outline_new(struct view *owner, const struct outline_options *options);
void outline_free(struct outline *outline);

/* Borrows `selection` until the next call; the one before may already be gone. */
void outline_refresh(struct outline *outline, const struct selection *selection);
/* The same for a selection that is split by labels, and a baseline that is split alike, or NULL. */
void outline_compare(struct outline *outline, const struct selection *selection,
                     const struct selection *baseline);
/* Groups the rows anew, by these keys up to a 0. Follow it with outline_refresh(). */
void outline_set_columns(struct outline *outline, const enum key *columns);
/* Draws the column headings and the lines. */
void outline_draw(struct outline *outline, struct canvas canvas);
/* Takes movement, searches, ACT_SELECT and the actions of IN_ROWS. */
bool outline_act(struct outline *outline, enum action action);
void outline_hints(const struct outline *outline, struct hints *out);
bool outline_click(struct outline *outline, struct mouse mouse);

/* Takes a click on one of its headings. */
void outline_sort(struct outline *outline, int heading);
