/* Two tables of rows, joined by names so that a rebuild does not part them. They may be of two
 * profiles or of one. A diff borrows both. Main thread. */
#pragma once

#include "profile/calltree.h"

/* What changes are measured in. Zero compares shares. */
struct measure {
    bool is_absolute; /* compare the periods themselves, if periods_are_comparable() */
    /* If not 0, how long each side lasted, and periods are taken for each second of that. */
    double old_seconds, new_seconds;
};

/* One quantity on both sides. What is absent weighs 0. */
struct change {
    struct weight old, new;
    double old_share, new_share;
    /* What orders and colours it, from -1 to 1: the change of share, or if the measure is absolute,
     * that of period as a part of the larger side's whole. */
    double rise;
    double noise; /* three standard errors of `rise`, from the numbers of samples */
    /* Unless the diff `knows_noise`, only false can be relied on. */
    bool is_beyond_noise;
};

struct diff_row {
    struct row_key key;          /* the new side's, if it has the row */
    const struct row *old, *new; /* either may be NULL */
    struct change self, total;
};

struct diff {
    const struct rows *old, *new;
    struct measure measure;
    VEC(struct diff_row) list; /* the largest change of self first */
    bool knows_noise;          /* both sides' numbers of samples are known */
    struct diff_names *names;
};

#define DIFF_UNKNOWN_NOISE "folded counts may not be samples, so any change may be noise"

/* Both must have the same keys. An object that only one side has, such as a renamed executable,
 * matches any other such object. */
struct diff *diff_new(const struct rows *old, const struct rows *new, struct measure measure);
void diff_sort(struct diff *diff, enum row_order order);
void diff_free(struct diff *diff);

/* A row key with names in place of pointers. It has no padding, and is equal, as bytes,
 * for the keys of the two sides that match. */
struct named_key {
    const char *function, *object, *file;
    const char *signature, *declared_in; /* only for functions that have a namesake */
    struct touched touched;
    uint32_t line;
    struct labels labels;
    uint32_t padding[(LABEL_COUNT + 1) % 2];
};

struct named_key diff_name_key(const struct diff *diff, const struct row_key *key);
struct change diff_change(const struct diff *diff, struct weight old, struct weight new);
/* The same for weights of two selections that have no rows. */
struct change change_between(const struct selection *before, const struct selection *after,
                             struct measure measure, struct weight old, struct weight new);
/* They count the same thing. */
bool periods_are_comparable(const struct selection *before, const struct selection *after);

struct diff_node {
    struct call_node *old, *new; /* either may be NULL */
    struct change self, total;
};

typedef VEC(struct diff_node) diff_node_vec;

/* Pairs the children of a node in the old tree with those in the new one, and appends the pairs,
 * the largest change of total first, and then those within noise, heaviest first. */
void diff_pair_nodes(const struct diff *diff, struct call_nodes old, struct call_nodes new,
                     diff_node_vec *out);
