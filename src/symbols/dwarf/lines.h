/* A unit's line table, decoded on first use. Units must be prepared; a split unit answers with its
 * skeleton's table. Any thread. */
#pragma once

#include "symbols/dwarf/debug_row.h"
#include "symbols/dwarf/reader.h"

struct dw_source {
    const char *folder, *name; /* as written; `folder` is NULL for the compile directory */
    const char *compile_dir;
    const uint8_t *md5;       /* 16 bytes, or NULL */
    const char *_Atomic path; /* for the caller to keep what it makes of the above */
};

/* NULL if the table has no such file. */
struct dw_source *dw_source_number(struct dw_unit *unit, uint64_t number);
/* The source's whole path, for the caller to free. */
char *dw_source_path(const struct dw_source *source);
/* Whether `wanted` says yes to one of the unit's files. Keeps nothing. */
bool dw_any_source(struct dw_unit *unit, bool (*wanted)(const struct dw_source *, const void *),
                   const void *context);

struct dw_line {
    uint64_t address;
    uint32_t file, line;
};

/* The row in force at `address`, or NULL. */
const struct dw_line *dw_line_at(struct dw_unit *unit, uint64_t address);

/* Fills an empty vector, as debug_info_rows() does. Keeps nothing. */
void dw_all_rows(struct dw_unit *unit, debug_row_vec *out);

void dw_lines_free(struct dw_unit *unit);
