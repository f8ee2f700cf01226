/* Whether a line's places lie on the paths through its function that its source says they do, and
 * on no others. Private to src/probe. */
#pragma once

#include "probe/sites/function_text.h"

/* All the places of one line in one instance. */
struct line_places {
    struct host_function *host;
    const struct code_place *places;
    size_t count;
};

/* In an out-of-line function's own code: the line of a `return` whose path seems to pass a place
 * too, as it does once the compiler has merged the two; else 0. */
uint32_t paths_find_merged_return(struct line_places line, const struct function_text *text);
/* Whether some path passes no place, although it runs the line's code on its way to a return, or
 * reaches a later statement up to the line `block_end`. */
bool paths_miss_places(struct line_places line, uint32_t block_end);

/* Without markers: whether the first statement is in a loop, and the code has fewer calls of the
 * function itself than the `written` ones of its source. */
bool host_lost_self_call(struct host_function *host, size_t written);
