/* What each piece of a listing costs in a selection. Main thread. */
#pragma once

#include "annotate/listing.h"
#include "profile/selection.h"

struct cost {
    struct weight self;  /* sampled in it; for a source line, not in the code inlined there */
    struct weight own;   /* self, with the code inlined there */
    struct weight total; /* with all callees; a stack counts once, however often it recurses */
};

/* Anything that has a cost. For COST_CALLEE, an inlined call as a whole, the index is that of any
 * origin in the called function. */
struct cost_key {
    enum cost_kind {
        COST_NONE,
        COST_INSTRUCTION,
        COST_LINE,
        COST_ORIGIN,
        COST_CALLEE,
        COST_RUN,
        COST_LOOP,
        COST_KINDS
    } kind;
    uint32_t index;
};

struct costs {
    const struct listing *listing;
    bool without_calls;    /* may be set: from the next weighing on, each total is just `own` */
    bool is_own_code;      /* inlined library code has no self weight */
    struct cost whole;     /* `own` sums the instructions; `self` leaves out inlined callees */
    struct weight overall; /* of the whole selection */
    /* Range errors: credited to the function, yet in none of its instructions. */
    struct weight outside;
    elf_addr outside_address; /* one of those */
    struct cost *by_kind[COST_KINDS];
    struct cost_tables *tables;
};

/* All are zero at first. Borrows the listing. */
struct costs *costs_new(const struct listing *listing);
void costs_free(struct costs *costs);

/* Replaces the costs with those of `selection`, which is of the same profile each time. Linear in
 * its nodes, and does not block. */
void costs_weigh(struct costs *costs, const struct selection *selection);

struct cost costs_at(const struct costs *costs, struct cost_key key);
/* A line's code often lies in several runs. The heaviest has the cost of the whole line, and the
 * others, its repeats, have none. */
bool costs_is_repeat(const struct costs *costs, struct cost_key key);

/* A weight as a fraction of the function's total, which is what all percentages are of. */
static inline double costs_share(const struct costs *costs, struct weight weight)
{
    return costs->whole.total.period > 0 ? weight.period / costs->whole.total.period : 0;
}

/* The same of the function's own weight, unless it has hardly any. Bars and colours go by this, so
 * that costly callees do not wash out the hot code beside them. */
double costs_own_share(const struct costs *costs, struct weight weight);

/* What "hottest" goes by: the code's own weight, or, in a function that hardly does anything but
 * call, the total. */
double costs_heat(const struct costs *costs, struct cost cost);

/* The instruction that a location lies in, or NO_INDEX. Its selection has been weighed. */
uint32_t costs_instruction_of(const struct costs *costs, location_id location);

/* Appends a note about the range errors, if there are any. */
void costs_add_notes(const struct costs *costs, note_vec *notes);
