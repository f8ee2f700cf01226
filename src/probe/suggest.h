/* From a place in a profile to the point that a user would type for it. */
#pragma once

#include "probe/probe.h"

struct weighted_address {
    elf_addr address;
    double weight;
};

struct code_position {
    struct object *object;
    const struct function *function; /* may be NULL if there is a file */
    const char *file;                /* with `line`; NULL for the function's entry */
    uint32_t line;
    bool has_address; /* exactly this instruction, rather than its line */
    elf_addr address;
    /* The samples of the function's instructions, by which the hottest statement is chosen. */
    const struct weighted_address *weights;
    size_t weight_count;
    size_t copies_max; /* see struct code_reader */
};

struct suggestion {
    const char *point; /* interned */
    uint32_t column;   /* where its statement is on the line; 0 if not known */
    double weight;     /* of that statement's instructions */
};

struct suggestions {
    VEC(struct suggestion) statements; /* from left to right; at least one */
    size_t hottest;
    uint32_t line;   /* the nearest line with a statement, if the one asked for has none */
    bool is_partial; /* because of `copies_max` */
};

/* Free out->statements, even after a failure. Blocks. */
MUST_CHECK struct error *probe_suggest(const struct code_position *position,
                                       struct suggestions *out);
/* The interned point that names this function and no namesake. `out` is left alone on an error. */
MUST_CHECK struct error *probe_spell_function(struct object *object,
                                              const struct function *function, const char **out);
