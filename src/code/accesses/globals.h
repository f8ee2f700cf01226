/* The global and static variables of an object, by address. The functions need the reader of
 * `shapes` to be open. */
#pragma once

#include "code/accesses/shapes.h"
#include "code/scopes/host.h"

struct thread_variable {
    int64_t offset; /* in the block of its object */
    uint32_t die;
};

/* Zero, but for `shapes`, is the empty table. */
struct globals {
    struct shapes *shapes;
    VEC(Dwarf_Die) dies;
    struct index_map units;            /* and scopes, that have been read */
    struct index_map by_address;       /* to an index in `dies`, as are the next */
    struct index_map by_name, statics; /* by the hashes of their names */
    VEC(struct thread_variable) thread_locals;
};

struct global {
    const char *name;
    struct type_shape *shape; /* NULL without debug data */
    int64_t offset;           /* of the address that was asked for */
    uint64_t size;            /* of the symbol */
};

void globals_free(struct globals *globals);
/* Learns those that code in this scope can see. It may be NULL. */
void globals_read_around(struct globals *globals, struct code_scope *scope);

bool global_at(struct globals *globals, uint64_t address, struct global *out);
/* The one that lies so far from the thread pointer. */
bool global_of_thread(struct globals *globals, int64_t offset, struct global *out);
/* The variable or function whose address the dynamic linker leaves at `address`. */
bool global_of_slot(struct globals *globals, uint64_t address, struct global *out);
