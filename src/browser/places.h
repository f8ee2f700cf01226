/* How a view opens another: by its name, and a place in the code. Main thread. */
#pragma once

#include "browser/view.h"
#include "probe/suggest.h"

struct shown_probe;

/* Where in the program the user is. What it points to is borrowed only for the call. */
struct view_place {
    const struct function *function;
    /* The line to start on, such as a call site or a row of Lines; NULL and 0 for the hottest. */
    const char *file;
    uint32_t line;
    /* A sampled location in the function: the one on that line, or else its hottest. */
    bool has_location;
    location_id location;
    bool is_call_site; /* start at `location`, even if it has no line */
    /* If it was reached through a tree, the arguments of selection_through(); else length 0. */
    struct tree_path {
        struct calltree_options options;
        const struct row_key *keys;
        size_t length;
        bool anchored;
    } path;

    /* For the picker: see struct code_position. */
    bool has_address;
    elf_addr address;
    const struct weighted_address *weights;
    size_t weight_count;
    bool is_annotated;               /* its annotation is open already, and will show the values */
    const struct shown_probe *timed; /* whose calls the values are chosen for; or NULL */
    const char *title;               /* for the callers */
};

/* Each view's name, and the function that opens it. */
#define PLACED_VIEWS(X)                                                                            \
    X(VIEW_ANNOTATION, annotate_view_open)                                                         \
    X(VIEW_PICKER, picker_open)                                                                    \
    X(VIEW_POINT_SEARCH, point_search_open)                                                        \
    X(VIEW_CALLS, calls_open)                                                                      \
    X(VIEW_CALLERS, callers_view_open)

#define VIEW_NAME(id, open) id,
enum view_name { PLACED_VIEWS(VIEW_NAME) };

/* Pushes the view, or says why it cannot. */
void browser_open(struct browser *browser, enum view_name name, const struct view_place *place);
