/* One CPU's perf ring buffer, read in place. One thread at a time. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>

#include "base/buf.h"
#include "base/cursor.h"

struct ring {
    int fd; /* of a dummy event of our own, so that the ring outlives any task of the target */
    uint32_t cpu;
    struct perf_event_mmap_page *control;
    const uint8_t *data;
    size_t size;
    uint64_t tail, head;     /* what lies between them has been written and not yet read */
    uint64_t earlier_head;   /* as of the refresh before the last */
    uint64_t refreshed_tail; /* as of the last refresh */
    bool was_nearly_full;    /* at some time, so that a record may not have fitted */
    struct buf joined;       /* a copy of the one record that wraps around the end */
};

/* perf_event_open(2), close-on-exec: a descriptor, or -1 with errno set. */
int perf_event_open(struct perf_event_attr *attr, int tid, int cpu);

/* An event that never counts, and needs no privileges. Its records are on our clock. */
struct perf_event_attr perf_dummy_attr(void);

/* `size` is a power of two, a page or more. The descriptor turns readable each time that over
 * `wakeup_bytes` have come. Returns 0 or an errno, which is ENOMEM when the memory cannot be
 * locked. */
int ring_open(struct ring *ring, uint32_t cpu, size_t size, size_t wakeup_bytes);
void ring_close(struct ring *ring);

/* Takes note of what the kernel has written so far. */
void ring_refresh(struct ring *ring);
/* The oldest record, header included, until ring_consume(); size 0 if there is none. */
struct bytes ring_peek(struct ring *ring);
/* Hands that record's room back to the kernel. */
void ring_consume(struct ring *ring, size_t size);
