/* How to get one value at one site: its shape, and what that takes from the target. Everything here
 * is immutable and owned by its probe. Any thread. */
#pragma once

#include "base/address.h"
#include "base/buf.h"
#include "base/error.h"
#include "probe/values/shape.h"

enum { FETCH_MAX_DEPTH = 8, FETCH_MAX_READS = 128, READ_BYTES_MAX = 512 };

enum read_base {
    BASE_REGISTER,
    BASE_IMAGE,    /* the load bias, so that the first offset is an ELF address */
    BASE_ABSOLUTE, /* zero */
    BASE_SPECIAL,  /* a word that only tracefs knows: "$retval", "$comm", "$arg1" */
};

enum read_content { READ_WORDS, READ_POINTER, READ_COUNTED_TEXT, READ_C_STRING };

/* Something that the kernel can fetch by itself: value = base; then, for each of `depth` offsets,
 * value = memory[value + offset]. Each load is of a pointer, but the last is of `size` bytes. */
struct fetch_read {
    enum read_base base;
    unsigned dwarf_register; /* see registers.h */
    const char *special;     /* also, for BASE_IMAGE in the kernel, the symbol at `anchor` */
    uint64_t anchor;
    unsigned depth;
    int64_t offsets[FETCH_MAX_DEPTH];
    uint8_t user_loads; /* in the kernel, bit N says that load N is from user memory */
    uint16_t size;      /* a register is read whole */
    enum read_content content;
};

struct fetch {
    /* NULL if the value can be had; else why not, briefly: "optimized out", "not in scope". Then
     * only the type's name is sure to be set. */
    const char *missing;
    const char *advice;   /* to follow that, such as "; available on line 34"; or NULL */
    uint32_t better_line; /* the nearest line that the advice names, or 0 */
    struct value_type type;
    const struct shape *shape;
    const struct term
        *check; /* NULL, or what is missing when an index is out of range or the like */

    /* The fixed reads that it takes. Those of the pointers on a read's way come before it. */
    const struct fetch_read *reads;
    size_t read_count;
    const char *unfixed; /* NULL if those are all; else what else: "in a vector register" */

    /* What a lasting event can record: a constant, or else this one read. */
    bool is_plain;
    const struct fetch_read *plain_read;
    const char *not_single;       /* what it is told of a structure or an array; else NULL */
    bool is_widened;              /* its :TYPE is wider than the variable */
    uint8_t bit_offset, bit_size; /* of a bit field within that read; 0 bits for other values */
};

/* One of the reasons to be unfixed. Such a value is there only if that caller kept it. */
extern const char known_to_caller[];

struct finder;

/* Sets what follows from the shape and the check. `plain` is the number that a lasting event would
 * record, or for a string its address; NULL if there is none. */
void fetch_finish(struct fetch *fetch, struct finder *finder, struct shape shape,
                  const struct term *plain);
