/* What a listing's instructions touch. It takes longer to find than the rest of a listing, and so
 * is found apart: meanwhile for print, and afterwards for the screen. */
#pragma once

#include <pthread.h>

#include "annotate/costs.h"
#include "code/accesses/accesses.h"

/* Zero knows nothing, and is ready for use. */
struct listing_accesses {
    VEC(struct access_lookup) lookups; /* by instruction */
    /* Private. */
    struct object *object;
    const char *symbol;
    struct access_finder *finder;
    pthread_t thread;
};

/* Optional: starts on a function in a thread, while the caller builds its listing. `symbol` is its
 * interned linkage name. What had begun on another function is dropped. */
void listing_accesses_begin(struct listing_accesses *accesses, struct object *object,
                            const char *symbol);
/* Takes what it needs of the listing. Code with samples in `costs`, which may be NULL, comes first.
 */
void listing_accesses_ask(struct listing_accesses *accesses, const struct listing *listing,
                          const struct costs *costs);
/* Any thread. Blocks. */
void listing_accesses_find(struct listing_accesses *accesses);
void listing_accesses_free(struct listing_accesses *accesses);

/* NULL unless it is known to touch memory. */
static inline const struct memory_access *listing_access(const struct listing_accesses *accesses,
                                                         uint32_t instruction)
{
    const struct memory_access *access =
        instruction < accesses->lookups.count ? &accesses->lookups.items[instruction].own : NULL;
    return access && access->kind > ACCESS_NONE ? access : NULL;
}
