/* A compilation unit's line table and its list of functions, loaded on first use. */
#pragma once

#include "code/reader.h"
#include "symbols/dwarf/source_file.h"
#include "symbols/names/range_index.h"

/* A view tells apart the statements that begin at one address. This one comes after them all. */
#define LAST_VIEW UINT32_MAX

struct line_row {
    uint64_t address;
    const char *file; /* interned */
    uint32_t line, column, view;
    bool is_statement, ends_prologue;
    bool has_code; /* it is the last row at its address, so the instructions there are its own */
    struct code_scope *instance; /* see row_instance() */
};

typedef VEC(const struct line_row *) row_vec;

struct unit_function {
    Dwarf_Die die;
    uint32_t line;
    struct host_function *host; /* once it is needed */
};

struct code_unit {
    struct code_tables *tables;
    struct debug_unit dies;
    VEC(struct line_row) rows; /* by address */
    bool marks_statements;     /* see host.h */
    bool is_gcc;
    string_vec files; /* of the rows; NULL for one that the table lacks */
    VEC(struct unit_function) functions;
    range_index ranges;        /* to ~INDEX in `functions`, so that of equal ones the first wins */
    bool has_nested_functions; /* `functions` includes those within types and functions */
};

typedef VEC(struct code_unit *) unit_vec;

/* What a reader of an object leaves for the next, under its lock. */
struct code_tables {
    struct code_reader *reader; /* the one that is open */
    struct arena arena;
    struct pointer_map units; /* by the address of their DIEs */
    size_t weight;            /* rows and instructions, of some 50 bytes each */
};

void code_tables_clear(struct code_tables *tables);

/* These two need debug data. */
struct code_unit *reader_unit(struct code_reader *reader, const struct debug_unit *dies);
/* As debug_info_instances(), and loads their units on all CPUs. */
void reader_instances(struct code_reader *reader, const struct function *function,
                      function_instance_vec *out);
/* These are NULL where no function with debug data has the address. */
struct host_function *unit_host_at(struct code_unit *unit, uint64_t address);
struct host_function *reader_host_at(struct code_reader *reader, uint64_t address);
/* The index of the first row at or after `address`. */
size_t unit_first_row(const struct code_unit *unit, uint64_t address);
/* The row that the instruction at `address` belongs to, or NULL. */
const struct line_row *unit_row_at(const struct code_unit *unit, uint64_t address);
