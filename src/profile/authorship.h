/* Which frames of a profile are the user's own code, and which only start a process or a thread.
 * Main thread. */
#pragma once

#include "callchain/locations.h"

/* What is known of one location. It lasts as long as the authorship. */
struct location_parts {
    const struct frames *all;
    const struct frames *own;  /* the own frames alone; NULL if there is none */
    const struct frames *tail; /* the innermost of those, and what is inlined into it */
    bool has_own_host;
    bool can_begin_start_up; /* its host can be the outermost frame */
    uint32_t start_up; /* how many of its outer frames are start-up code, if their caller is */
};

struct authorship;

/* `own` names source folders or objects, and is borrowed. If it is empty, own code is guessed. */
struct authorship *authorship_new(string_vec own);
void authorship_free(struct authorship *authorship);

bool authorship_is_guessed(const struct authorship *authorship);

/* Judges the locations whose frames are new. */
void authorship_update(struct authorship *authorship, const struct locations *locations);
/* As of that call, and valid until the next. Zero for a location without frames. */
const struct location_parts *authorship_of(const struct authorship *authorship,
                                           location_id location);
bool authorship_is_own(struct authorship *authorship, const struct frame *frame);

/* The frames that show of a location among own code; NULL for one that is left out. */
static inline const struct frames *own_frames(const struct location_parts *parts, bool no_inline)
{
    return !no_inline ? parts->own : parts->has_own_host ? parts->all : NULL;
}
