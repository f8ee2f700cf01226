/* What each register and stack slot holds at each instruction, as an unknown plus a constant. An
 * unknown is the result of one instruction, or what a cell holds where paths join that disagree, so
 * two places that hold the same unknown hold the same value. It needs no debug data. */
#pragma once

#include "code/accesses/blocks.h"

/* An unknown, or one of these. */
typedef uint32_t atom;

enum {
    ATOM_OTHER, /* nothing is known, not even that it equals itself */
    ATOM_ZERO,
    ATOM_IMAGE, /* where the function's first instruction is loaded */
    ATOM_FRAME, /* the canonical frame address */
    ATOM_THREAD,
};

/* A smaller constant is no address, even in an object that is loaded at its ELF addresses. */
enum { LOWEST_FIXED_ADDRESS = 0x10000 };

struct symbolic {
    atom atom;
    int32_t offset;
};

static inline bool symbolic_equal(struct symbolic a, struct symbolic b)
{
    return a.atom == b.atom && a.offset == b.offset;
}

struct symbolic symbolic_plus(struct symbolic value, int64_t offset);

/* An operand_sum with its values put in. The base has the whole of the constant. */
struct symbolic_sum {
    struct symbolic base;
    atom index; /* ATOM_ZERO if there is none */
    int32_t scale;
};

struct node_inputs {
    struct symbolic_sum address, sum;
    atom stack; /* of the stack pointer */
};

/* From this node on, by address, a cell has this value. */
struct cell_change {
    uint32_t node;
    struct symbolic value;
};

typedef VEC(struct cell_change) change_vec;

/* A cell is a register, or after those a slot: a word of the stack that no pointer leads to. */
struct symbolic_run {
    struct code_reader *reader;
    const struct flow_graph *graph;
    const struct effect *effects;
    bool is_fixed;      /* the object is loaded at its ELF addresses */
    bool follows_slots; /* else each load from the stack gives a new unknown */
    uint32_t preserved; /* a bit for each register that a call leaves as it was */

    /* The rest is filled in. */
    struct blocks blocks;
    unsigned register_count, cell_count;
    VEC(struct symbolic) slots; /* their addresses, in order */
    struct symbolic *exits;     /* by block, then by cell */
    struct node_inputs *inputs; /* by node */
    change_vec *changes;        /* by cell */
};

void symbolic_run(struct symbolic_run *run);
void symbolic_run_free(struct symbolic_run *run);

/* Between ELF addresses and values. */
struct symbolic symbolic_of_address(const struct symbolic_run *run, uint64_t address);
bool symbolic_address(const struct symbolic_run *run, atom base, int64_t offset, uint64_t *out);
/* The slot at this address, or NO_INDEX. */
uint32_t symbolic_slot(const struct symbolic_run *run, struct symbolic address);
/* The change that is in force just before a node runs. */
const struct cell_change *symbolic_change_at(const struct symbolic_run *run, unsigned cell,
                                             uint32_t node);

/* Where an unknown comes from. */
struct atom_source {
    enum { FROM_NOWHERE, FROM_JOIN, FROM_LOAD, FROM_SUM, FROM_OTHER } kind;
    const struct basic_block *block; /* NULL for those that come from nowhere */
    uint32_t node;
    unsigned cell;
};

struct atom_source atom_source(const struct symbolic_run *run, atom unknown);
atom atom_of_join(uint32_t block, unsigned cell);
/* What a cell holds at the end of a block. */
static inline struct symbolic symbolic_exit(const struct symbolic_run *run, uint32_t block,
                                            unsigned cell)
{
    return run->exits[(size_t)block * run->cell_count + cell];
}
