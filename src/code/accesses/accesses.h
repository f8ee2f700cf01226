/* What instructions touch in memory, in the source's terms. It comes from the code and its debug
 * data alone, and what is not certain is left out. */
#pragma once

#include "symbols/function.h"

enum access_kind {
    ACCESS_UNREAD, /* the instruction cannot be read */
    ACCESS_NONE,   /* it touches no memory */
    ACCESS_DATA,
    ACCESS_STACK,    /* a local variable if it has a type; else a push, a spill or the like */
    ACCESS_CANARY,   /* the word that guards the stack */
    ACCESS_CONSTANT, /* one that the compiler or the linker made: a literal, a jump table, the GOT
                      */
};

/* The strings are interned, and NULL where they are not known. */
struct memory_access {
    enum access_kind kind;
    uint32_t offset;        /* in `type`, with each index that varies taken as 0 */
    uint32_t member_offset; /* with every index taken as 0 */
    const char *expression; /* as it holds before the instruction runs; `?` is an unknown index */
    const char *type;       /* the outermost structure, or else the type of the value */
    const char *field;      /* "size", "corner.x", "slots[].key" */
};

struct access_lookup {
    elf_addr address; /* within an instruction */
    bool is_optional; /* it may go without a name, once much code has been read for the others */
    struct memory_access own; /* these two are filled in */
    /* That of the instruction that has just run, where a sample that an interrupt took belongs. */
    struct memory_access previous;
};

/* It keeps what it has learnt of an object's functions and types. One thread at a time. */
struct access_finder;

struct access_finder *access_finder_new(struct object *object);
void access_finder_free(struct access_finder *finder);

/* Blocks. The calling thread must have no code_reader open on the object. */
void access_finder_look_up(struct access_finder *finder, struct access_lookup *lookups,
                           size_t count);
