/* Follows code from one address along each way that it may take, and keeps every register as an
 * offset from a value that was there at the start. Each instruction is visited once, by the path
 * with the fewest calls, since a callee may never return or may pop its arguments. One thread. */
#pragma once

#include "base/map.h"
#include "code/disassembly/moves.h"
#include "symbols/cfi/cfi.h"

enum { PATH_INSTRUCTIONS_MAX = 20000, PATH_STORES_MAX = 32 };

/* The first bases are the registers as they were. Later ones are words that were loaded, or values
 * of which nothing is known. */
struct path_value {
    uint64_t base, offset;
};

#define NOT_LOADED UINT64_MAX

struct path {
    elf_addr address;
    struct path_value registers[CFI_REGISTERS];
    size_t store_count;
    struct {
        struct path_value address, value;
    } stores[PATH_STORES_MAX];
    /* Of the call that was made with the least on the stack. */
    bool has_called, was_call_last;
    struct path_value call_sp;
    elf_addr callee; /* 0 if not known */
};

enum path_end {
    PATH_NONE_LEFT,
    PATH_TOO_LONG,
    PATH_RETURNS,
    PATH_LEAVES, /* by a jump to another object's function */
    PATH_JUMPS,  /* to an address that it has worked out */
    PATH_ARRIVES,
};

struct paths {
    struct object *object;
    const struct cfi_arch *arch;
    elf_addr goal; /* may be set, to end a path there */
    struct path current;
    VEC(struct path) waiting, after_calls;
    VEC(struct path_value) loaded_from; /* by base; its own base is NOT_LOADED for the others */
    struct index_map visited;
    elf_addr window_start;
    struct bytes window;
};

void paths_start(struct paths *paths, struct object *object, const struct cfi_arch *arch,
                 elf_addr address);
void paths_free(struct paths *paths);

/* Before the first path: it starts where a call of `callee`, or of 0, has returned. */
void paths_start_after_call(struct paths *paths, elf_addr callee);
/* Follows the next path to its end, which `current` then describes. */
enum path_end paths_next(struct paths *paths);
/* The word at `address`, as the current path has left it. */
struct path_value paths_load(struct paths *paths, struct path_value address);

static inline bool path_values_equal(struct path_value a, struct path_value b)
{
    return a.base == b.base && a.offset == b.offset;
}
