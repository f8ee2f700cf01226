/* What the reader thread hands to the profile: samples whose stacks are already unwound.
 *
 * Locations and contexts are numbered from 0 in the order in which a feed first met them. Each
 * batch brings those that are new, so the two threads share no table. A feed forgets old contexts
 * to bound its memory, so one can come again under a new number. */
#pragma once

#include "base/note.h"
#include "capture/labels.h"
#include "capture/record.h"
#include "symbols/object.h"

/* A place in code. It needs no ELF file, outlives its mapping and is shared between processes. */
struct location {
    struct object *object; /* never NULL */
    file_off offset;
    bool is_return; /* a return address, to be looked up one byte back */
    bool is_twin; /* it is named after its caller's call, and another location has the same place */
    /* Where it was first seen, for messages and exports. Another process may differ. */
    run_addr address, mapping_start, mapping_end;
};

/* Who was sampled, and by which event. Has no padding, so that it can key a map. */
struct context {
    uint32_t event;
    struct labels labels;
    uint32_t waking; /* the number plus one of the stack that ended the wait, or 0 */
    struct call_mark call;
};

/* Why a stack does not reach its root. Each has a cure of its own, and recordings keep the numbers.
 */
enum stack_cut {
    CUT_NONE,
    CUT_GARBAGE,    /* an address that is not code, or a step that the code does not support */
    CUT_STACK_COPY, /* the copy of the stack ran out */
    CUT_DEPTH,      /* the kernel's limit on frames, or the CPU's */
    CUT_RECORDED,   /* the recording says so, but not why */
    CUT_UNREADABLE, /* that part of the stack was not in memory, or is another stack */
    CUT_SKID,       /* a precise event's address fits nowhere in the stack of its later interrupt */
    CUT_CHAIN,      /* a frame-pointer chain broke off */
    CUT_NO_STACK,   /* the kernel could read none of it, as in a process that starts or exits */
    CUT_LARGEST_COPY,           /* a copy of the greatest size ran out */
    CUT_LARGEST_COPY_AND_DEPTH, /* and then the chain did */
    CUT_OWN_LIMIT,              /* STACK_DEPTH_MAX */
    CUT_KINDS,
};

struct batch_sample {
    uint64_t time, period;
    run_addr ip;
    uint32_t context;
    uint16_t depth; /* 0 only for a repeat; its frames follow those of the sample before */
    uint8_t cut;    /* enum stack_cut */
    bool has_attachment : 1, has_span : 1;
};

struct batch_span {
    struct span span;
    struct labels labels;
};

/* Where some thread ended a wait. Wakings are numbered as locations are. */
struct batch_waking {
    label_value comm;
    uint32_t depth; /* its frames follow those of the one before */
};

/* A thread has begun or ended, or it or its process has a new name. */
struct batch_task {
    enum record_kind kind;
    pid_t pid, tid;
    pid_t parent;  /* the process that forked it */
    uint64_t time; /* of a start, an exec or an end; else 0 */
    label_value comm, command_line;
};

struct batch_loss {
    uint32_t event;
    enum loss kind;
    uint64_t samples;
};

struct batch_coverage {
    uint32_t event;
    struct coverage added;
};

enum { NO_REPEAT, REPEAT_PLACES = 1 << 18 };

struct batch {
    VEC(struct location) locations;
    VEC(struct context) contexts;
    VEC(struct batch_sample) samples;
    u32_vec frames; /* location numbers, leaf first within a sample */
    /* Empty unless the feed omits repeats. Then each sample has a place here, and one without
     * frames has the stack and cut of the last sample that had the same place. */
    u32_vec repeats;
    VEC(struct attachment *) attachments; /* of the samples that have one, in order; owned */
    VEC(struct batch_span) spans;         /* likewise */
    VEC(struct batch_waking) wakings;
    u32_vec waking_frames;
    VEC(struct batch_task) tasks;
    VEC(struct batch_loss) losses;
    const char *subject;            /* of the values of its samples; interned, or NULL */
    bool begins_subject;            /* a live source's samples are labelled by that from here on */
    struct call_choice call_choice; /* its function is interned */
    uint64_t throttles;
    VEC(struct batch_coverage) coverage;
    note_vec notes; /* new since the last batch */
};

void batch_free(struct batch *batch);

static inline bool batch_is_empty(const struct batch *batch)
{
    return !batch->samples.count && !batch->losses.count && !batch->throttles &&
           !batch->coverage.count && !batch->notes.count && !batch->tasks.count &&
           !batch->begins_subject && !batch->call_choice.function;
}
