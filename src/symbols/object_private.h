/* The inside of objects and their store, for those who make them and find their files.
 *
 * Each thing that is slow to get has a lazy value of its own, so that a question never waits for
 * more than it needs. A download replaces those values, and the old ones live as long as the store.
 */
#pragma once

#include "symbols/function_table.h"
#include "symbols/jit/runtime.h"

#define DEBUG_FOLDER "/usr/lib/debug"

/* What makes two mappings one object. */
struct object_identity {
    const char *path;
    uint64_t device, inode, start;
    uint32_t kind, pid;
    uint8_t build_id[24];
};

struct root_identity {
    uint64_t device, inode, mounts;
};

MAP_DEFINE(object_map, struct object_identity, struct object_private *);
MAP_DEFINE(root_map, struct root_identity, int);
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
struct owned_thing {
    void *thing;
    void (*release)(void *);
};

struct object_private {
    struct object public;
    struct object_store *store;
    struct object_key key; /* with interned strings */
    const char *root;      /* what to put before the paths that its process sees; maybe "" */
    struct jit_map *jit;
    struct jit_dump *_Atomic dump;
    _Atomic enum runtime runtime;     /* of generated code */
    struct object *_Atomic generated; /* of a runtime's file: the code of its latest process */
    atomic_bool is_interpreter;       /* it holds Python's loop; known once it has symbols */
    atomic_uint generation;
    _Atomic uint64_t kernel_shift; /* from the addresses in its file to those at run time */
    struct lazy file, debug_file;  /* struct elf_file */
    struct lazy download;          /* has no value: it is started once */
    struct lazy symbols;           /* struct symbol_table */
    struct lazy dwarf;             /* struct dw_data */
    struct function_table functions;

    pthread_mutex_t lock; /* guards what follows, and is never held for long */
    VEC(struct owned_thing) owned;
    struct code_map running_code;
    struct object_origins origins;
    note_vec notes;
};

static inline struct object_private *object_inside(struct object *object)
{
    return (struct object_private *)object;
}

struct elf_file *object_own_file(struct object_private *object, struct elf_file *file);
/* The dwz file that `file` refers to, or NULL. */
struct elf_file *object_alternate_file(struct object_private *object, const struct elf_file *file);
/* `field` is in object->origins. */
void object_set_origin(struct object_private *object, const char **field, const char *text);
