/* Working out terms over a source. Private to src/probe/values. */
#pragma once

#include "probe/values/source.h"

enum { KEPT_BLOCKS = 16, BLOCK_BYTES = 512 };

/* Start one with reading_start(). */
struct reading {
    const struct value_source *source;
    uint64_t program_counter;
    size_t steps_left;
    size_t block_count; /* ever read from a remote source */
    struct kept_block {
        uint64_t address;
        const char *missing;
        size_t size;
        uint8_t bytes[BLOCK_BYTES];
    } blocks[KEPT_BLOCKS];
};

void reading_start(struct reading *reading, const struct value_source *source, elf_addr address);

/* These return NULL, or why there is no answer. */
const char *reading_number(struct reading *reading, const struct term *term, uint64_t *out);
/* The same for a term that is to be read from, which must not rest on a null pointer. */
const char *reading_address(struct reading *reading, const struct term *term, uint64_t *out);
/* Reads `*size` bytes, or `to_nul` only as far as a NUL, and sets `*size` to how many it did. */
const char *reading_bytes(struct reading *reading, uint64_t address, void *out, size_t *size,
                          bool to_nul);
