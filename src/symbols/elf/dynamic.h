/* What the dynamic linker's tables say that a probe must know. Private to src/probe. */
#pragma once

#include <libelf.h>
#include <stdbool.h>
#include <stdint.h>

/* The address of the function NAME@VERSION. `elf` may be NULL. */
bool dynamic_find_version(Elf *elf, const char *name, const char *version, uint64_t *address);

/* The GOT slot through which the object reaches the variable `name`. The variable itself may then
 * be in another object, which leaves this one's copy stale. */
bool dynamic_find_slot(Elf *elf, const char *name, uint64_t *address);
