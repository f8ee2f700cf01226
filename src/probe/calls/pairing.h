/* Pairs the entries and exits of a function's calls by their frames, so that no return address is
 * touched. It must be told of every hit, or else be told to forget. One thread at a time. */
#pragma once

#include "base/map.h"
#include "capture/record_copy.h"
#include "probe/hits/hit.h"

/* A hit, as pairing sees it. */
struct call_step {
    enum call_role role; /* ROLE_UNTIMED if the thread has touched a watched return address */
    const struct record *record;
    struct hit *hit;     /* pairing takes it */
    uint64_t owner;      /* the thread, or the goroutine */
    uint64_t frame;      /* the caller's stack pointer; less the stack's top, where stacks move */
    uint64_t stack;      /* the address of the record's copy, in the same terms */
    uint64_t returns_to; /* or 0 */
    uint64_t cost;       /* how long this hit holds its thread up */
    uint64_t held;       /* the sum of that so far, where it is measured; else 0 */
    uint64_t hold;       /* in place of those two, where it is measured for this hit alone */
    bool is_recursive;   /* an entry from the function's own code */
    bool will_land;      /* a tail call whose return will be seen */
    uint64_t ip;
};

struct open_call {
    uint64_t frame, returns_to, began;
    pid_t pid, tid;
    uint64_t delay; /* its owner's, as it began */
    uint64_t cost;  /* of its entry */
    uint64_t ip;
    uint64_t registers; /* a hash of those at its entry */
    unsigned inner_hits;
    struct hit *hit;           /* NULL if it was under way at first */
    struct kept_sample *entry; /* if those are kept */
    bool may_reenter;
};

struct pairing_options {
    bool takes_inner; /* calls within calls */
    bool keeps_entries;
    uint64_t overhead; /* what an entry and an exit add between their times, besides `held` */
    void *context;
    /* `call` is NULL for an exit without an entry, and `exit` for a call that never had one. Both
     * are gone afterwards, as are their hits unless those are set to NULL. */
    void (*end)(void *context, struct open_call *call, struct call_step *exit, uint64_t overhead);
    void (*begin)(void *context, const struct open_call *call);
};

struct call_stack {
    VEC(struct open_call) calls; /* the outermost first */
    uint64_t delay;              /* what hits have cost it */
};

MAP_DEFINE(call_stacks, uint64_t, struct call_stack);

struct pairing {
    struct pairing_options options;
    struct call_stacks stacks; /* by owner; none is empty */
    bool watches_returns;      /* return addresses are watched, in place of exits */
    bool is_closed;            /* no call may begin */
};

void pairing_take(struct pairing *pairing, struct call_step *step);
/* The owner's innermost open call, or NULL. */
const struct open_call *pairing_innermost(const struct pairing *pairing, uint64_t owner);
/* Ends the open calls of one owner, or of all, as unfinished. */
void pairing_forget(struct pairing *pairing, uint64_t owner);
void pairing_forget_all(struct pairing *pairing);
