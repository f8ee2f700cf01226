/* One search through an object's debug data, and the tables that it builds on the way. It holds the
 * object's libdw lock from open to close, and owns all that it hands out. Private to src/probe. */
#pragma once

#include <dwarf.h>
#include <pthread.h>

#include "base/map.h"
#include "code/flow/graph.h"
#include "code/registers.h"
#include "code/source/source_file.h"
#include "probe/probe.h"
#include "symbols/dwarf/debug_info.h"

enum { MAX_DIE_DEPTH = 200 };

/* A view tells apart the statements that begin at one address. This one comes after them all. */
#define LAST_VIEW UINT32_MAX

#define die_each_child(child, parent) /* NOLINTNEXTLINE(bugprone-macro-parentheses) */             \
    for (Dwarf_Die child, *more_##child = dwarf_child(parent, &(child)) ? NULL : &(child);         \
         more_##child; more_##child = dwarf_siblingof(&(child), &(child)) ? NULL : &(child))

struct row {
    uint64_t address;
    const char *file; /* interned */
    uint32_t line, column, view;
    bool is_statement, ends_prologue;
    bool has_code; /* it is the last row at its address, so the instructions there are its own */
    struct scope *instance; /* see row_instance() */
};

typedef VEC(const struct row *) row_vec;

/* An out-of-line function, an inlined instance or a block. */
struct scope {
    Dwarf_Die die;
    struct scope *parent;
    const struct unit *unit;
    bool is_function;
    elf_range_vec ranges; /* empty ones too */
    uint64_t entry;
    uint32_t entry_view;
    uint32_t number;                 /* among the scopes of its host */
    const struct function *function; /* see scope_function() */
    const char *file;                /* set with it: its file, as the unit's rows spell it */
};

/* An out-of-line function, with all that is inlined into it. */
struct host {
    struct unit *unit;
    struct scope *root;
    VEC(struct scope *) scopes;    /* parents before their children */
    row_vec rows;                  /* by address within each of its ranges */
    row_vec rows_by_line;          /* see host_rows_of_line() */
    VEC(struct scope *) instances; /* those with a function, by its file and line */
    struct flow_graph graph;       /* see host_graph() */
    uint64_t body;                 /* the first address after the prologue */
    bool has_graph, is_optimized, marks_statements;
    bool is_cut; /* it has scopes deeper than MAX_DIE_DEPTH, which are not read */
    bool is_recursion_known, has_looped_recursion; /* see recursion.h */
};

struct unit_function {
    Dwarf_Die die;
    uint32_t line;
    struct host *host; /* once it is needed */
};

struct unit_range {
    struct elf_range range;
    size_t function;
};

struct unit {
    struct debug_unit dies;
    VEC(struct row) rows; /* by address */
    /* Optimizing gcc gives each statement a row of its own, wherever its instructions went. */
    bool marks_statements;
    bool is_gcc;
    string_vec files; /* of the rows; NULL for one that the table lacks */
    VEC(struct unit_function) functions;
    VEC(struct unit_range) ranges;
    bool has_nested_functions; /* `functions` includes those within types and functions */
};

MAP_DEFINE(pointer_map, const void *, void *);

/* What searches of one object leave for the next, under its lock. */
struct tables {
    struct arena arena;
    struct pointer_map units; /* by the address of their DIEs */
    size_t weight;            /* rows and instructions, of some 50 bytes each */
};

struct finder {
    struct object *object;
    const struct register_set *arch;
    struct debug_info *info; /* NULL without debug data */
    struct error *no_info;   /* why not */
    struct arena arena;
    struct tables *tables;             /* NULL without debug data */
    struct pointer_map location_lists; /* by the address of their DIEs */
    struct pointer_map neighbours;     /* by the address of a spot; see availability.c */
    Elf *elf;                          /* of the object's image; may be NULL */
    Dwarf_CFI *eh_frame;
    struct source_file *source; /* see finder_source() */
    struct buf running_symbols; /* see kernel_name_is_ours() */
    string_vec warnings;        /* interned */
    pthread_t loader;           /* of the symbols */
    bool has_loader;
};

/* Where a probe goes, with what is needed to find its variables. */
struct spot {
    enum site_kind kind;
    uint64_t address;
    uint32_t view;
    struct host *host;               /* NULL without debug data, as are the scopes then */
    struct scope *instance, *block;  /* the function, and the innermost scope within it */
    const struct function *function; /* that the line belongs to; NULL if not known */
    Dwarf_Die *lost_instance;        /* its DIE, if the debug data has no instance of it here */
    const char *name;                /* of the function or symbol */
    const char *file;
    uint32_t line, column;
    bool is_entry, starts_line;
    bool is_loop_head;      /* a later instruction jumps back to it */
    bool is_join;           /* see flow_node_is_join() */
    bool is_unrolled;       /* without markers, and its instructions repeat within its instance */
    uint64_t previous_copy; /* if so, the address of the spot before it; else 0 */
};

typedef VEC(struct spot) spot_vec;

MUST_CHECK struct error *finder_open(struct finder *finder, struct object *object);
void finder_close(struct finder *finder);
void finder_warn(struct finder *finder, const char *format, ...) PRINTF_LIKE(2, 3);
/* NULL if there is debug data; else an error that says that `what` needs it. */
MUST_CHECK struct error *finder_need_info(const struct finder *finder, const char *what);

/* Borrowed until another file is asked for. `file` is interned, and `options` may be NULL. */
const struct source_file *finder_source(struct finder *finder, const char *file,
                                        const struct source_options *options);

/* Link-time optimization can leave a path relative in one unit and absolute in another. */
bool same_file(const char *a, const char *b);

/* Steps through all units, from a NULL one on. `root` is the parent of its types and variables. */
bool finder_next_unit(struct finder *finder, Dwarf_CU **unit, Dwarf_Die *root);
struct unit *finder_unit(struct finder *finder, const struct debug_unit *dies);
/* As debug_info_instances(), and loads their units on all CPUs. */
void finder_instances(struct finder *finder, const struct function *function,
                      function_instance_vec *out);
/* These are NULL where no function with debug data has the address. */
struct host *unit_host_at(struct finder *finder, struct unit *unit, uint64_t address);
struct host *finder_host_at(struct finder *finder, uint64_t address);
/* The index of the first row at or after `address`. */
size_t unit_first_row(const struct unit *unit, uint64_t address);
/* The row that the instruction at `address` belongs to, or NULL. */
const struct row *unit_row_at(const struct unit *unit, uint64_t address);

/* The rule for the frame's address, valid until free(*frame). False if the CFI has none. */
bool finder_frame_rule(struct finder *finder, uint64_t address, Dwarf_Frame **frame, Dwarf_Op **ops,
                       size_t *count);

/* Attributes, looked for in a DIE's abstract origin and specification too. */
bool die_flag(Dwarf_Die *die, unsigned name);
uint64_t die_number(Dwarf_Die *die, unsigned name, uint64_t otherwise);
bool die_reference(Dwarf_Die *die, unsigned name, Dwarf_Die *out);
void die_ranges(Dwarf_Die *die, elf_range_vec *out);
