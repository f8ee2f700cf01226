/* Folded stacks: one line a stack, "comm;root;...;leaf PERIOD", in the order of their names. */
#pragma once

#include "export/output.h"
#include "profile/selection.h"

/* `selection` is split by KEY_COMM. */
void export_folded(struct output *output, const struct selection *selection);
