/* The locations of a profile, each symbolised once by the workers, and again only when better
 * data arrives. Everything here belongs to the thread that owns the jobs. */
#pragma once

#include "base/jobs.h"
#include "callchain/batch.h"
#include "callchain/touches.h"
#include "callchain/twin_locations.h"
#include "symbols/function.h"

typedef uint32_t location_id;

/* Marks that stand in a stack where frames are missing. Each is a function of that name. */
enum {
    LOCATION_TRUNCATED, /* "[truncated]": the root of every cut stack */
    LOCATION_OUTSIDE,   /* "[outside own code]": in lists of own code, all stacks that have none */
    LOCATION_MARKS,
};

/* The first address of a mapping that lay outside the function that it was credited to. */
struct range_error {
    location_id location;
    elf_addr address;
    struct elf_range function; /* from its first range's start to its last one's end */
};

struct locations {
    VEC(struct range_error) range_errors;
    VEC(struct location) places;       /* by id */
    VEC(const struct frames *) frames; /* by id; NULL until it is symbolised */
    struct twin_locations twins;
    struct touches touches;
    uint64_t version; /* rises when any frames change */
    /* May be set before the first location is added. Only the code of this symbol's function,
     * and of its namesakes in the user-space objects that define it, then gets names. That is all
     * that its annotation needs. */
    const char *only_symbol;
    struct symboliser *symboliser;
};

/* With `progressive`, an object's locations get names from its symbols first, and then all change
 * together to those from its debug data. */
struct locations *locations_new(struct object_store *objects, struct jobs *jobs, bool progressive);
/* The jobs must have been finished. */
void locations_free(struct locations *locations);

location_id locations_add(struct locations *locations, const struct location *place);
/* One that is never looked up. `frames` must last as long as the store. */
location_id locations_add_with_frames(struct locations *locations, const struct location *place,
                                      const struct frames *frames);
/* A location that has no code, only the given frames, which are copied. */
location_id locations_add_named(struct locations *locations, const struct frame *frames,
                                uint32_t count);

/* Looks for objects whose names can be bettered. About once a tick is enough. */
void locations_review(struct locations *locations);
/* Ends `only_symbol`, so that every location is looked up again. No lookup may be pending. */
void locations_name_all(struct locations *locations);
/* Submits jobs for whatever is new or can be bettered. */
void locations_resolve(struct locations *locations);
/* Whether some location is still to get its final frames. */
bool locations_are_pending(const struct locations *locations);

/* Whether this one has the frames of its debug data, if there is any. */
bool locations_is_final(const struct locations *locations, location_id id);
