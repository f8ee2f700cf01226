/* Which units have code of which functions. It takes a walk over all the DIEs, so it is made only
 * when a function is looked for by name, and by all CPUs together. Any thread. */
#pragma once

#include "symbols/dwarf/reader.h"

struct dw_indexed_function {
    const char *name;     /* without scopes; points into the sections */
    struct dw_ref origin; /* as in its scopes */
    uint32_t unit; /* the number of a unit of the main file, with a copy that may have code */
    uint32_t stem; /* dw_stem_hash(name) */
};

typedef VEC(struct dw_indexed_function) dw_function_index;

/* In the order of the units. */
const dw_function_index *dw_index_of(struct dw_data *data);

/* The length of a name without its template arguments, and a hash of that much. Rust's
 * "{closure#0}" and its kin all have one hash, since their linkage names do not tell them apart. */
size_t dw_stem_length(const char *name);
uint32_t dw_stem_hash(const char *name);

/* Calls `run` for each readable unit of the main file that may have code, on several threads. */
void dw_each_unit(struct dw_data *data, void (*run)(struct dw_unit *, size_t number, void *),
                  void *context);

void dw_index_free(struct dw_data *data);
