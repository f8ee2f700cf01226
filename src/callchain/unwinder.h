/* Turns each sample into a stack, from whatever it holds: a frame-pointer chain, an LBR call stack,
 * or registers and a copy of the user stack. One thread at a time. */
#pragma once

#include "callchain/location_cache.h"
#include "callchain/stack_faults.h"

/* Whether the event's stack copies are meant to replace its frame-pointer chains. A small copy
 * only mends them. */
static inline bool unwinds_by_copy(const struct perf_event_attr *attr)
{
    return (attr->sample_type & PERF_SAMPLE_STACK_USER) && attr->sample_stack_user > 2048;
}

static inline bool has_call_stack_branches(const struct perf_event_attr *attr)
{
    return (attr->sample_type & PERF_SAMPLE_BRANCH_STACK) &&
           (attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK);
}

/* Leaf first. */
struct stack {
    size_t depth;      /* at least 1 */
    size_t user_start; /* the frames before this one are the kernel's or a hypervisor's */
    enum stack_cut cut;
    struct stack_verdict verdict;
    uint32_t locations[STACK_DEPTH_MAX];
    uint64_t addresses[STACK_DEPTH_MAX];
};

struct unwinder;

/* The last two are borrowed. */
struct unwinder *unwinder_new(const struct source_info *info, const struct processes *processes,
                              struct location_cache *cache);
void unwinder_free(struct unwinder *unwinder);

/* The stack of a sample that was taken with `attr`, borrowed until the next call. */
const struct stack *unwinder_unwind(struct unwinder *unwinder, const struct record *record,
                                    const struct perf_event_attr *attr,
                                    const struct process *process);
/* Its two halves, which different unwinders may do: making the stack, and counting its verdict
 * towards the notes. Of the process, only the address spaces are read. */
const struct stack *unwinder_walk(struct unwinder *unwinder, const struct record *record,
                                  const struct perf_event_attr *attr,
                                  const struct process *process);
void unwinder_count(struct unwinder *unwinder, const struct stack_verdict *verdict,
                    uint32_t samples);
/* Starts loading what unwinding this sample is likely to read, going by the last one. */
void unwinder_prefetch(const struct unwinder *unwinder, const struct sample_record *sample);

/* Near the leaf of that stack, adds the functions that left by a tail call, as one that ends by
 * releasing a lock often does. It may wait for symbol tables. */
void unwinder_restore_tail_calls(struct unwinder *unwinder);

/* These two are about the last stack, which must have been unwound from registers and a copy alone,
 * and whose sample must still be there. */

/* A register, by its DWARF number, in one of its frames. False if it is not known. One that a call
 * need not preserve is taken to be as the callees have left it. */
bool unwinder_register(struct unwinder *unwinder, size_t frame, unsigned number, uint64_t *out);
/* Whether the frames before that one are all calls, with no signal handler among them. */
bool unwinder_frames_are_plain(const struct unwinder *unwinder, size_t frame);

/* Adds what the samples so far show to be wrong with their stacks. Until `is_final`, it waits for
 * enough of them. */
void unwinder_add_notes(const struct unwinder *unwinder, bool is_final, note_vec *notes);

/* Replaces `chain` with the stack of the last sample, as a callchain that perf reads and that
 * unwinds to the same stack. A marker precedes each address that is not a return address, and a
 * cut stack ends in one PERF_CONTEXT_HV for each unit of its enum stack_cut. Both conventions hold
 * in a recording's events whose sample_max_stack is UNWOUND_BY_COPY or _BY_FRAME_POINTERS. */
void unwinder_encode(const struct unwinder *unwinder, const struct record *record, u64_vec *chain);
