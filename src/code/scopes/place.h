/* A place in the code, with what is needed to find its variables. It is a plain value, which lasts
 * while its reader is open. */
#pragma once

#include "code/scopes/host.h"

enum place_kind {
    PLACE_PLAIN,
    PLACE_RETURNED,  /* just after the function that starts at `address` has returned */
    PLACE_RETURN,    /* on one of its return instructions */
    PLACE_TAIL_CALL, /* where it jumps away instead */
};

struct code_place {
    struct code_reader *reader;
    enum place_kind kind;
    uint64_t address;
    uint32_t view;
    struct host_function *host;          /* NULL without debug data, as are the scopes then */
    struct code_scope *instance, *block; /* the function, and the innermost scope within it */
    const struct function *function;     /* that the line belongs to; NULL if not known */
    Dwarf_Die *lost_instance;            /* its DIE, if the debug data has no instance of it here */
    const char *name;                    /* of the function or symbol */
    const char *file;
    uint32_t line, column;
    bool is_entry, starts_line;
    bool is_called;              /* its function's arguments are where the caller put them */
    const struct marker *marker; /* the USDT marker that was asked for here; or NULL */
    bool is_unrolled;       /* without markers, and its instructions repeat within its instance */
    uint64_t previous_copy; /* if so, the address of the place before it; else 0 */
};

typedef VEC(struct code_place) place_vec;

/* On an instruction, with or without debug data. */
struct code_place place_at_address(struct code_reader *reader, uint64_t address);
/* Where the statement of `row` begins. */
struct code_place place_at_row(struct host_function *host, struct code_scope *instance,
                               const struct line_row *row);
/* Where an instance is entered. */
struct code_place place_at_entry(struct host_function *host, struct code_scope *instance);

/* A marker has no instruction, so it may lie on one that other paths reach too. This gives that
 * instruction, or NULL if the place is no marker. */
const struct flow_node *place_marked_node(const struct code_place *place);
/* Whether it is a marker that later code jumps to, in a loop or not. */
bool place_is_jumped_back_to(const struct code_place *place);

/* Whether it is in a function whose last call of itself became a loop, so that its first marker
 * runs again without a call. gcc may then go on describing the parameters of the first call. A
 * `goto` to the very top looks the same. */
bool place_is_in_looped_recursion(const struct code_place *place);
