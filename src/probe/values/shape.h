/* The plan of one value at one place: the tree that it will be, with terms where its numbers and
 * addresses go. It needs no further look at debug data. It never changes; any thread may read it.
 */
#pragma once

#include <stddef.h>

#include "code/values/value_type.h"

/* Past these a value is cut, and marked. */
enum { STRING_BYTES_MAX = 256, ELEMENTS_MAX = 16, RECORD_LEVELS_MAX = 2, VALUE_PARTS_MAX = 2048 };

struct shape {
    struct value_type type; /* with a name only in a variant */
    const char *missing;
    const char *label;       /* as a member */
    const struct term *bits; /* a number, or the address of a string */
    const struct term *high; /* the second word of a wide number */
    /* Of a sequence; of a string, or with `ends_at_nul` the most that it can be. Else NULL. */
    const struct term *length;
    const struct shape *parts; /* of a string that has no address, its bytes */
    size_t part_count;
    bool is_choice; /* it is the one of its parts that `bits` counts to */
    bool ends_at_nul;
    bool is_comm;  /* the thread's name */
    bool is_user;  /* a string in user memory, for a probe in the kernel */
    bool has_text; /* a pointer in a record, whose string is shown too */
    bool is_cut;   /* it has more members, or if it is missing, lies too deep */
};

struct code_place;
struct lvalue;
struct elements;

/* Makes at most about `*budget` parts, by leaving out the deepest, and takes them from that. */
struct shape shape_of_object(const struct code_place *place, const struct lvalue *object,
                             size_t *budget);
struct shape shape_of_number(struct value_type type, const struct term *bits);
/* The string that starts at the first of some bytes. */
struct shape shape_of_text(const struct code_place *place, const struct elements *bytes,
                           bool ends_at_nul);
/* The same for what a pointer or an array holds, up to a NUL. False if it is neither. */
bool shape_of_c_string(const struct code_place *place, const struct lvalue *object,
                       struct shape *out);
