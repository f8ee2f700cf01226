/* From addresses to functions, source lines and inline chains, and back. Ownership and threads
 * are as in object.h. What is handed out never changes, and every string is interned. */
#pragma once

#include "symbols/object.h"

/* One pointer stands for a function's inlined copies, clones and cold parts together. A function
 * found from symbols alone may be another pointer than the one that debug data gives later. */
struct function {
    uint32_t id; /* dense in the store, from 0 */
    struct object *object;
    const char *name;         /* demangled and qualified, without parameters or a Rust hash */
    const char *full_name;    /* with parameters where they are known, else `name` */
    const char *linkage_name; /* mangled; else `name` */
    const char *file;         /* where it is declared; NULL if not known */
    uint32_t line;
};

struct frame {
    const struct function *function; /* never NULL */
    const char *file;                /* NULL if not known */
    uint32_t line;                   /* 0 if not known; in an outer frame, that of the call */
    bool inlined;
};

/* What one address is part of: innermost first, at least one, and only the last is not inlined. */
struct frames {
    uint32_t count;
    /* A range error: the address is credited to a function yet lies outside all of its ranges. */
    bool out_of_range;
    struct frame items[];
};

/* The function that the others are inlined into. */
static inline const struct function *frames_host(const struct frames *frames)
{
    return frames->items[frames->count - 1].function;
}

static inline bool frames_include(const struct frames *frames, const struct function *function)
{
    for (uint32_t i = 0; i < frames->count; i++)
        if (frames->items[i].function == function)
            return true;
    return false;
}

enum symbol_depth {
    DEPTH_SYMBOLS, /* symbol tables alone: quick, with one frame and no line */
    DEPTH_DEBUG,   /* lines and inlined frames too */
};

/* Never NULL: code without a name is "OBJECT+0xSTART" or "[unknown]". For a return address, pass
 * the byte before it. Equal answers need not be equal pointers. Blocks. */
const struct frames *object_frames_at(struct object *object, file_off offset,
                                      enum symbol_depth depth);
const struct frames *object_frames_at_elf(struct object *object, elf_addr address,
                                          enum symbol_depth depth);
const struct function *object_host_at(struct object *object, elf_addr address,
                                      enum symbol_depth depth);

/* The symbol around `address`, or else the nameless code that the unwind tables outline. Blocks. */
bool object_extent_at(struct object *object, elf_addr address, struct elf_range *out);

/* A function that is only a name, such as "[truncated]". Does not block. */
const struct function *object_named_function(struct object *object, const char *name);

typedef VEC(const struct function *) function_vec;

/* Appends `ranges` to `out`, which is then sorted, with those that touch made one. */
void ranges_merge(const elf_range_vec *ranges, elf_range_vec *out);

/* Appends all of the function's code, merged so: every out-of-line copy, cold part and
 * inlined instance, with whatever is inlined into those. Blocks. */
void function_ranges(const struct function *function, elf_range_vec *out);

/* Appends the functions, inlined-only ones too, that have `name` as their name, full name,
 * linkage name, an alias, or failing those the last parts of their qualified name. If there is
 * none, the error offers the nearest names. Blocks. */
MUST_CHECK struct error *object_find_functions(struct object *object, const char *name,
                                               function_vec *out);

/* Appends each function of the debug data that has code, inlined or not, and whose own name passes
 * `wanted` (NULL: all). That name has no scopes but may have template arguments: "add" for
 * shop::Cart::add(int). Other threads may be made to wait meanwhile, so `wanted` must not call into
 * src/symbols. Blocks. */
void object_match_functions(struct object *object, bool (*wanted)(const char *name, void *context),
                            void *context, function_vec *out);

/* An entry of the symbol tables, for code or data. PLT stubs count, as "name@plt". */
struct symbol {
    const char *name; /* demangled as a function's name is, but with a suffix such as ".cold" */
    const char *linkage_name; /* without a version */
    struct elf_range range;
    bool is_code, is_ifunc;
    bool is_global;      /* or weak */
    bool is_old_version; /* NAME@VERSION, which new programs do not link to */
};

typedef VEC(struct symbol) symbol_vec;

/* The innermost symbol that contains `address`; of aliases, the best known. Blocks. */
bool object_symbol_at(struct object *object, elf_addr address, struct symbol *out);
/* Appends the symbols, aliases too, whose linkage name passes `wanted` (NULL: all), in order of
 * address. Only those are demangled. Blocks. */
void object_match_symbols(struct object *object, bool (*wanted)(const char *name, void *context),
                          void *context, symbol_vec *out);
/* Appends the symbols with exactly this linkage name. Blocks. */
void object_find_symbols(struct object *object, const char *linkage_name, symbol_vec *out);
/* The same; false unless there is exactly one. */
bool object_only_symbol(struct object *object, const char *linkage_name, struct symbol *out);
