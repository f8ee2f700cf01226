/* What a printed table can show and be ordered by: the keys of its rows, and their figures. */
#pragma once

#include "base/buf.h"
#include "profile/rows.h"

/* A field is an enum key, or one of these. */
enum {
    FIELD_SELF = KEYS_END,
    FIELD_TOTAL = KEYS_END << 1,
    FIELD_SAMPLES = KEYS_END << 2,
    FIELD_PERIOD = KEYS_END << 3,
    FIELD_MOSTLY = KEYS_END << 4, /* comes by itself, among own code */
    FIELDS_OF_FIGURES = FIELD_SELF | FIELD_TOTAL | FIELD_SAMPLES | FIELD_PERIOD,
};

enum { SORT_KEYS_MAX = 6 + LABEL_COUNT, FIELDS_MAX = SORT_KEYS_MAX + 5 };

/* Each field at most once, and then a 0. Zero is the empty list. */
struct fields {
    unsigned items[FIELDS_MAX + 1];
};

/* These two pass over a field that is there already. */
void fields_add(struct fields *fields, unsigned field);
void fields_add_those(struct fields *fields, const struct fields *more, unsigned wanted);
/* As a set. */
unsigned fields_union(const struct fields *fields);

#define LABEL_AFTER_COMMA(id, kind, name, ...) ", " name
#define SORT_KEY_NAMES "sym, dso, srcline, srcfile, type, typeoff" LABELS(LABEL_AFTER_COMMA)

/* As --sort and --fields spell it. */
const char *field_name(unsigned field);
const char *field_heading(unsigned field);
/* Appends one field of a key as it is, not yet safe: "shop.c:36", or "??:0" if it is unknown. */
void field_add_key(struct buf *out, const struct row_key *key, enum key field);

/* Orders rows by each field in turn: figures from the largest down, and keys from the least up. */
void fields_sort_rows(const struct fields *order, struct rows *rows);
