/* The tree of scopes within one out-of-line function, and which of them a row of the line table
 * belongs to.
 *
 * Optimizing gcc gives each statement a row of its own where it begins, wherever its instructions
 * went: a marker. */
#pragma once

#include "code/flow/graph.h"
#include "code/scopes/unit.h"

/* An out-of-line function, an inlined instance or a block. */
struct code_scope {
    Dwarf_Die die;
    struct code_scope *parent;
    const struct code_unit *unit;
    bool is_function;
    elf_range_vec ranges; /* empty ones too */
    uint64_t entry;
    uint32_t entry_view;
    uint32_t number;                 /* among the scopes of its host */
    const struct function *function; /* see scope_function() */
    const char *file;                /* set with it: its file, as the unit's rows spell it */
};

/* An out-of-line function, with all that is inlined into it. */
struct host_function {
    struct code_unit *unit;
    struct code_scope *root;
    VEC(struct code_scope *) scopes;    /* parents before their children */
    row_vec rows;                       /* by address within each of its ranges */
    row_vec rows_by_line;               /* see host_rows_of_line() */
    VEC(struct code_scope *) instances; /* those with a function, by its file and line */
    struct flow_graph graph;            /* see host_graph() */
    uint64_t body;                      /* the first address after the prologue */
    bool has_graph, is_optimized, marks_statements;
    bool is_cut; /* it has scopes deeper than MAX_DIE_DEPTH, which are not read */
    bool is_recursion_known, has_looped_recursion; /* see place.h */
};

struct host_function *host_new(struct code_unit *unit, Dwarf_Die *die);
void host_free(struct host_function *host);
const struct flow_graph *host_graph(struct host_function *host);
/* Borrowed rows that include all of those with this line number, by address. */
row_vec host_rows_of_line(struct host_function *host, uint32_t line);
/* The last statement that begins at exactly this address, or NULL. */
const struct line_row *host_marker_at(const struct host_function *host, uint64_t address);

/* Walks back from a row through all the rows that can come before it, last first, and tells whether
 * `judge` found anything. `at_entry` is the verdict on a path that gets to the function's entry. */
bool host_search_rows_back(struct host_function *host, const struct line_row *row,
                           enum verdict (*judge)(const struct line_row *row, void *context),
                           void *context, enum verdict at_entry);

/* The innermost scope at an address; the root if no other has it. */
struct code_scope *host_scope_at(const struct host_function *host, uint64_t address);
/* The function that a scope is, or is a block of. */
struct code_scope *scope_instance(struct code_scope *scope);
/* NULL if it has no name. */
const struct function *scope_function(struct code_scope *instance);
/* Whether it is `outer`, or lies inside that. */
bool scope_is_within(const struct code_scope *scope, const struct code_scope *outer);
bool scope_holds(const struct code_scope *scope, uint64_t address);
/* Whether one of its ranges holds `address`, or ends there. */
bool scope_touches(const struct code_scope *scope, uint64_t address);
bool function_is_closure(const struct function *function);

static inline bool row_is_marker(const struct host_function *host, const struct line_row *row)
{
    return host->marks_statements && row->is_statement;
}

/* The function whose source text has the row's line; NULL if not known. */
const struct function *row_function(struct host_function *host, const struct line_row *row);
/* The instance of that function which the row is in; failing that, the innermost one there. */
struct code_scope *row_instance(struct host_function *host, const struct line_row *row);
/* For a marker: the DIE of that function, if the host has no instance of it; else NULL. */
Dwarf_Die *row_lost_instance(struct host_function *host, const struct line_row *row);
