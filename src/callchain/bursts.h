/* The recent bursts of a live source, whose samples are to be left out so that the traps do not
 * pass for a hot spot. Zero is the empty list. One thread. */
#pragma once

#include "capture/record.h"

enum { BURSTS_REMEMBERED = 256 }; /* some seconds' worth, with every probe in bursts */

struct bursts {
    struct burst recent[BURSTS_REMEMBERED];
    size_t count;
    uint64_t latest_end; /* so that most samples need no search */
};

/* The two reports of one burst may come in either order. */
void bursts_add(struct bursts *bursts, struct burst burst);
bool bursts_cover(const struct bursts *bursts, uint64_t time);
