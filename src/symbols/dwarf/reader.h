/* The part of DWARF that says where functions and lines are, read straight from the sections.
 *
 * libdw would do, but for three things: it cannot be used from several threads, it wants every
 * section inflated before it starts, and it cannot read .dwp files. Types and variables are left to
 * it (debug_info.h). Any thread may call what is declared here. */
#pragma once

#include <dwarf.h>

#include "base/map.h"
#include "symbols/dwarf/encoding.h"
#include "symbols/elf/file.h"

enum dw_section {
    SECTION_INFO,
    SECTION_ABBREV,
    SECTION_STR,
    SECTION_STR_OFFSETS,
    SECTION_LINE,
    SECTION_LINE_STR,
    SECTION_ADDR,
    SECTION_RANGES,
    SECTION_RNGLISTS,
    SECTION_ARANGES,
    SECTION_COUNT,
};

/* The attributes that are kept of a DIE. */
enum dw_slot {
    SLOT_SIBLING,
    SLOT_NAME,
    SLOT_LINKAGE_NAME,
    SLOT_LOW_PC,
    SLOT_HIGH_PC,
    SLOT_ENTRY_PC,
    SLOT_RANGES,
    SLOT_ORIGIN,
    SLOT_SPECIFICATION,
    SLOT_DECL_FILE,
    SLOT_DECL_LINE,
    SLOT_CALL_FILE,
    SLOT_CALL_LINE,
    SLOT_EXTERNAL,
    SLOT_LANGUAGE,
    SLOT_STMT_LIST,
    SLOT_COMP_DIR,
    SLOT_DWO_NAME,
    SLOT_DWO_ID,
    SLOT_ADDR_BASE,
    SLOT_STR_OFFSETS_BASE,
    SLOT_RNGLISTS_BASE,
    SLOT_GNU_RANGES_BASE,
    SLOT_IGNORED,
    SLOT_COUNT,
};

/* What a walk makes of a DIE. */
enum dw_role {
    ROLE_NONE = 0,
    ROLE_CODE = 1,         /* a subprogram or an inlined subroutine */
    ROLE_NAMESPACE = 2,    /* or a class */
    ROLE_NAMED = 4,        /* another type, or a variable */
    ROLE_BLOCK = 8,        /* only a wrapper of what may be code */
    ROLE_DECLARATION = 16, /* of a subprogram */
    ROLE_CALL =
        32, /* a call site, with its return address and callee in SLOT_LOW_PC and SLOT_ORIGIN */
};

struct dw_format {
    uint8_t version, address_size, offset_size;
};

struct dw_attribute {
    uint32_t constant; /* of DW_FORM_implicit_const; no attribute that we keep needs more */
    uint16_t form;
    uint8_t slot;
    int8_t size; /* negative if it varies */
};

struct dw_abbreviation {
    uint64_t code;
    uint32_t first, count; /* of its attributes */
    int32_t size;          /* of all its values; negative if that varies */
    int16_t sibling_at;    /* of a DW_FORM_ref4 sibling within its values; negative if not known */
    uint16_t tag;
    uint8_t role;
    bool has_children, has_sibling;
};

struct dw_abbreviations {
    VEC(struct dw_abbreviation) list; /* by code */
    VEC(struct dw_attribute) attributes;
};

struct dw_abbreviations_key {
    uint64_t offset, format;
};

MAP_DEFINE(dw_abbreviations_map, struct dw_abbreviations_key, struct dw_abbreviations *);

/* One file's sections: the main one, its dwz companion, a .dwo or a .dwp. */
struct dw_file {
    struct dw_data *data;
    struct elf_file *elf;
    struct bytes sections[SECTION_COUNT];
    VEC(struct dw_unit) units; /* by offset */
    _Atomic uint64_t range_bytes_read;
    pthread_mutex_t lock; /* guards what follows */
    struct dw_abbreviations_map abbreviations;
    uint64_t abbreviation_bytes_read;
};

struct dw_unit {
    struct dw_file *file;
    uint64_t offset, root, end; /* in the file's SECTION_INFO */
    uint64_t abbreviations_offset, id;
    struct dw_format format;
    uint8_t type;
    bool is_in_aranges;

    /* These are set by dw_unit_prepare(). */
    struct lazy preparing;
    const struct dw_abbreviations *abbreviations;
    const char *compile_dir, *split_name;
    uint16_t language;
    bool has_lines, is_partial;
    uint64_t lines_offset, base_address;
    uint64_t addr_base, str_offsets_base, rnglists_base, ranges_base;
    struct dw_unit *skeleton; /* of a split unit */

