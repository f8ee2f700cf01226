/* A listing is all that is known of a function's code without any samples: its instructions, the
 * source lines that they came from, and its jumps and loops. A worker builds it once; then it
 * never changes. Its items refer to each other by index. */
#pragma once

#include "annotate/options.h"
#include "code/flow/graph.h"
#include "code/source/highlight.h"

enum {
    LISTING_INSTRUCTIONS_MAX = 500000, /* a longer function is cut, with a note */
    ARROW_LANES = 3,
};

/* What a jump's arrow does beside an instruction. */
enum arrow_piece { ARROW_NONE, ARROW_TOP, ARROW_THROUGH, ARROW_BOTTOM };

struct listing_instruction {
    elf_addr address;
    const uint8_t *bytes;
    const char *text;
    const struct frames *frames;
    uint8_t size;
    bool has_target;
    bool has_arrow; /* its own jump has a lane */
    enum flow flow; /* a call that never returns is FLOW_CALL too */
    elf_addr target;
    const char *target_name; /* "name" or "name+0x10", of a target outside the listing; or NULL */
    const char *data_name;   /* the same of a data operand, or its address, or NULL */
    uint32_t jump;           /* the target of a jump or branch, if that is in the listing */
    uint32_t label;          /* from 1, on the target of a jump; else 0 */
    uint32_t part;
    uint32_t origin;             /* innermost */
    uint32_t run;                /* innermost */
    uint32_t loop;               /* innermost, or NO_INDEX */
    uint8_t arrows[ARROW_LANES]; /* enum arrow_piece; lane 0 is nearest the code */
};

/* Adjoining instructions: the function's body, its cold part, a clone, or a piece of an inlined
 * copy. */
struct listing_part {
    uint32_t first, end;
    const char *name; /* of the symbol that it lies in */
    elf_addr base;    /* where that symbol starts */
};

struct listing_file {
    struct source_file *source;
    enum language language;
    bool *starts_in_comment; /* by line, from 0 */
};

/* A source line, wherever it was inlined. Code without one has the file NO_INDEX and number 0. */
struct listing_line {
    uint32_t file, number;
};

/* A line as it is reached by one chain of inlined calls. The listed function's own lines have no
 * parent. */
struct listing_origin {
    uint32_t parent; /* the origin of the inlined call */
    uint32_t line;
    uint32_t scope; /* the first origin of the same inlined call, or 0 in the listed function */
    const struct function *function;
    bool has_callees; /* it is some origin's parent */
};

/* Adjoining instructions that belong to one origin. An outer run has one of the function's own
 * lines; an inner run is a stretch of that which came from one line of inlined code. */
struct listing_run {
    uint32_t origin;
    uint32_t outer; /* NO_INDEX for an outer run */
    uint32_t first;
};

struct listing {
    const struct function *function;
    bool is_twin;    /* it has the code and the lines of another function */
    bool is_outline; /* only its first line is known, and one instruction stands for all its code */
    enum arch arch;
    elf_range_vec ranges;
    VEC(struct listing_instruction) instructions; /* by address; at least one */
    struct flow_graph graph;                      /* with a node for each */
    VEC(struct listing_part) parts;
    VEC(struct listing_file) files; /* the function's own is first */
    VEC(struct listing_line) lines;
    VEC(struct listing_origin) origins; /* a parent comes before its children */
    VEC(struct listing_run) runs;
    function_vec hosts; /* the functions that it is inlined in */
    uint32_t label_count;
    unsigned lane_count; /* that some arrow uses */
    note_vec notes;      /* missing lines, missing and stale files, and unread code */
    struct arena arena;
};

/* A function that was known from symbols alone is replaced by the one of the debug data. Fails if
 * there is no code to show. Blocks. */
MUST_CHECK struct error *listing_build(const struct function *function,
                                       const struct annotate_options *options,
                                       struct listing **out);
void listing_free(struct listing *listing);

/* The instruction that contains `address`, or NO_INDEX. */
uint32_t listing_find(const struct listing *listing, elf_addr address);

/* NULL for a line without a file. */
static inline const struct source_file *listing_source(const struct listing *listing,
                                                       struct listing_line line)
{
    return line.file == NO_INDEX ? NULL : listing->files.items[line.file].source;
}

static inline struct listing_line listing_origin_line(const struct listing *listing,
                                                      uint32_t origin)
{
    return listing->lines.items[listing->origins.items[origin].line];
}

/* `origin`, or whichever of its callers, has this parent; NO_INDEX if none has. */
static inline uint32_t listing_origin_under(const struct listing *listing, uint32_t origin,
                                            uint32_t parent)
{
    while (origin != NO_INDEX && listing->origins.items[origin].parent != parent)
        origin = listing->origins.items[origin].parent;
    return origin;
}
