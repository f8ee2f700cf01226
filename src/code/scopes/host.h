/* The tree of scopes within one out-of-line function, and which of them a row of the line table
 * belongs to. Private to src/probe. */
#pragma once

#include "code/flow/graph.h"
#include "code/scopes/unit.h"

struct host *host_new(struct finder *finder, struct unit *unit, Dwarf_Die *die);
void host_free(struct host *host);
const struct flow_graph *host_graph(struct finder *finder, struct host *host);
/* Borrowed rows that include all of those with this line number, by address. */
row_vec host_rows_of_line(struct host *host, uint32_t line);
/* The last statement that begins at exactly this address, or NULL. */
const struct row *host_marker_at(const struct host *host, uint64_t address);

/* The innermost scope at an address; the root if no other has it. */
struct scope *host_scope_at(const struct host *host, uint64_t address);
/* The function that a scope is, or is a block of. */
struct scope *scope_instance(struct scope *scope);
/* NULL if it has no name. */
const struct function *scope_function(struct finder *finder, struct scope *instance);
/* Whether one of its ranges holds `address`, or ends there. */
bool scope_touches(const struct scope *scope, uint64_t address);
bool function_is_closure(const struct function *function);

/* The function whose source text has the row's line; NULL if not known. */
const struct function *row_function(struct finder *finder, struct host *host,
                                    const struct row *row);
/* The instance of that function which the row is in; failing that, the innermost one there. */
struct scope *row_instance(struct finder *finder, struct host *host, const struct row *row);

/* A spot where the statement of `row` begins. */
struct spot spot_at_row(struct finder *finder, struct host *host, struct scope *instance,
                        const struct row *row);
/* A spot on an instruction, with or without debug data. */
struct spot spot_at_address(struct finder *finder, uint64_t address);
/* A spot where an instance is entered. */
struct spot spot_at_entry(struct finder *finder, struct host *host, struct scope *instance);
