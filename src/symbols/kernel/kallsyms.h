/* A kernel's symbol list, in the form of /proc/kallsyms. Any thread may read one. */
#pragma once

#include "base/error.h"
#include "symbols/names/symbol_table.h"

struct kallsyms;

/* NULL if it cannot be read, or shows no addresses. */
struct kallsyms *kallsyms_read(const char *path);
void kallsyms_free(struct kallsyms *list);

/* 0 if it is not there. */
uint64_t kallsyms_address(const struct kallsyms *list, const char *name);
/* The lowest address of a module's code, or 0. `module` is interned, and has its brackets. */
uint64_t kallsyms_module_start(const struct kallsyms *list, const char *module);
/* Adds the symbols of `module` (NULL: all), moved by `shift`. False if there are none. The
 * table borrows their names. */
bool kallsyms_add_symbols(const struct kallsyms *list, const char *module, uint64_t shift,
                          struct symbol_table *table);
