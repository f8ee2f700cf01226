/* Makes sure that the code that a probe was resolved in is the code that will be patched. A probe
 * in the middle of some other build's instruction would crash the target, or the machine. */
#pragma once

#include "capture/target/scope.h"
#include "probe/probe.h"

/* Opens the very file that the scope's processes have mapped, even if it has been deleted or is in
 * another mount namespace; failing that, the object's own. `scope` may be NULL. Blocks. */
MUST_CHECK struct error *probed_file_open(const struct probe *probe, const struct scope *scope,
                                          int *fd);

/* Fails if the probe's vmlinux or module is not the one that is running. Blocks. */
MUST_CHECK struct error *probed_kernel_check(const struct probe *probe);

/* Whether two objects have the same code, whichever way each was opened. */
bool probed_object_is(struct object *a, struct object *b);
