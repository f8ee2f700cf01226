/* The shell command that watches a probe outside the browser. */
#pragma once

#include "capture/target/target.h"
#include "symbols/object.h"

/* Without a `target`, the command runs the object itself, or watches all CPUs. */
void command_line_add(struct object *object, const char *definition, const struct target *target,
                      struct buf *out);
