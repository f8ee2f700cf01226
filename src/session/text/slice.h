/* Lines and words of a text input, borrowed from it. Any thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { TEXT_DEPTH_MAX = 8192 }; /* the frames of a stack that are kept */

struct slice {
    const char *start, *end;
};

static inline size_t slice_length(struct slice text)
{
    return (size_t)(text.end - text.start);
}

static inline bool is_blank(char byte)
{
    return byte == ' ' || byte == '\t' || byte == '\032'; /* the last ends a DOS file */
}

struct slice slice_trimmed(struct slice text);
/* Takes the next line off `rest`, which ends in a NUL. It keeps its blanks. */
struct slice slice_take_line(struct slice *rest);
/* The last word of a trimmed text. */
struct slice slice_last_word(struct slice text);
/* Takes `suffix` off, unless it is not there or is all of the text. */
bool slice_take_suffix(struct slice *text, const char *suffix);
/* Interned, and cut to 16 KiB. An empty one is "[unknown]". */
const char *slice_as_name(struct slice name);
