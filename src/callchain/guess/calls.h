/* What the code before an address says about how a thread came there. Any thread. */
#pragma once

#include "symbols/cfi/cfi.h"

/* Whether a call ends at `address`. `callee` is then its target, or 0 if that is not in the code.
 */
bool call_ends_at(struct object *object, const struct cfi_arch *arch, elf_addr address,
                  elf_addr *callee);

/* Whether `address` is among the first instructions after a system call that starts a thread. */
bool clone_ends_near(struct object *object, const struct cfi_arch *arch, elf_addr address);
