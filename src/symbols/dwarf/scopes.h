/* The copies of functions in a unit's code, inlined or not, indexed on first use. Any thread. */
#pragma once

#include "symbols/dwarf/reader.h"

struct dw_scope {
    uint64_t offset;      /* of its DIE */
    struct dw_ref origin; /* the DIE that all copies share; no unit if that cannot be read */
    uint64_t entry;
    uint32_t parent; /* the scope that it is inlined into, or DW_NO_PARENT */
    uint32_t call_file, call_line;
    uint32_t first_range, range_count;
    bool has_entry;
    const struct function *_Atomic function; /* for the caller to keep what it makes of `origin` */
};

struct dw_scopes {
    struct dw_unit *unit;
    VEC(struct dw_scope) list; /* parents first */
    elf_range_vec ranges;
    range_index by_address;
    struct index_map out_of_line; /* from the offset of an origin in this unit to its first copy */
};

/* `unit` is prepared. If it is a skeleton, the scopes are those of its split unit. */
struct dw_scopes *dw_scopes_of(struct dw_unit *unit);
/* The innermost scope at `address`, or NULL. */
struct dw_scope *dw_scope_at(const struct dw_scopes *scopes, uint64_t address);
/* The function that the call before `return_address` names; no unit if that is not known. */
struct dw_ref dw_callee_at(struct dw_unit *unit, uint64_t return_address);
/* A function's abstract DIE if it has one, else `die` itself. */
struct dw_ref dw_origin_of(const struct dw_die *die);

void dw_scopes_free(struct dw_unit *unit);
