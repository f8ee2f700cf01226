/* The picker on its own: a search over an object's functions and files, and then their source. */
#pragma once

#include "browser/view.h"

struct point_search {
    struct object *object;
    struct buf command; /* gets the command line of the probe that the user settles on */
};

/* For browser_options.start, with a struct point_search that outlives the browser. */
struct error *point_search_start(struct browser *browser, void *search);
