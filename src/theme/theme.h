/* Colour sets: views name a set, and a theme says how it looks. Plain values; any thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buf.h"

/* The enum, the name in a theme file, and what it is for. */
#define COLOUR_SETS(X)                                                                             \
    X(SET_NORMAL, "normal", "ordinary text, and the background of the screen")                     \
    X(SET_SELECTED, "selected", "the row under the cursor")                                        \
    X(SET_CODE, "code", "instructions")                                                            \
    X(SET_ADDR, "addr", "addresses")                                                               \
    X(SET_TOP, "top", "shares over 5%")                                                            \
    X(SET_MEDIUM, "medium", "shares over 0.5%")                                                    \
    X(SET_ROOT, "root", "the title line of a view")                                                \
    X(SET_JUMP_ARROWS, "jump_arrows", "arrows between jumps and their targets")                    \
    X(SET_HEADER, "header", "the top line of the screen")                                          \
    X(SET_LIVE, "live", "the mark of a running target")                                            \
    X(SET_TAB, "tab", "the names of the other views")                                              \
    X(SET_TAB_ACTIVE, "tab_active", "the name of the current view")                                \
    X(SET_COLUMNS, "columns", "column headings")                                                   \
    X(SET_HINT, "hint", "the hint line")                                                           \
    X(SET_HINT_KEY, "hint_key", "keys in hints and help")                                          \
    X(SET_DIM, "dim", "secondary text, tree lines, and changes within noise")                      \
    X(SET_BAR, "bar", "bars")                                                                      \
    X(SET_TREND, "trend", "trends and small histograms")                                           \
    X(SET_WARNING, "warning", "warnings, and figures that are not exact")                          \
    X(SET_ERROR, "error", "errors")                                                                \
    X(SET_MATCH, "match", "text that a search matches")                                            \
    X(SET_FILTER, "filter", "active filters and zooms")                                            \
    X(SET_DIALOG, "dialog", "the inside of a dialog")                                              \
    X(SET_DIALOG_BORDER, "dialog_border", "the frame and title of a dialog")                       \
    X(SET_KERNEL, "kernel", "kernel functions")                                                    \
    X(SET_INLINED, "inlined", "the mark of inlined code")                                          \
    X(SET_SOURCE_KEYWORD, "source_keyword", "keywords in source")                                  \
    X(SET_SOURCE_STRING, "source_string", "strings and numbers in source")                         \
    X(SET_SOURCE_COMMENT, "source_comment", "comments in source")                                  \
    X(SET_LABEL, "label", "labels and named targets in assembly")                                  \
    X(SET_PROBE_MARK, "probe_mark", "the mark of a probed line")                                   \
    X(SET_PROBE_VALUE, "probe_value", "watched values")                                            \
    X(SET_FLAME_1, "flame_1", "flame graph boxes, first shade")                                    \
    X(SET_FLAME_2, "flame_2", "flame graph boxes, second shade")                                   \
    X(SET_FLAME_3, "flame_3", "flame graph boxes, third shade")                                    \
    X(SET_FLAME_4, "flame_4", "flame graph boxes, fourth shade")                                   \
    X(SET_FLAME_KERNEL, "flame_kernel", "flame graph boxes of the kernel")                         \
    X(SET_FLAME_INLINED, "flame_inlined", "flame graph boxes of inlined code")                     \
    X(SET_FLAME_BETTER, "flame_better", "flame graph boxes that shrank")                           \
    X(SET_FLAME_WORSE, "flame_worse", "flame graph boxes that grew")                               \
    X(SET_FLAME_SAME, "flame_same", "flame graph boxes that changed within noise")                 \
    X(SET_TIMELINE, "timeline", "the timeline")                                                    \
    X(SET_TIMELINE_RANGE, "timeline_range", "the selected part of the timeline")                   \
    X(SET_BETTER, "better", "a share that fell")                                                   \
    X(SET_WORSE, "worse", "a share that rose")                                                     \
    X(SET_STATE_RUNNING, "state_running", "time on a CPU")                                         \
    X(SET_STATE_READY, "state_ready", "waits for a CPU")                                           \
    X(SET_STATE_LOCK, "state_lock", "waits for a lock")                                            \
    X(SET_STATE_CONDITION, "state_condition", "waits for a condition")                             \
    X(SET_STATE_SLEEP, "state_sleep", "waits for a timer")                                         \
    X(SET_STATE_IO, "state_io", "waits for input or output")                                       \
    X(SET_STATE_POLL, "state_poll", "waits in poll and its kin")                                   \
    X(SET_STATE_CHILD, "state_child", "waits for a process")                                       \
    X(SET_STATE_STOPPED, "state_stopped", "time while stopped")                                    \
    X(SET_STATE_OTHER, "state_other", "other waits")

#define COLOUR_SET_ID(id, name, purpose) id,
/* The set of a thread state is SET_STATE_RUNNING + state. */
enum colour_set { COLOUR_SETS(COLOUR_SET_ID) SET_COUNT };

enum { FLAME_SHADES = 4 }; /* SET_FLAME_1 + n */

/* The terminal's COLOUR_DEFAULT, a palette index from 0 to 255, or COLOUR_RGB | 0xrrggbb.
 * COLOUR_INHERIT stands for SET_NORMAL's colour, and theme_style() never returns it. */
typedef int32_t colour;
enum { COLOUR_INHERIT = -2, COLOUR_DEFAULT = -1, COLOUR_RGB = 1 << 24 };

/* How many colours a terminal has: 0, 8, 16, 256 or this. */
enum { COLOURS_DIRECT = 1 << 24 };

enum { STYLE_BOLD = 1, STYLE_DIM = 2, STYLE_UNDERLINE = 4, STYLE_REVERSE = 8 };

struct style {
    colour foreground, background;
    unsigned attributes; /* STYLE_ bits */
};

struct theme {
    const char *name; /* interned */
    struct style styles[SET_COUNT];
    int text_colours; /* what theme_begin() reduces to; starts as theme_terminal_colours() */
};

/* The style of `set` on a terminal with that many colours (any number, such as ncurses's COLORS).
 * Below COLOURS_DIRECT, each colour is COLOUR_DEFAULT or an index that the terminal has. With
 * fewer than 8, both are COLOUR_DEFAULT and attributes carry the meaning. */
struct style theme_style(const struct theme *theme, enum colour_set set, int colours);

/* SET_TOP, SET_MEDIUM or SET_NORMAL, for a share from 0 to 1. */
enum colour_set theme_set_for_share(double share);

/* Text output. A NULL theme adds no escape sequences. */
void theme_begin(struct buf *out, const struct theme *theme, enum colour_set set);
void theme_end(struct buf *out, const struct theme *theme);
/* Begins, adds `text` made safe for a terminal, and ends. */
void theme_add(struct buf *out, const struct theme *theme, enum colour_set set, const char *text);
/* Begins, adds the formatted text as it is, and ends. */
void theme_printf(struct buf *out, const struct theme *theme, enum colour_set set,
                  const char *format, ...) PRINTF_LIKE(4, 5);
/* What TERM and COLORTERM promise: 16, 256 or COLOURS_DIRECT. */
int theme_terminal_colours(void);

const char *colour_set_name(enum colour_set set);
const char *colour_set_purpose(enum colour_set set);
