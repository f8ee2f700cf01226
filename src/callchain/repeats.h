/* Recognises a sample whose chain has been unwound before, as most have in a long recording. Each
 * chain has one place in a table of fixed size, and takes it from whichever was there. Chains are
 * told apart by a hash of 64 bits. One thread at a time. */
#pragma once

#include "callchain/unwinder.h"

struct repeats {
    /* The hash, but where that has the bits that chose the place, how often it has come again. */
    uint64_t chains[REPEAT_PLACES];
    struct stack_verdict verdicts[REPEAT_PLACES];
};

static inline uint32_t repeat_place(uint64_t hash)
{
    return hash % REPEAT_PLACES;
}

/* 0, whose place is NO_REPEAT, if the stack depends on more than the chain and the mappings. */
uint64_t repeats_hash(const struct processes *processes, const struct process *process,
                      const struct record *record);

/* Whether the chain holds its place already. If not, it takes it, and `displaced` is for
 * repeats_judge(). */
static inline bool repeats_find(struct repeats *repeats, uint64_t hash, uint32_t *displaced)
{
    uint32_t place = repeat_place(hash);
    uint64_t *held = &repeats->chains[place], count = *held ^ (hash - place);
    bool is_repeat = count < REPEAT_PLACES - 1;
    *displaced = *held % REPEAT_PLACES;
    *held = hash - place + (is_repeat ? count + 1 : 0);
    return is_repeat;
}

/* For each sample that was no repeat, in their order but at any later time. The verdict on the
 * chain that it displaced is counted for each repeat of that. */
void repeats_judge(struct repeats *repeats, uint64_t hash, uint32_t displaced,
                   struct stack_verdict verdict, struct unwinder *counter);
/* Once all are judged, does the same for the chains that still hold a place. */
void repeats_count_rest(struct repeats *repeats, struct unwinder *counter);
