/* Drawing, into a grid of cells that the terminal shows later. All text is made safe and clipped,
 * so any size, even 0, can be drawn to. Write lines, arrows and marks as UTF-8: on a terminal
 * without it they are replaced by ASCII (see glyph_in_ascii()). */
#pragma once

#include "base/search.h"
#include "base/text.h"
#include "base/vec.h"
#include "theme/theme.h"

struct glyph {
    uint32_t character; /* 0 in the right half of a wide one */
    uint32_t combining; /* or 0 */
    uint16_t set;       /* enum colour_set */
    uint16_t ground;    /* the set that shows where `set` has default colours */
};

/* Columns [left, right) of a row that take clicks. */
struct button {
    int left, right, y;
    int meaning; /* see pen_mark_action() */
};

struct grid {
    int width, height;
    VEC(struct glyph) cells;
    VEC(struct button) buttons;
    int caret_x, caret_y; /* where the terminal's cursor shows; -1 hides it */
};

/* A rectangle of a grid. */
struct canvas {
    struct grid *grid;
    int left, top, width, height;
    enum colour_set ground;
};

/* Blanks the grid at this size, and returns all of it. */
struct canvas grid_reset(struct grid *grid, int width, int height);

/* A part of `canvas`, clipped to it. */
struct canvas canvas_part(struct canvas canvas, int x, int y, int width, int height);
/* These cut rows off one edge of `canvas`, and return them. */
struct canvas canvas_take_top(struct canvas *canvas, int rows);
struct canvas canvas_take_bottom(struct canvas *canvas, int rows);
/* Blanks the canvas, and returns it with `ground` as the background of all that is drawn on it. */
struct canvas canvas_fill(struct canvas canvas, enum colour_set ground);
/* Draws a dialog's frame and title, and returns its blank inside, less a margin of one column. */
struct canvas canvas_box(struct canvas canvas, const char *title);
/* Text wrapped at spaces and newlines, from the top. Returns the rows that all of it needs. */
int canvas_paragraph(struct canvas canvas, enum colour_set set, const char *text);
int paragraph_height(const char *text, int width);
/* A wrapped message in the middle of an otherwise empty view. */
void canvas_notice(struct canvas canvas, enum colour_set set, const char *text);

/* Writes along one row, from left to right. */
struct pen {
    struct canvas row;
    int x;            /* may be set; text left of 0 is clipped, which scrolls a row sideways */
    bool is_selected; /* everything is drawn in SET_SELECTED */
};

struct pen canvas_pen(struct canvas canvas, int y);
/* Blanks the row in SET_SELECTED, and keeps the pen to that set. */
void pen_select(struct pen *pen);
/* A pen for the next `width` columns alone, which `pen` steps over. */
struct pen pen_column(struct pen *pen, int width);

static inline int pen_room(const struct pen *pen)
{
    return MAX(pen->row.width - pen->x, 0);
}

void pen_text(struct pen *pen, enum colour_set set, const char *text);
/* At most `length` bytes of it. */
void pen_text_n(struct pen *pen, enum colour_set set, const char *text, size_t length);
void pen_printf(struct pen *pen, enum colour_set set, const char *format, ...) PRINTF_LIKE(3, 4);
void pen_repeat(struct pen *pen, enum colour_set set, const char *text, int count);
/* These fill exactly `width` columns. Text that is too long ends in an ellipsis. */
void pen_left(struct pen *pen, enum colour_set set, int width, const char *text);
void pen_right(struct pen *pen, enum colour_set set, int width, const char *text);
/* As pen_text(), with whatever matches `search` in SET_MATCH. `search` may be NULL or empty. */
void pen_matched(struct pen *pen, enum colour_set set, const char *text, const char *search);
/* The same in at most `width` columns, ending in an ellipsis if it is too long. */
void pen_fitted(struct pen *pen, enum colour_set set, int width, const char *text,
                const char *search);
/* A function's name in at most `width` columns, shortened first in its template arguments. */
void pen_name(struct pen *pen, enum colour_set set, int width, const char *name,
              const char *search);
/* A command line in at most `width` columns. Its options go first, and its source files last. */
void pen_command_line(struct pen *pen, enum colour_set set, int width, const char *line,
                      const char *search);
/* Appends what that would show, before it cuts off any end that still does not fit. */
void command_line_shorten(struct buf *out, const char *line, int width);
/* A bar that fills `fraction` of `width` columns. */
void pen_bar(struct pen *pen, enum colour_set set, int width, double fraction);
/* A percentage, and then such a bar on a dotted track. */
void pen_progress(struct pen *pen, int width, double part);
/* One column a value, as high as its part of `top`, or of the largest if that is 0. */
void pen_sparkline(struct pen *pen, enum colour_set set, const double *values, int count,
                   double top);
/* Makes a button of what the pen has written since it was at `from`. */
void pen_button(const struct pen *pen, int from, int meaning);
/* Shows the terminal's cursor where the pen is. */
void pen_caret(const struct pen *pen);

/* What stands for a character on a terminal that has only ASCII. */
char glyph_in_ascii(uint32_t character);
