/* Which functions the code of each function calls or jumps to, read when it is first asked for.
 * Functions are those of the symbol tables, for which it may wait. Zero is ready. One thread. */
#pragma once

#include "base/map.h"
#include "symbols/function.h"

/* A call, or a jump that may leave its function. */
struct departure {
    elf_addr end, target;               /* the target is 0 unless it is in the code */
    const struct function *destination; /* NULL likewise */
    bool is_call;
};

typedef VEC(struct departure) departure_vec;

struct extent_key {
    struct object *object;
    elf_addr start;
};

MAP_DEFINE(departure_map, struct extent_key, departure_vec);

struct departures {
    struct departure_map by_extent;
};

/* Those of the function, or of the part of one, that holds `address`, in order. Borrowed. */
departure_vec departures_at(struct departures *all, struct object *object, elf_addr address);

enum reach { REACH_NEVER, REACH_MAYBE, REACH_SURELY };

/* Whether `callee` can be what runs directly under a departure from code in `object`. */
enum reach departures_reach(struct departures *all, struct object *object,
                            const struct departure *departure, const struct function *callee);

void departures_free(struct departures *all);
