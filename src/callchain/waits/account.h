/* One thread's time since it was last settled. How long it ran, was ready and waited is known;
 * where it did so is known in part, and the rest is shared among the places at which it was seen.
 * The reader thread. */
#pragma once

#include "base/vec.h"
#include "capture/waits/reading.h"

/* A stack as a chain that unwinds to it. Zero users free it, and NULL is a stack that is not known.
 */
struct kept_stack {
    uint32_t users;
    uint8_t cpumode;
    run_addr ip;
    size_t count;
    label_value value; /* of the subject there, or 0 */
    uint64_t chain[];
};

/* Makes `*place`, which may be NULL, one more user of `stack`, which may be too. */
void kept_stack_assign(struct kept_stack **place, struct kept_stack *stack);

struct wait_end {
    enum waker_kind kind;
    pid_t pid, tid;
    struct kept_stack *stack; /* of the waker, which then has WAKER_UNKNOWN as its kind */
};

void wait_end_assign(struct wait_end *place, const struct wait_end *end);

/* A place at which the thread was seen. */
struct sighting {
    struct kept_stack *stack;
    enum thread_state state;
    uint64_t start, end;
    /* The rest is for a wait. */
    uint64_t known; /* time that it surely lasted */
    uint64_t guess; /* the time around the looks that saw it */
    uint64_t ready; /* after it, and before the thread ran */
    bool is_brief;  /* one look saw it */
    bool continues; /* part of it has been paid out as unfinished */
    pid_t holder;
    struct wait_end ending;
};

typedef VEC(struct sighting) sighting_vec;

enum account_phase {
    PHASE_RUNNABLE,
    PHASE_WAITING, /* in its last wait */
    PHASE_WOKEN,   /* from that, and still without a CPU */
};

struct account {
    pid_t pid, tid;
    enum account_phase phase;
    bool awaits_wakers;                 /* the end of a wait may tell who woke it */
    uint64_t settled;                   /* up to when */
    uint64_t slept_until;               /* the last time by which it may have waited */
    uint64_t running, woken, preempted; /* the last two are ready time that is no sighting's */
    int64_t unexplained;                /* what earlier settlements have left over, or overpaid */
    sighting_vec waits, runs;
    sighting_vec queued; /* where it was seen ready; these serve again while none is new */
    bool has_new_queued;
    struct sighting last_run, last_brief;
    uint32_t deals;
};

/* A part of the thread's time. */
struct payment {
    const struct sighting *at;
    enum thread_state state;
    uint64_t period;
    struct span span;
};

struct payee {
    void (*pay)(void *context, const struct account *account, const struct payment *payment);
    void *context;
    bool has_running_stacks; /* so a thread without any has hardly run */
};

/* Each takes a share in the stack. The result is valid until the next call on the account. */
struct sighting *account_add_wait(struct account *account, struct sighting wait);
void account_add_run(struct account *account, struct kept_stack *stack, uint64_t time,
                     uint64_t period);

void account_add_queued(struct account *account, struct kept_stack *stack, uint64_t time,
                        uint64_t weight);

enum settlement { SETTLE_SO_FAR, SETTLE_ALL, SETTLE_AT_EXIT };

/* Pays out the time up to `now`. Over all settlements, the periods add up to the time that passed.
 */
void account_settle(struct account *account, uint64_t now, enum settlement kind,
                    const struct payee *payee);
/* Right after a settlement: the thread has begun another program. */
void account_forget_stacks(struct account *account);
void account_free(struct account *account);
