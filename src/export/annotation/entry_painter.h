/* Words and colours the rows of an annotation, right of their figures, for text and for the
 * browser alike. */
#pragma once

#include "annotate/layout.h"
#include "annotate/listing_accesses.h"
#include "theme/theme.h"

/* Set the first fields, then call entry_painter_measure(). */
struct entry_painter {
    const struct listing *listing;
    const struct annotate_options *options;
    const struct costs *costs; /* for the shares of loops, and to dim repeated lines; may be NULL */
    bool in_address_order;
    bool is_ascii;
    size_t name_width;  /* longer names of functions are shortened */
    size_t indentation; /* spaces left out at the start of each line of source */
    /* Gets each piece. `text` may come from outside, and lasts only for the call. */
    void (*put)(void *sink, enum colour_set set, const char *text);
    void *sink;
    /* A jump too long for the lanes, to be drawn in a lane of its own; or NO_INDEX. */
    uint32_t long_jump;
    bool has_long_lane;
    const struct listing_accesses *accesses;
    int room; /* columns for the body of a row, into which what it touches is fitted; 0 for any */

    int number_width, address_width, label_width, bytes_width;
};

void entry_painter_measure(struct entry_painter *painter);

/* A line's number, or as many spaces. */
void entry_paint_number(const struct entry_painter *painter, const struct listing_entry *entry);
/* The arrows that pass an entry, where it has a gutter. */
void entry_paint_gutter(const struct entry_painter *painter, const struct listing_entry *entry);
/* The source, the instruction or the heading. */
void entry_paint_body(const struct entry_painter *painter, const struct listing_entry *entry);

/* Appends "shop.c:36", or "(no line)". */
void listing_add_place(struct buf *out, const struct listing *listing, struct listing_line line,
                       bool full_path);
