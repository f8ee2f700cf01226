/* Rows and call trees as one kind of node, with the baseline's figures beside the current ones.
 * The lists, the trees and the flame graph are all drawn from it. */
#pragma once

#include "browser/view.h"
#include "profile/diff.h"
#include "profile/own_code.h"
#include "profile/row_waits.h"

/* Stands for the path to a branch, in every selection. */
struct branch_id {
    uint64_t exact;
    uint64_t by_name; /* what `exact` was before debug data told namesakes apart */
};

struct branches {
    struct branch *items;
    size_t count;
};

#define START_UP_NAME "[start-up]"

struct branch {
    struct row_key key;
    struct branch_id id;
    struct branch *parent;     /* NULL in the top */
    unsigned depth;            /* 0 in the top */
    struct change self, total; /* without a baseline, only their new halves are set */
    const struct frame *frame; /* NULL in the top and in an annex */
    location_id location;
    bool is_current; /* it is in the selection, not just in the baseline */
    bool is_row, inlined, has_one_line;
    bool is_start_up; /* it stands for a whole run of such frames */
    /* An annex is a row's child that leads into another tree than the forest's, such as the row's
     * library part. It has a title in place of a frame. */
    const char *title;
    enum call_direction direction; /* of the tree that it is in */
    bool is_in_annex;              /* or is one */
    bool is_waker;     /* an annex that ended the row's waits; it has a frame if it is code */
    const char *aside; /* of a waker: its threads, or why it is not known; may be NULL */
    bool has_namesake; /* another row is a different function with its name */

    /* The forest's own. */
    const struct row *rows[2];
    struct call_node *nodes[2];
    struct calltree *annex_tree;
    struct library_part *library; /* of a row, once it has been asked for */
    const char *mostly;           /* likewise */
    bool is_unfolded;
    struct branches children;
};

/* It stands for a call of its parent. A value's children are where its samples end instead. */
static inline bool branch_is_caller(const struct branch *branch)
{
    const struct row_key *above = branch->depth > 1 ? &branch->parent->key : NULL;
    return branch->direction == CALLERS && above &&
           (above->function || above->file || !above->labels.of[LABEL_VALUE]);
}

struct forest_options {
    unsigned keys; /* of the rows under the top; 0 for the whole tree instead */
    enum row_order order;
    struct measure measure;
    bool gathers_outside; /* see selection_gather_outside() */
    struct calltree_options tree;
};

/* Whether rows under these keys have children. */
static inline bool keys_unfold(unsigned keys)
{
    return keys & (~KEYS_OF_LABELS | KEY_VALUE);
}

struct forest;

/* Borrows both selections; `baseline` may be NULL. It can be freed after they have been. */
struct forest *forest_new(const struct selection *selection, const struct selection *baseline,
                          const struct forest_options *options);
void forest_free(struct forest *forest);

const struct forest_options *forest_options(const struct forest *forest);
const struct selection *forest_selection(const struct forest *forest);
const struct selection *forest_baseline(const struct forest *forest);
struct branch *forest_top(struct forest *forest);
/* Heaviest first, or with a baseline, in the diff's order. They stay where they are. */
struct branches forest_children(struct forest *forest, struct branch *branch);
/* In what state a row mostly spent its time, and among own code where; or NULL. The first call is
 * slow. */
const char *forest_mostly(struct forest *forest, struct branch *row);
/* Does one step of that call's work ahead. False if none was left. */
bool forest_prepare_mostly(struct forest *forest);
/* The colour of that state, or else `otherwise`. */
enum colour_set forest_state_colour(struct forest *forest, const struct branch *row,
                                    enum colour_set otherwise);
/* For a row this is a quick guess, which is never wrongly false. */
bool forest_may_have_children(const struct forest *forest, const struct branch *branch);
/* The child that the hottest path goes on to, or NULL where it ends. */
struct branch *forest_hottest_child(struct forest *forest, struct branch *branch);

/* The way from the top to a branch, by which a view finds it again. Zero is the way to the top. */
typedef VEC(struct branch_id) branch_trail;

void trail_set(branch_trail *trail, const struct branch *branch);
/* The branch, or else its nearest ancestor that is still there. */
struct branch *trail_follow(const branch_trail *trail, struct forest *forest);

/* Its function's name or its title, or "all" for the top. */
const char *branch_name(const struct branch *branch);
/* SET_KERNEL, SET_WARNING for a mark such as [truncated], or else SET_NORMAL. */
enum colour_set branch_colour(const struct branch *branch);

/* Takes the actions that apply to one branch wherever it is shown: annotating, probing, zooming
 * and its details. */
bool branch_act(struct view *view, const struct forest *forest, const struct branch *branch,
                enum action action);
/* Takes ACT_RECURSION or ACT_START_UP, and says what it has done. */
void toggle_folding(struct browser *browser, struct calltree_options *options, enum action action);
