/* Reads a subject from a thread that stands still: unwinds its stack to the subject's function, and
 * fetches the expression with the registers of that frame. It looks at no debug data. One thread at
 * a time. */
#pragma once

#include "callchain/processes.h"
#include "capture/ptrace/tracee.h"
#include "probe/by_value/subject.h"

enum { TRAIL_FRAMES = 6 };

/* Where a value could not be read: the subject's frame, and then its callers in the same object. */
struct frame_trail {
    elf_addr addresses[TRAIL_FRAMES]; /* the byte before a return address */
    size_t count;
    bool starts_at_leaf;
};

enum finding_kind { FOUND_VALUE, FOUND_OUTSIDE, FOUND_NOTHING };

struct finding {
    enum finding_kind kind;
    const char *text; /* of the value, as its label; borrowed until the next reading */
    /* The rest is for FOUND_NOTHING. */
    const char *why;      /* such as "optimized out"; never freed */
    bool wants_registers; /* more of them might have given it */
    struct frame_trail trail;
};

struct still_thread {
    pid_t pid, tid;
    const struct sample_record *sample; /* its copy of the stack may be short or missing */
    uint64_t register_mask;             /* of the sample's */
    uint64_t stack_pointer;
    const struct held_thread *held; /* NULL unless it is in a ptrace stop */
};

struct frame_reader;

struct frame_reader *frame_reader_new(struct object_store *objects);
void frame_reader_free(struct frame_reader *reader);

/* Follows a mapping, a fork, an exec or an exit. */
void frame_reader_follow(struct frame_reader *reader, const struct record *record);
struct finding frame_reader_read(struct frame_reader *reader, const struct subject *subject,
                                 const struct still_thread *thread);
