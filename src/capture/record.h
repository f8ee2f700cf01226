/* One decoded record, the same from a live target and from a file. Its pointers are borrowed from
 * the source until the next record is asked for. */
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include "base/address.h"
#include "base/cursor.h"
#include "capture/coverage.h"
#include "capture/labels.h"
#include "capture/losses.h"

/* How the path of the kernel's own mapping starts. The symbol at its `offset` follows. */
#define KERNEL_MAPPING "[kernel.kallsyms]"

enum record_kind {
    RECORD_SAMPLE,
    RECORD_MMAP,
    RECORD_COMM,
    RECORD_FORK,
    RECORD_EXIT,
    RECORD_LOST,
    RECORD_THROTTLE,
    RECORD_BURST,
    RECORD_COVERAGE,
    RECORD_SWITCH,
    RECORD_COMMAND_LINE,
    RECORD_SUBJECT, /* from here on, samples are labelled by it */
    RECORD_CALL,
    RECORD_CALL_CHOICE,
};

/* 64-bit words in our byte order, maybe unaligned: read them with word_at(). */
struct words {
    const uint8_t *data;
    size_t count;
};

/* What a producer knows about one sample besides its stack, such as a hit's values. It travels with
 * the sample, and whoever drops the sample frees it. */
struct attachment {
    void (*free)(struct attachment *attachment);
};

/* The samples are only of these calls. */
struct call_choice {
    const char *function; /* NULL if they are not */
    uint64_t slower_than;
    uint64_t covered_percent; /* of the time, in which calls were timed; 100 only for all of it */
};

#define BURST_OPEN UINT64_MAX

/* A span of time in which the target ran in our traps, so that its samples mean nothing. One whose
 * end is BURST_OPEN is reported again, with the same start, once its end is known. */
struct burst {
    uint64_t start, end;
};

/* From here on, times are false: a span there belongs to the run, but to no part of it. */
#define TIME_UNPLACED UINT64_C(0xffffffff00000000)

/* The time over which a sample's period is spread. */
struct span {
    uint64_t start, end;
    uint32_t samples; /* how many it counts as; 0 if the sample has no span */
    /* The rest is for a wait. An unfinished one gets its waker from the part that ends it. */
    pid_t holder;    /* of the mutex, or 0 */
    pid_t waker_tid; /* or 0 */
    bool is_unfinished, continues;
    bool ends_thread;
};

/* What a producer knows about a sample that perf's format has no field for. Recordings keep it. */
struct sample_details {
    struct labels labels; /* of text; those that are not 0 hold for the sample */
    struct span span;
    const char *subject; /* what LABEL_VALUE is the value of; interned, or NULL */
    pid_t waker_pid;
    struct words waker_chain; /* as `chain`, with only the user's part */
};

enum { STACK_DEPTH_MAX = 4000 }; /* frames, not counting inlined ones */

/* An attr's sample_max_stack where hotline has made the chains, and by what means. */
enum { UNWOUND_BY_COPY = STACK_DEPTH_MAX + 1, UNWOUND_BY_FRAME_POINTERS };

/* The timed call that a sample was taken in. Zero is none. */
struct call_mark {
    uint32_t event; /* of the watch that timed it */
    float duration; /* at least; exact only for the slowest, so that there are few marks */
};

/* A call's samples wait this long for its end, so marks cannot tell slower calls apart. */
#define CALL_MARK_SURE_MAX (UINT64_C(1) << 31)

struct sample_record {
    run_addr ip;
    uint64_t period;
    struct words chain;    /* leaf first, with the PERF_CONTEXT_* markers */
    struct words branches; /* from, to, flags for each; newest first */
    uint64_t regs_abi;     /* PERF_SAMPLE_REGS_ABI_* */
    struct words regs;     /* user registers: one for each bit of the attr's sample_regs_user */
    struct bytes stack;    /* the valid bytes of the user stack, from its pointer up */
    bool stack_is_full;    /* the copy ended for lack of room, not at the top of the stack */
    /* It is no sample of its event, but shows where the thread waited for a CPU. Only the ledger
     * takes it, and its period is only a weight. */
    bool was_queued;
    struct call_mark call;
    bool is_lasting;  /* its words and bytes stay where they are until the source is closed */
    struct bytes raw; /* a tracepoint's payload */
    struct attachment *attachment;        /* or NULL */
    const struct sample_details *details; /* or NULL */
};

struct mmap_record {
    run_addr start;
    uint64_t length, offset;
    const char *path;
    bool executable;
    struct build_id build_id; /* from the record, or else the recording's table */
    uint64_t device, inode;
};

/* A timed call of the record's thread. Those of one thread do not overlap. */
struct call_news {
    enum { CALL_BEGAN, CALL_RETURNED, CALL_LEFT } kind;
    uint64_t duration;
    bool is_slowest;     /* it is among the few that are listed */
    uint32_t event;      /* of its watch */
    uint64_t returns_to; /* or 0 */
    uint64_t trap;       /* the address at which the thread has stopped; or 0 */
};

struct record {
    enum record_kind kind;
    uint32_t event;  /* index into the source's events */
    uint64_t time;   /* 0 if not known */
    pid_t pid, tid;  /* -1 if not known, and for the kernel's mappings */
    int32_t cpu;     /* -1 if not known */
    uint8_t cpumode; /* PERF_RECORD_MISC_KERNEL, _USER and so on */
    union {
        struct sample_record sample;
        struct mmap_record mmap;
        struct {
            const char *name;
            bool is_exec;
        } comm;
        struct {
            pid_t parent_pid, parent_tid;
            bool was_running; /* made up for a task that already ran: it copies no mappings */
        } task;               /* fork and exit */
        struct {
            uint64_t lost; /* samples */
            enum loss loss;
        };
        const char *command_line; /* of the process, or its title, from now on */
        struct burst burst;
        struct call_news call;
        struct call_choice call_choice;
        struct coverage coverage;
        const char *subject; /* as in the details */
        struct {
            bool is_out, is_preempted;
        } switched;
    };
};

/* For a sample without one, its moment. */
static inline struct span sample_span(const struct record *record)
{
    const struct sample_details *details = record->sample.details;
    return details && details->span.samples
               ? details->span
               : (struct span){record->time, record->time, .samples = 1};
}

/* For a record that goes no further. */
static inline void record_drop(const struct record *record)
{
    if (record->kind == RECORD_SAMPLE && record->sample.attachment)
        record->sample.attachment->free(record->sample.attachment);
}
