/* The functions, frames and source paths that an object has handed out, so that equal ones are made
 * once. Private to src/symbols. */
#pragma once

#include "symbols/dwarf/scopes.h"
#include "symbols/dwarf/source_file.h"
#include "symbols/object_data.h"

/* What makes two copies one function. Those without debug data have an address, not a line. */
struct function_identity {
    const char *name, *signature, *file;
    uint64_t place;
    uint64_t stem; /* by which its copies are found, so they must all have the same */
};

/* What makes two addresses have the same frames. */
struct frames_identity {
    const void *innermost;
    const struct function *twin; /* that stands in for the host, or NULL */
    const char *file;
    uint32_t line, out_of_range;
};

struct function_record {
    struct function public;
    const char *signature; /* what tells overloads on one line apart, or NULL */
    bool is_described;     /* by debug data */
    uint32_t stem;         /* if so, dw_stem_hash() of its own name */
    bool has_address;
    uint64_t address; /* otherwise, of its primary symbol or its nameless code */
};

MAP_DEFINE(function_map, struct function_identity, struct function_record *);
MAP_DEFINE(function_memo, const void *, const struct function *);
MAP_DEFINE(frames_map, struct frames_identity, const struct frames *);
MAP_DEFINE(source_map, const char *, struct source_origin);

struct function_table {
    atomic_uint *next_id; /* the store's */
    bool no_demangle;
    pthread_mutex_t lock; /* guards what follows, and is never held for long */
    struct arena arena;
    struct function_map functions;
    struct function_memo by_origin; /* by the address in memory of a DIE, a symbol or a name */
    struct frames_map frames;
    struct source_map sources;
};

struct function_table *object_functions(struct object *object);

const struct function *function_of_symbol(struct object *object, struct symbol_table *table,
                                          const struct symbol_entry *entry);
const struct function *function_of_nameless_code(struct object *object, uint64_t start);
/* All code with one name is one function, which is declared where that was first said. */
const struct function *function_of_generated_code(struct object *object, const char *name,
                                                  const char *file, uint32_t line);
/* These two give NULL if the debug data has no name for it. */
const struct function *function_of_origin(struct object *object, struct dw_ref origin);
const struct function *function_of_scope(struct object *object, struct dw_scope *scope);
/* The frames with another host. Unless `keeps_lines`, that is all there is to them. */
const struct frames *frames_with_host(const struct frames *frames, const struct function *host,
                                      bool keeps_lines);
/* Interned; NULL if there is no such file. */
const char *source_path(struct object *object, struct dw_unit *unit, uint64_t number);

struct function_copy {
    struct dw_unit *unit; /* as the main file lists it */
    const struct dw_scope *scope;
};

typedef VEC(struct function_copy) function_copy_vec;

/* Each copy that the debug data describes, for the caller to free. */
function_copy_vec function_copies(const struct function *function);
