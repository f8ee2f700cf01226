/* An object's DWARF through libdw, for those who need variables, types and whole line tables.
 *
 * libdw is not thread-safe, so its handle is lent to one thread at a time. That thread may call
 * anything else in src/symbols meanwhile, and symbolising goes on in other threads. Debug files,
 * compressed sections, dwz files, .dwo files and a module's relocations are already dealt with.
 * Everything here blocks. */
#pragma once

#include <elfutils/libdw.h>

#include "symbols/dwarf/debug_row.h"
#include "symbols/function.h"

struct debug_info;

/* The error says why there is no debug data, and how to get it. The lock is not recursive. DIEs
 * stay valid for the life of the store, but may be used only under the lock. */
MUST_CHECK struct error *debug_info_lock(struct object *object, struct debug_info **out);
void debug_info_unlock(struct debug_info *info);
/* It holds only the .debug_* sections; .eh_frame is in object_image(). */
Dwarf *debug_info_dwarf(struct debug_info *info);

struct debug_unit {
    Dwarf_Die root;  /* parent of the functions and variables; in the .dwo file if it is split */
    Dwarf_Die lines; /* the skeleton if it is split, else `root` */
    struct dw_unit *own;
};

typedef VEC(struct debug_unit) debug_unit_vec;

/* Works without .debug_aranges. */
bool debug_info_unit_at(struct debug_info *info, elf_addr address, struct debug_unit *out);
/* If the root of a unit from dwarf_get_units() is a skeleton, replaces it with that in its .dwo
 * file. Never ask libdw for that "sub DIE", since it opens whatever path the skeleton names. */
void debug_info_follow_split(struct debug_info *info, Dwarf_Die *root);
/* Appends the units whose line tables name a file that path_has_tail(file, `tail`). */
void debug_info_units_with_file(struct debug_info *info, const char *tail, debug_unit_vec *out);

/* Fills an empty vector with the unit's rows, by address and then as they were written, without
 * the ends of sequences and the code that the linker dropped. */
void debug_info_rows(const struct debug_unit *unit, debug_row_vec *out);
/* The interned path of a row's file, or NULL. */
const char *debug_info_row_file(struct debug_info *info, const struct debug_unit *unit,
                                uint32_t file);

/* A place for what the lock's holders keep between turns, NULL at first. It is passed to `release`
 * when the store is freed. */
void **debug_info_kept(struct debug_info *info, void (*release)(void *));

/* One copy of a function in the code. */
struct function_instance {
    struct debug_unit unit;
    Dwarf_Die die;  /* a DW_TAG_inlined_subroutine, or a DW_TAG_subprogram that has code */
    elf_addr entry; /* DW_AT_entry_pc, else the start of its first range as listed */
};

typedef VEC(struct function_instance) function_instance_vec;

/* Appends every copy that the linker kept, clones too, in the order of the debug data. Find the
 * function with object_find_functions() or object_match_functions(). */
void debug_info_instances(struct debug_info *info, const struct function *function,
                          function_instance_vec *out);

/* The function that a subprogram or an inlined subroutine stands for; NULL if it has no name. */
const struct function *debug_info_function(struct debug_info *info, Dwarf_Die *die);
/* The name of a type or variable with its enclosing scopes, interned; NULL if it has none. */
const char *debug_info_qualified_name(struct debug_info *info, Dwarf_Die *die);
