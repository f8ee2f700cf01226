/* The records of a jitdump file, which a runtime may still be writing. One thread at a time. */
#pragma once

#include "base/address.h"
#include "base/arena.h"
#include "base/cursor.h"
#include "base/map.h"
#include "symbols/jit/unflushed.h"

enum { DUMP_RECORD_MAX = 256 << 20 }; /* bytes; a longer one counts as damage */

/* Code that was put at an address, or moved there. */
struct dump_load {
    uint64_t time, start, size;
    const char *name;
    uint64_t code_at, lines_at; /* in the file; the second is 0 without lines */
    uint64_t first_start;       /* where it was when its lines were listed */
};

struct dump_line {
    uint64_t offset;  /* into the code */
    const char *file; /* interned */
    uint32_t line;
};

typedef VEC(struct dump_line) dump_line_vec;

MAP_DEFINE(dump_offsets, uint64_t, uint64_t);
MAP_DEFINE(dump_loads, uint64_t, struct dump_load);

/* Zero with a descriptor is ready. The fields down to `is_damaged` are for reading. */
struct dump_file {
    int fd;
    struct unflushed *_Atomic unflushed; /* what follows the file's end; owned, or NULL */
    uint64_t read_until;                 /* the end of the last whole record */
    uint16_t machine;
    bool counts_cycles; /* its times are of the CPU's own counter */
    bool is_damaged;

    bool swap, is_from_v8, is_lost;
    struct dump_offsets coming_lines; /* by address */
    struct dump_loads by_index;
    struct arena storage;
};

/* The next load among the file's first `size` bytes. Its name lasts as long as the file. */
bool dump_file_next(struct dump_file *file, uint64_t size, struct dump_load *out);
/* Appends its lines, by offset. `named_file` is the one in its name, or NULL. */
void dump_file_read_lines(struct dump_file *file, const struct dump_load *load,
                          const char *named_file, dump_line_vec *out);
/* They last as long as the file; size 0 if they cannot be read. */
struct bytes dump_file_read_code(struct dump_file *file, const struct dump_load *load);
void dump_file_close(struct dump_file *file);
