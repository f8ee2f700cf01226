/* Which variables hold which values, and where: the location lists of one function, joined with
 * what its registers and slots hold. */
#pragma once

#include "code/accesses/shapes.h"
#include "code/accesses/symbolic.h"
#include "code/scopes/host.h"

/* A variable or a piece of one, either as a value or as an address in memory. */
struct holder {
    Dwarf_Die die;
    struct code_scope *scope;
    uint32_t piece_offset, piece_size; /* bytes; a size of 0 for the whole */
    bool is_address;
    uint32_t first, end; /* its holdings in `by_holder` */
    /* See holder_describe(). */
    const char *name;
    struct type_shape *shape;
    bool is_obscure; /* the compiler or a standard library named it */
};

/* Times count two for each node: what the debug data says just before it, and the node itself. */
struct holding {
    struct symbolic value; /* ATOM_OTHER if it is not followed */
    uint32_t start, end;   /* times */
    uint32_t holder;
    uint8_t cell;
};

typedef VEC(struct holding) holding_vec;

struct held_join {
    struct symbolic value;
    uint32_t holder;
};

MAP_DEFINE(join_verdicts, struct held_join, bool);

struct holdings {
    struct symbolic_run *run;
    struct shapes *shapes;
    VEC(struct holder) holders; /* by scope */
    holding_vec by_holder;      /* and then by time */
    holding_vec by_atom;
    VEC(u32_vec) addresses; /* see holdings_of_addresses() */
    struct join_verdicts verdicts;
    struct code_scope **scopes; /* by node: the innermost */
};

/* `host` may be NULL, and there are none then. */
struct holdings holdings_find(struct symbolic_run *run, struct shapes *shapes,
                              struct host_function *host);
void holdings_free(struct holdings *holdings);

/* Borrowed: those whose atoms are in [first, end). */
holding_vec holdings_of_atoms(const struct holdings *holdings, atom first, atom end);

/* Indexes in `by_holder`, among which are all the addresses that are held at or just after a node.
 */
const u32_vec *holdings_of_addresses(const struct holdings *holdings, uint32_t node);

static inline bool holding_covers(const struct holding *holding, uint32_t node)
{
    return holding->start <= 2 * node + 1 && 2 * node + 1 < holding->end;
}

/* Whether it comes about whenever the node runs: on each way to it, or in its block. */
bool holding_precedes(const struct holdings *holdings, const struct holding *holding,
                      uint32_t node);
/* Whether its value is the last that the variable had, on each way to the node. */
bool holding_lasts(struct holdings *holdings, const struct holding *holding, uint32_t node);

/* Whether the variable's name means it at the node. */
bool holding_is_visible(const struct holdings *holdings, const struct holding *holding,
                        uint32_t node);

/* Fills in its name, shape and obscurity. */
struct holder *holder_describe(const struct holdings *holdings, uint32_t index);
/* Whether it is a pointer that is moved by whole multiples of `size`. */
bool holder_is_stepped(const struct holdings *holdings, const struct holder *holder, int64_t size);
