/* What the rows of elapsed time wait in, and who ends their waits. Both are of a row's self time.
 * Main thread. */
#pragma once

#include "capture/waits/states.h"
#include "profile/own_code.h"

struct row_waits;

/* NULL unless the rows' selection has `by_wait`, which it borrows. */
struct row_waits *row_waits_new(const struct rows *rows);
void row_waits_free(struct row_waits *waits);

/* The heaviest; STATE_UNKNOWN for a row without self time. These accept NULL. */
enum thread_state row_state(const struct row_waits *waits, const struct row_key *row);
/* Puts the row's state before the place of its library part: "lock in pthread_mutex_lock". Where no
 * state has most of the time, it names two. The result is interned, or NULL. */
const char *row_mostly(const struct row_waits *waits, const struct row_key *row,
                       const struct library_part *part);

struct waker {
    label_value name;
    struct weight weight;
    /* The rest is NULL for a waker that is no code, such as [timer]. */
    struct calltree *tree;
    struct call_node *node; /* the line that ended the waits; its children are its callers */
    const char *threads;    /* interned: "in 4 worker threads" */
};

typedef VEC(struct waker) waker_vec;

/* Appends them, heaviest first, without the negligible. Their trees last as long as `waits`. */
void row_wakers(struct row_waits *waits, const struct row_key *row, waker_vec *out);
