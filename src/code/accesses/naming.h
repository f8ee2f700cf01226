/* From an address, as a sum of unknowns, to the object that it is the address of. */
#pragma once

#include "code/accesses/globals.h"
#include "code/accesses/holdings.h"
#include "code/accesses/paths.h"

struct naming {
    struct symbolic_run *run;
    struct holdings *holdings;
    struct globals *globals;
    unsigned budget, depth; /* private */
};

/* What a node's memory operand is. Its expression, if it has one, holds just before the node. */
bool name_operand(struct naming *naming, uint32_t node, struct data_path *out);
/* Whether that operand is counted from the stack pointer, or from the frame. */
bool operand_is_on_stack(const struct symbolic_run *run, uint32_t node);
