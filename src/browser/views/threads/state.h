/* The Threads view's state, shared by its files. */
#pragma once

#include "browser/widgets/list.h"
#include "profile/threads.h"

/* A row with one member stands for that member, but a process stays a process. */
enum thread_level { LEVEL_PROCESSES, LEVEL_PROCESS, LEVEL_POOL, LEVEL_THREAD, LEVELS };

enum thread_order { BY_WORK, BY_START, BY_RUNNING, BY_READY, BY_WAITING, BY_NAME };

struct thread_row {
    enum thread_level level;
    uint64_t key; /* the same in every table */
    struct thread_set set;
    size_t members;   /* the processes or threads that it stands for */
    const char *name; /* interned */
    pid_t id;         /* of one process or thread; else of its first */
    struct thread_sums sums;
    struct thread_shares shares;
    uint64_t started;
    int depth;
    bool can_unfold, is_unfolded;
};

typedef VEC(struct thread_row) thread_row_vec;

/* What the visible rows show, as it was last worked out. */
struct thread_page {
    size_t first;
    int lane_width;
    struct time_range axis;
    VEC(struct whereabouts) places;
    VEC(struct thread_sums) lanes;
};

struct threads {
    struct view view;
    struct thread_table table; /* in the order of the tree, and less what the search leaves out */
    bool is_counted;
    double work;              /* of all threads */
    size_t processes, plural; /* how many there are, and how many have more than one thread */
    deadlock_vec deadlocks;
    struct error *lack; /* why there are no states, or NULL */

    thread_row_vec rows;
    enum thread_order order;
    struct index_map unfolded;           /* by key: whether the user has left it so */
    bool is_all_chosen, is_all_unfolded; /* for the other rows */
    struct list list;
    uint64_t held; /* the key under the cursor, once that has been moved */

    struct thread_page page;
    int name_width, place_width; /* they only grow, so that the columns keep still */
};

/* Once the table has been filled. */
void thread_rows_arrange(struct threads *threads);
/* Makes the rows of the table, and keeps the cursor on its own. */
void thread_rows_build(struct threads *threads);

static inline const struct listed_thread *thread_row_first(const struct threads *threads,
                                                           const struct thread_row *row)
{
    return &threads->table.threads.items[row->set.first];
}

static inline bool thread_row_is_pool(const struct thread_row *row)
{
    return row->level == LEVEL_PROCESSES || row->level == LEVEL_POOL;
}

/* Whole percent; empty for a negative share. */
struct figure thread_percent(double share);

void threads_draw(struct view *view, struct canvas canvas);
/* Draws who the row is and how its time divides, in THREAD_DETAIL_ROWS rows. */
void thread_details_draw(const struct threads *threads, const struct thread_row *row,
                         struct canvas canvas);
/* The same in a dialog, with nothing cut. */
void thread_details_open(const struct threads *threads, const struct thread_row *row);

enum { THREAD_DETAIL_ROWS = 3 };
