/* Named address ranges, from ELF symbol tables or kallsyms. One thread fills and finishes a table;
 * then any may read it. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "symbols/lazy.h"
#include "symbols/names/range_index.h"

/* Symbols may share their text, so a small file can spell far more than it holds. */
enum { SYMBOL_NAMES_SIZE_MAX = 256 << 20 };

struct symbol_entry {
    uint64_t start, end; /* equal while the size is not known */
    uint64_t limit;      /* how far a symbol without a size may reach */
    const char *name;
    uint32_t source; /* the same for the local symbols of one source file; else 0 */
    bool is_code : 1, is_ifunc : 1, is_global : 1, is_weak : 1, is_old_version : 1;
    bool is_sized : 1; /* its end was stated, not inferred */
};

struct symbol_table {
    VEC(struct symbol_entry) entries; /* by address; of aliases, the best known first */
    range_index unwound; /* the ranges of .eh_frame, which outline nameless functions */
    bool is_complete;    /* it has more than the exported names */
    bool keeps_suffixes; /* Go, where "main.cold" is a function of its own */

    range_index by_address;
    struct lazy naming;
    struct index_map first_by_name;
    uint32_t *next_by_name;
    struct arena names;
    uint64_t name_bytes; /* of all that were offered */
};

struct symbol_table *symbol_table_new(void);
/* Copies `length` bytes of the entry's name. Past the limit, the entry is left out. */
void symbol_table_add(struct symbol_table *table, struct symbol_entry entry, size_t length);
void symbol_table_finish(struct symbol_table *table);
void symbol_table_free(struct symbol_table *table);

/* The innermost symbol at `address`, or NULL. */
const struct symbol_entry *symbol_table_at(const struct symbol_table *table, uint64_t address);
/* The symbols called by `length` bytes of `name`, one by one: `previous` is NULL for the first. */
const struct symbol_entry *symbol_table_named(struct symbol_table *table, const char *name,
                                              size_t length, const struct symbol_entry *previous);

/* The length of the name of the function that the symbol is, or is a part or clone of. */
size_t symbol_base_length(const struct symbol_table *table, const struct symbol_entry *entry);
/* The one symbol that stands for that function. */
const struct symbol_entry *symbol_table_primary(struct symbol_table *table,
                                                const struct symbol_entry *entry);

/* Fewer leading underscores, or else shorter. */
bool symbol_name_is_plainer(const char *name, const char *other);
