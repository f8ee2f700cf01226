/* How to get one value at one site, without any further look at debug data.
 *
 * A fetch is a few reads, each of which the kernel can do when the probe is hit, and arithmetic on
 * their results. That covers registers, memory, constants (no read), values that DWARF computes,
 * pieces and bit fields. Everything here is immutable and owned by its probe. Any thread. */
#pragma once

#include "base/address.h"
#include "base/buf.h"
#include "base/error.h"
#include "code/values/value_type.h"

enum { FETCH_MAX_DEPTH = 8, FETCH_MAX_READS = 6 };

enum read_base {
    BASE_REGISTER,
    BASE_IMAGE,    /* where `address` of the probed object is loaded; depth is at least 1 */
    BASE_ABSOLUTE, /* `address` as a run-time address; depth is at least 1 */
    BASE_SPECIAL,  /* a word that only tracefs knows: "$retval", "$comm", "$arg1", "@symbol" */
};

/* value = base; then, for each of `depth` offsets, value = memory[value + offset]. Each load is of
 * a pointer, but for the last, which is of `size` bytes or of the string that starts there. */
struct fetch_read {
    enum read_base base;
    unsigned dwarf_register; /* see registers.h; the program counter reads as the site */
    uint64_t address;
    const char *special; /* also, for BASE_IMAGE in the kernel, the symbol that `address` is from */
    unsigned depth;
    int64_t offsets[FETCH_MAX_DEPTH];
    uint8_t user_loads; /* in the kernel, bit N says that load N is from user memory */
    uint8_t size;       /* 1, 2, 4 or 8; a register is read whole */
    bool is_string;     /* then it is the fetch's only read, and its value */
};

struct fetch {
    /* NULL if the value can be had; else why not, briefly: "optimized out", "in a vector
     * register", "not in scope". Then only the type's name is set. */
    const char *missing;
    const char *advice; /* to follow that, such as "; available on line 34"; or NULL */
    struct value_type type;
    struct fetch_read reads[FETCH_MAX_READS];
    size_t read_count;
    bool is_plain;                /* one read or a constant, so tracefs needs no help with it */
    bool is_widened;              /* its :TYPE is wider than the variable */
    const struct term *value;     /* private: the arithmetic */
    uint8_t bit_offset, bit_size; /* of a bit field within that; 0 bits for other values */
};

struct code_place;

/* Fill in the reads and the arithmetic of a fetch whose type is set, or say why it is missing. */
void fetch_set_value(struct fetch *fetch, const struct code_place *place, const struct term *value);
void fetch_set_string(struct fetch *fetch, const struct term *address, bool is_user);

/* The value of a fetch that is neither missing nor a string, from the results of its reads. It is
 * cut to its size or bit field and extended to 64 bits by its sign. False if it divides by zero. */
bool fetch_evaluate(const struct fetch *fetch, const uint64_t *read_results, uint64_t *out);
