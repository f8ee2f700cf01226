/* The kernel and its modules: which files and symbol lists belong to them, and where they lay.
 * Private to src/symbols. */
#pragma once

#include "symbols/object_private.h"

/* "[snd_hda]" for snd-hda.ko.xz, as the kernel spells it. Interned. */
const char *kernel_module_name(const char *path);
bool kernel_is_running(const struct object_key *key);
/* A live kernel's or module's own build id, where the key has none. */
struct build_id kernel_wanted_build_id(const struct object_private *object);
/* Appends the paths where a vmlinux or a module may be, for the caller to free. */
void kernel_file_candidates(const struct object_private *object, string_vec *out);
/* Sets kernel_shift for a vmlinux. False if the file does not say where it starts. */
bool kernel_relocate(struct object_private *object, const struct elf_file *file);
/* Returns where they came from, or NULL. */
const char *kernel_add_symbols(struct object_private *object, struct symbol_table *table);
struct bytes kernel_running_code(struct object_private *object, struct elf_range range);
