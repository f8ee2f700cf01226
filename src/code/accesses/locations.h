/* The DWARF expressions that say where a variable is in terms of one register or one slot. */
#pragma once

#include "code/accesses/symbolic.h"
#include "code/scopes/host.h"

/* What a cell holds, plus `value.offset`; or without a cell, `value` itself. */
struct simple_location {
    uint32_t cell;
    struct symbolic value; /* ATOM_OTHER, without a cell, if the expression is not that simple */
    bool is_address;       /* of the variable; else its value */
};

struct location_reader {
    const struct symbolic_run *run;
    struct symbolic frame_base;
    uint32_t entry; /* a node, or NO_INDEX */
};

struct location_reader location_reader_of(const struct symbolic_run *run,
                                          struct host_function *host);
/* Of an expression without pieces, from `node` on. */
struct simple_location location_simplify(const struct location_reader *reader,
                                         Dwarf_Attribute *attribute, const Dwarf_Op *ops,
                                         size_t count, uint32_t node);
/* The address that DW_OP_addr or one of its kin gives; false for any other operation. */
bool location_static_address(Dwarf_Attribute *attribute, const Dwarf_Op *op, uint64_t *out);
