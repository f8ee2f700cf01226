/* A listing as a sequence of rows, which the browser and the text output share. It depends on no
 * samples. */
#pragma once

#include "annotate/costs.h"

enum entry_kind {
    ENTRY_PART,   /* a heading: the symbol that `instruction` starts a part of */
    ENTRY_FILE,   /* a heading: the file of `line` */
    ENTRY_GAP,    /* something is left out here */
    ENTRY_LINE,   /* `line`; its `origin` is NO_INDEX if it has no code */
    ENTRY_CALLEE, /* the function of `origin`, as inlined on the line above */
    ENTRY_LOOP,   /* the start of the loop that `cost` names */
    ENTRY_INSTRUCTION,
    ENTRY_VALUES, /* not made here: row `cost.index` of what a probe on `line` has seen */
};

struct listing_entry {
    enum entry_kind kind;
    struct cost_key cost;
    struct listing_line line;
    uint32_t origin;
    /* In address order, the instruction that is here or comes next. In file order, NO_INDEX
     * unless it is one. */
    uint32_t instruction;
};

typedef VEC(struct listing_entry) entry_vec;

/* Appends the instructions in address order, with or without the lines that they came from. */
void layout_addresses(const struct listing *listing, bool with_source, entry_vec *out);

/* Appends, in file order, the source of the function that origin `scope` is in, as inlined there.
 * Origin 0 is in the listed function. An origin that is set in `unfolded`, unless that is NULL, is
 * followed by its inlined callees and its instructions. */
void layout_source(const struct listing *listing, uint32_t scope, const bool *unfolded,
                   entry_vec *out);

/* Whether two origins are lines of the same inlined call, or both of the listed function. */
static inline bool origins_share_scope(const struct listing *listing, uint32_t a, uint32_t b)
{
    return listing->origins.items[a].scope == listing->origins.items[b].scope;
}

/* Appends one origin of each function that is inlined at `origin`. */
void origin_callees(const struct listing *listing, uint32_t origin, u32_vec *out);
