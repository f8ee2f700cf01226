/* The files and tables behind an object, each found or read on first use. Private to src/symbols;
 * ownership and threads are as in object.h. */
#pragma once

#include "base/intern.h"
#include "symbols/dwarf/reader.h"
#include "symbols/function.h"
#include "symbols/names/symbol_table.h"

/* The files are NULL if they cannot be found. */
struct elf_file *object_file(struct object *object);
/* With DWARF or else a full symbol table; object_file() itself if that has DWARF. */
struct elf_file *object_debug_file(struct object *object);
/* Never NULL. */
struct symbol_table *object_symbols(struct object *object);
/* NULL if there is none, or if its file has changed since it was opened. */
struct dw_data *object_dwarf(struct object *object);
/* The same, but NULL too until that has been loaded. */
struct dw_data *object_dwarf_at_hand(struct object *object);
/* NULL unless it is OBJECT_JIT. */
struct jit_map *object_jit_map(struct object *object);

/* Returns `thing`, which is released with the store unless it is NULL. */
void *object_own(struct object *object, void *thing, void (*release)(void *));
/* Keeps a note for object_health(). */
void object_note(struct object *object, const char *problem, const char *advice, const char *format,
                 ...) PRINTF_LIKE(4, 5);
/* How to get debug data for the object. Interned. */
const char *object_debug_advice(const struct object *object);
