/* The way in to an object's scopes, types and variables. A reader holds the object's libdw lock
 * from open to close, so it serves one thread, which must not open a second one on that object. All
 * that it hands out ends when it is closed. Everything blocks.
 *
 * To learn the variables at an address: place_at_address(), variables_local(), and then
 * lvalue_of_variable() for the type and the storage of each. */
#pragma once

#include <pthread.h>

#include "base/arena.h"
#include "base/map.h"
#include "code/die.h"
#include "code/registers.h"
#include "symbols/dwarf/debug_info.h"

MAP_DEFINE(pointer_map, const void *, void *);

/* It must not move while it is open. */
struct code_reader {
    struct object *object;
    enum arch arch;
    const struct register_set *registers; /* never NULL if there is `info` */
    struct debug_info *info;              /* NULL without debug data that can be used */
    struct error *no_info;                /* why not */
    struct arena arena; /* of terms, storage and names; to keep those, take it before closing */
    /* For a quick first answer, set this to read only so many copies of a function, the lowest. */
    size_t copies_max;
    bool has_left_out_copies;

    /* The rest is private to src/code. */
    struct code_tables *tables;
    struct pointer_map location_lists; /* by the address of their DIEs */
    struct pointer_map definitions;    /* of the records that a unit only declares; likewise */
    struct pointer_map layouts;        /* of library types; likewise */
    struct pointer_map declared;       /* the variables of scopes; likewise */
    struct callers *callers;           /* see entry_values.c */
    Elf *elf;
    Dwarf_CFI *eh_frame;
    pthread_t loader; /* of the symbols */
    bool has_loader;
};

void reader_open(struct code_reader *reader, struct object *object);
void reader_close(struct code_reader *reader);
/* NULL if there is debug data; else an error that says that `what` needs it. */
MUST_CHECK struct error *reader_need_info(const struct code_reader *reader, const char *what);

/* Steps through all units, from a NULL one on. `root` is the parent of its types and variables. */
bool reader_next_unit(struct code_reader *reader, Dwarf_CU **unit, Dwarf_Die *root);

/* The rule for the frame's address, valid until free(*frame). False if the CFI has none. */
bool reader_frame_rule(struct code_reader *reader, uint64_t address, Dwarf_Frame **frame,
                       Dwarf_Op **ops, size_t *count);
/* The frame's size, if the CFI counts it from the stack pointer; else FRAME_SIZE_VARIES. False if
 * it says nothing. */
#define FRAME_SIZE_VARIES UINT64_MAX
bool reader_frame_size(struct code_reader *reader, uint64_t address, uint64_t *out);