    struct lazy split, files, lines, scopes, parents;
};

/* All the DWARF of one object. */
struct dw_data {
    struct dw_file main, alternate;
    struct dw_places {
        const char *root;   /* to put before absolute paths, or "" */
        const char *binary; /* the path of the program, beside which .dwo and .dwp files may lie */
    } places;
    atomic_bool is_damaged;
    const char *_Atomic missing_split; /* the name of a .dwo file that was not found */

    range_index units_in_aranges, other_units;
    struct lazy scanning, package, index;
    struct lazy lending; /* for the caller to keep its struct debug_info */
};

struct dw_value {
    uint64_t number;
    uint16_t form;
};

struct dw_die {
    struct dw_unit *unit;
    uint64_t offset;
    uint16_t tag;
    uint32_t present; /* a bit for each slot */
    struct dw_value values[SLOT_COUNT];
};

/* Where a DIE is. */
struct dw_ref {
    struct dw_unit *unit;
    uint64_t offset;
};

/* The files are borrowed, and `alternate` may be NULL. */
struct dw_data *dw_data_new(struct elf_file *main, struct elf_file *alternate,
                            struct dw_places places);
void dw_data_free(struct dw_data *data);
/* The prepared unit of the main file whose code includes `address`, or NULL. */
struct dw_unit *dw_unit_at(struct dw_data *data, uint64_t address);

/* Finds the sections, with `suffix` after their names, and lists the units. */
void dw_file_load(struct dw_file *file, struct dw_data *data, struct elf_file *elf,
                  const char *suffix);
void dw_file_unload(struct dw_file *file);
/* The prepared unit that holds `offset`, or NULL. */
struct dw_unit *dw_file_unit(struct dw_file *file, uint64_t offset);
/* The same, prepared or not. */
struct dw_unit *dw_file_unit_as_listed(struct dw_file *file, uint64_t offset);
/* False if the unit cannot be read. */
bool dw_unit_prepare(struct dw_unit *unit);

/* NULL if the table cannot be read. The file owns it. */
const struct dw_abbreviations *dw_abbreviations_of(const struct dw_unit *unit);
/* Negative if it varies. */
int dw_form_size(uint16_t form, struct dw_format format);
struct dw_value dw_read_value(struct cursor *cursor, uint16_t form, struct dw_format format);

bool dw_read_die(struct dw_ref ref, struct dw_die *out);

/* Shows `visit` each DIE that has one of `roles`, in order. What it returns is passed as `parent`
 * for the DIEs below that one, and DW_NO_PARENT is passed at the top. */
#define DW_NO_PARENT UINT32_MAX
typedef uint32_t dw_visitor(const struct dw_die *die, uint32_t parent, void *context);
void dw_walk(struct dw_unit *unit, unsigned roles, dw_visitor *visit, void *context);
/* The same for one DIE and those below it, or if it has none, for its later siblings. */
void dw_walk_below(struct dw_ref top, unsigned roles, dw_visitor *visit, void *context);

static inline bool dw_unit_is_c(const struct dw_unit *unit)
{
    return unit->language == DW_LANG_C89 || unit->language == DW_LANG_C ||
           unit->language == DW_LANG_C99 || unit->language == DW_LANG_C11;
}

static inline bool dw_has(const struct dw_die *die, enum dw_slot slot)
{
    return die->present >> slot & 1;
}

static inline uint64_t dw_number(const struct dw_die *die, enum dw_slot slot)
{
    return dw_has(die, slot) ? die->values[slot].number : 0;
}

/* These give NULL or false for what is absent, empty or unreadable. */
const char *dw_string(const struct dw_die *die, enum dw_slot slot);
/* `section` is the one that the value was read from. */
const char *dw_value_string(const struct dw_unit *unit, struct dw_value value,
                            enum dw_section section);
bool dw_reference(const struct dw_die *die, enum dw_slot slot, struct dw_ref *out);
bool dw_address(const struct dw_die *die, enum dw_slot slot, uint64_t *out);

/* Appends the DIE's ranges as listed, without those that are empty or that the linker dropped. */
void dw_ranges(const struct dw_die *die, elf_range_vec *out);
/* Linkers leave the addresses of dropped code at 0, 1 or -1, where there is no code. */
bool dw_is_code(const struct dw_data *data, uint64_t address);
