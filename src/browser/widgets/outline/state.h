/* The inside of an outline, shared by the code that changes it and the code that draws it. */
#pragma once

#include "browser/widgets/forest.h"
#include "browser/widgets/list.h"
#include "browser/widgets/outline/outline.h"
#include "browser/widgets/source_cache.h"

#define NO_LINE UINT32_MAX

struct outline_line {
    struct branch *branch;
    uint32_t parent; /* NO_LINE in a top line */
    uint32_t indent; /* 0 in a top line */
    bool is_open;    /* its children follow */
    bool is_last;    /* among its siblings */
    bool continues;  /* an only child of an only child, so it is not indented further */
};

enum { TREND_MAX = 16 };

struct trend {
    double periods[TREND_MAX];
};

MAP_DEFINE(trend_map, uint64_t, struct trend);

/* What a click sorts by. The first two are the forest's own orders. */
enum heading { HEADING_SELF, HEADING_TOTAL, HEADING_OLD, HEADING_NEW, HEADING_FIRST_COLUMN };

struct outline {
    struct view *owner;
    struct outline_options options;
    struct row_key only_row;
    enum key columns[SORT_KEYS_MAX + 1];
    struct forest_options shape;
    enum heading sorted_by;  /* HEADING_SELF leaves the rows in the order of `shape` */
    struct time_range range; /* that the user had chosen at the last refresh */
    const struct selection *selection, *baseline;
    struct forest *forest; /* NULL before the first selection */

    struct index_map folds; /* by branch id: whether it is open */
    bool opens_all;         /* what `folds` does not mention is open, unless it is negligible */
    VEC(struct outline_line) lines;
    struct list list;
    branch_trail cursor; /* once it has been moved */

    /* For drawing. */
    int widths[SORT_KEYS_MAX];      /* that the columns have needed so far */
    int mostly_width, source_width; /* likewise */
    struct trend_map trends;        /* by branch id, of this selection */
    int trend_width;
    double trend_peak;
    struct source_cache sources;
    VEC(int) marker_xs; /* of the visible lines, for the mouse */
};

/* NULL past the last one on the screen. */
static inline struct outline_line *outline_visible_line(const struct outline *outline, int y)
{
    size_t index = outline->list.first + y;
    return y < outline->list.page && index < outline->lines.count ? &outline->lines.items[index]
                                                                  : NULL;
}

/* lines.c */
void outline_set_open(struct outline *outline, const struct branch *branch, bool is_open);
/* Returns where it ends. */
struct branch *outline_open_hottest_path(struct outline *outline, struct branch *branch);
/* Lists the lines anew, after the forest, the folds or the search have changed. */
void outline_relist(struct outline *outline);
bool outline_matches(const struct outline *outline, const struct branch *branch,
                     const char *search);
/* A search filters a table, but in a tree it shows the way to its matches. */
bool outline_search_filters(const struct outline *outline);

/* Puts the hot rows of a table in sight. The cursor keeps its row if that is among them. */
void outline_show_top(struct outline *outline);

/* order.c: for a new forest, before any row is unfolded. */
void outline_order_rows(struct outline *outline);

/* trends.c */
void outline_update_trends(struct outline *outline, int width);
void outline_draw_trend(const struct outline *outline, int width, struct pen *pen,
                        const struct branch *row);

/* layout.c: the text of a row in one column; valid until `scratch` changes. */
const char *outline_cell(const struct branch *row, enum key column, struct buf *scratch);
