/* The inside of objects and their store, for the files of src/symbols only.
 *
 * Each thing that is slow to get has a lazy value of its own, so that a question never waits for
 * more than it needs. A download replaces those values, and the old ones live as long as the store.
 */
#pragma once

#include "base/intern.h"
#include "symbols/dwarf/scopes.h"
#include "symbols/dwarf/source_file.h"
#include "symbols/function.h"
#include "symbols/names/symbol_table.h"

/* What makes two mappings one object. */
struct object_identity {
    const char *path;
    uint64_t device, inode, start;
    uint32_t kind, pid;
    uint8_t build_id[24];
};

/* What makes two copies one function. Those without debug data have an address, not a line. */
struct function_identity {
    const char *name, *signature, *file;
    uint64_t place;
};

/* What makes two addresses have the same frames. */
struct frames_identity {
    const void *innermost;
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

struct root_identity {
    uint64_t device, inode, mounts;
};

MAP_DEFINE(object_map, struct object_identity, struct object_private *);
MAP_DEFINE(root_map, struct root_identity, int);
MAP_DEFINE(function_map, struct function_identity, struct function_record *);
MAP_DEFINE(function_memo, const void *, const struct function *);
MAP_DEFINE(frames_map, struct frames_identity, const struct frames *);
MAP_DEFINE(source_map, const char *, struct source_origin);
MAP_DEFINE(code_map, struct elf_range, struct bytes);

struct object_store {
    struct symbol_options options;
    atomic_bool is_cancelled;
    atomic_uint function_count;
    struct object_private *_Atomic kernel;      /* the one that modules belong to */
    struct lazy running_symbols, given_symbols; /* struct kallsyms */
    struct downloader *downloader;              /* NULL without DEBUGINFOD_URLS */

    pthread_mutex_t lock; /* guards what follows */
    VEC(struct object_private *) objects;
    struct object_map by_identity;
    size_t opened_early;   /* how many live files were opened as they were mapped */
    struct root_map roots; /* descriptors of the root folders of containers */
};

/* See object_own(). */
struct possession {
    void *thing;
    void (*release)(void *);
};

struct object_private {
    struct object public;
    struct object_store *store;
    struct object_key key; /* with interned strings */
    const char *root;      /* what to put before the paths that its process sees; maybe "" */
    struct jit_map *jit;
    atomic_uint generation;
    _Atomic uint64_t kernel_shift; /* from the addresses in its file to those at run time */
    struct lazy file, debug_file;  /* struct elf_file */
    struct lazy download;          /* has no value: it is started once */
    struct lazy symbols;           /* struct symbol_table */
    struct lazy dwarf;             /* struct dw_data */
    struct lazy debug_info;        /* struct debug_info */

    pthread_mutex_t lock; /* guards what follows, and is never held for long */
    struct arena arena;
    VEC(struct possession) possessions;
    struct function_map functions;
    struct function_memo functions_by_origin; /* by the address in memory of a DIE or symbol */
    struct frames_map frames;
    struct source_map sources;
    struct code_map running_code;
    struct object_origins origins;
    note_vec notes;
};

static inline struct object_private *object_inside(struct object *object)
{
    return (struct object_private *)object;
}

/* object_store.c */

/* Returns `thing`, which is released with the store unless it is NULL. */
void *object_own(struct object_private *object, void *thing, void (*release)(void *));
struct elf_file *object_own_file(struct object_private *object, struct elf_file *file);

/* find_file.c and find_debug_file.c: each file is NULL if it cannot be found. */

#define DEBUG_FOLDER "/usr/lib/debug"

struct elf_file *object_file(struct object_private *object);
/* With DWARF or else a full symbol table; object_file() itself if that has DWARF. */
struct elf_file *object_debug_file(struct object_private *object);
/* Whichever of the two there is, to learn where sections and segments lie. */
struct elf_file *object_layout(struct object_private *object);
/* The dwz file that `file` refers to. */
struct elf_file *object_alternate_file(struct object_private *object, const struct elf_file *file);

/* kernel.c */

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

/* object.c */

/* Never NULL. */
struct symbol_table *object_symbols(struct object_private *object);
/* NULL if there is none, or if its file has changed since it was opened. */
struct dw_data *object_dwarf(struct object_private *object);

/* function.c */

const struct function *function_of_symbol(struct object_private *object, struct symbol_table *table,
                                          const struct symbol_entry *entry);
const struct function *function_of_nameless_code(struct object_private *object, uint64_t start);
/* These two give NULL if the debug data has no name for it. */
const struct function *function_of_origin(struct object_private *object, struct dw_ref origin);
const struct function *function_of_scope(struct object_private *object, struct dw_scope *scope);
/* Interned; NULL if there is no such file. */
const char *source_path(struct object_private *object, struct dw_unit *unit, uint64_t number);

/* function_code.c */

typedef void scope_visitor(struct dw_unit *unit, const struct dw_scopes *scopes,
                           const struct dw_scope *scope, void *context);
/* Shows `visit` each copy of a function that the debug data describes. */
void function_each_scope(const struct function *function, scope_visitor *visit, void *context);

/* health.c */

#define object_note(object, problem, advice, ...)                                                  \
    do {                                                                                           \
        pthread_mutex_lock(&(object)->lock);                                                       \
        notes_add(&(object)->notes, problem, (object)->public.name, advice, __VA_ARGS__);          \
        pthread_mutex_unlock(&(object)->lock);                                                     \
    } while (0)

/* `field` is in object->origins. */
void object_set_origin(struct object_private *object, const char **field, const char *text);
/* How to get debug data for the object. Interned. */
const char *object_debug_advice(const struct object_private *object);
